package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	night       = 6 * time.Hour
	nightOrders = 2400
)

// publishNight publishes the orders of the last hours, and returns how many billing will fail on.
func publishNight(ctx context.Context, seeds []string, now time.Time) (doomed int, err error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(seeds...), kgo.DefaultProduceTopic(ordersTopic))
	if err != nil {
		return 0, err
	}
	defer client.Close()

	random := rand.New(rand.NewPCG(3, 0)) // the same night every time
	records := make([]*kgo.Record, nightOrders)
	for i := range records {
		age := night / nightOrders * time.Duration(nightOrders-i)
		o := soundOrder(i, random)
		body, fails, err := spoil(o, age, random)
		if err != nil {
			return 0, err
		}
		if fails {
			doomed++
		}
		records[i] = &kgo.Record{Key: []byte(o.Customer), Value: body, Timestamp: now.Add(-age), Headers: []kgo.RecordHeader{
			{Key: "content-type", Value: []byte("application/json")},
			{Key: "traceparent", Value: fmt.Appendf(nil, "00-%016x%016x-%016x-01", random.Uint64(), random.Uint64(), random.Uint64())},
		}}
	}
	return doomed, client.ProduceSync(ctx, records...).FirstErr()
}

func soundOrder(i int, random *rand.Rand) order {
	addresses := []address{{"Lisbon", "PT"}, {"Köln", "DE"}, {"Lyon", "FR"}, {"Utrecht", "NL"}}
	return order{
		ID:       fmt.Sprint(480_000 + i),
		Customer: fmt.Sprintf("c-%d", 1000+random.IntN(900)),
		Cents:    500 + random.Int64N(30_000),
		Currency: "EUR",
		Payment:  "card",
		Address:  &addresses[random.IntN(len(addresses))],
	}
}

// spoil encodes an order, with whatever was going wrong that long ago.
func spoil(o order, age time.Duration, random *rand.Rand) (body []byte, fails bool, err error) {
	fails = true
	switch luck := random.Float64(); {
	case luck < 0.01: // an old client, all night
		return fmt.Appendf(nil, `{"id":%q,"customer":%q,"cents":"%d.00"}`, o.ID, o.Customer, o.Cents), true, nil
	case luck < 0.03: // gift cards, all night
		o.Address = nil
	case luck < 0.13 && age < 2*time.Hour: // a new market
		o.Currency, o.Address = "CHF", &address{"Zürich", "CH"}
	case luck < 0.75 && (age-3*time.Hour).Abs() < 25*time.Minute: // an outage
		o.Payment = "wallet"
	default:
		fails = false
	}
	body, err = json.Marshal(o)
	return body, fails, err
}
