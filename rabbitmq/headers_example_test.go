package rabbitmq_test

import (
	"fmt"
	"log"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/rabbitmq"
)

func ExampleProperties() {
	urgent := rabbitmq.Properties{ContentType: "application/json", Priority: 9, TTL: time.Minute}
	out := hearken.Outgoing{Topic: "jobs", Body: []byte(`{}`), Headers: urgent.Headers()}

	// In a handler, the record is m.Record.
	got := rabbitmq.PropertiesOf(hearken.Record{Headers: out.Headers})
	fmt.Println(got.ContentType, got.Priority, got.TTL)
	// Output: application/json 9 1m0s
}

func ExampleTyped() {
	record := hearken.Record{Headers: slices.Concat(rabbitmq.Typed("n", int32(42)), rabbitmq.Typed("rush", true))}

	fmt.Printf("%s\n", record.Header("n"))
	fmt.Printf("%T\n", rabbitmq.TableOf(record)["n"])
	// Output:
	// 42
	// int32
}

func ExampleHeadersOf() {
	headers, err := rabbitmq.HeadersOf(amqp.Table{"route": amqp.Table{"hops": []any{"a", "b"}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", hearken.Record{Headers: headers}.Header("route"))
	// Output: {"hops":["a","b"]}
}
