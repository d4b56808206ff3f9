package hearken_test

import (
	"context"
	"encoding/xml"
	"fmt"

	"github.com/hearken-go/hearken"
)

func ExampleJSON() {
	type Order struct {
		Quantity int `json:"qty"`
	}
	for _, body := range []string{`{"qty":2}`, `{"qty":"two"}`, `{"qty":`, `null`} {
		var order Order
		err := hearken.JSON(context.Background(), &hearken.Record{Body: []byte(body)}, &order)
		fmt.Println(order, err)
	}
	// Output:
	// {2} <nil>
	// {0} the JSON string at byte 12 does not fit int, the type of field qty
	// {0} invalid JSON at byte 7 of 7
	// {0} the body is the JSON null, not a value
}

func ExampleUnmarshal() {
	type Order struct {
		Quantity int `xml:"qty,attr"`
	}
	decode := hearken.Unmarshal[Order](xml.Unmarshal) // pass it to Each, Batch or Async

	var order Order
	err := decode(context.Background(), &hearken.Record{Body: []byte(`<order qty="2"/>`)}, &order)
	fmt.Println(order, err)
	// Output: {2} <nil>
}

// A decoder sees the whole record, so it can read the key too.
func ExampleDecoder() {
	type Order struct {
		Customer int `json:"-"`
		Quantity int `json:"qty"`
	}
	var decode hearken.Decoder[Order] = func(ctx context.Context, rec *hearken.Record, order *Order) error {
		if err := hearken.JSON(ctx, rec, order); err != nil {
			return err
		}
		_, err := fmt.Sscanf(string(rec.Key), "c-%d", &order.Customer)
		return hearken.BadKey(err)
	}

	var order Order
	err := decode(context.Background(), &hearken.Record{Key: []byte("c-7"), Body: []byte(`{"qty":2}`)}, &order)
	fmt.Println(order, err)
	// Output: {7 2} <nil>
}
