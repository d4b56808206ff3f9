package kafka_test

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/kafka"
)

func ExampleDeadLetter() {
	// A record that a plain client fetched, and that the program could not handle.
	record := &kgo.Record{Topic: "orders", Partition: 2, Offset: 41, Key: []byte("c-1"), Value: []byte("{")}

	letter := kafka.DeadLetter(record, "billing", errors.New("not an order"))
	// Write it with client.ProduceSync(ctx, letter), and only then commit the record.

	fmt.Printf("%s/%d: %s\n", letter.Topic, letter.Partition, letter.Value)
	for _, header := range letter.Headers {
		switch header.Key {
		case "kafka_dlt-exception-message", "kafka_dlt-original-consumer-group":
			fmt.Printf("%s: %s\n", header.Key, header.Value)
		}
	}
	// Output:
	// orders-dlt/2: {
	// kafka_dlt-exception-message: not an order
	// kafka_dlt-original-consumer-group: billing
}
