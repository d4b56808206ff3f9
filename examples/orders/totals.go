package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
)

// totals are what the broker holds after a run.
type totals struct {
	orders, committed, invoices, cents int64
	deadLetters                        []string // each one's order and error
}

func (t totals) String() string {
	var s strings.Builder
	fmt.Fprintf(&s, "  orders        %d\n", t.orders)
	fmt.Fprintf(&s, "  committed     %d\n", t.committed)
	fmt.Fprintf(&s, "  invoices      %d, for %d.%02d\n", t.invoices, t.cents/100, t.cents%100)
	fmt.Fprintf(&s, "  dead letters  %d\n", len(t.deadLetters))
	for _, letter := range slices.Sorted(slices.Values(t.deadLetters)) {
		fmt.Fprintf(&s, "    %s\n", letter)
	}
	return s.String()
}

// readTotals uses a plain Kafka client, so that nothing is taken on the listener's word.
func (d *demo) readTotals(ctx context.Context) (totals, error) {
	topics := []string{d.orders, d.invoices, d.deadLetters}
	client, err := kgo.NewClient(kgo.SeedBrokers(d.broker.Seeds...), kgo.ConsumeTopics(topics...))
	if err != nil {
		return totals{}, err
	}
	defer client.Close()
	records, err := readToEnd(ctx, client, topics)
	if err != nil {
		return totals{}, err
	}

	var t totals
	for _, r := range records {
		switch r.Topic {
		case d.orders:
			t.orders++
		case d.invoices:
			var invoice Invoice
			if err := json.Unmarshal(r.Value, &invoice); err != nil {
				return totals{}, err
			}
			t.invoices++
			t.cents += invoice.Cents
		case d.deadLetters:
			t.deadLetters = append(t.deadLetters, describe(r))
		}
	}

	offsets, err := kadm.NewClient(client).FetchOffsets(ctx, d.group)
	offsets.Each(func(o kadm.OffsetResponse) { t.committed += o.At })
	return t, cmp.Or(err, offsets.Error())
}

// readToEnd is for new topics, where the end offset is the number of records.
func readToEnd(ctx context.Context, client *kgo.Client, topics []string) ([]*kgo.Record, error) {
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topics...)
	if err = cmp.Or(err, ends.Error()); err != nil {
		return nil, err
	}
	var total int64
	ends.Each(func(end kadm.ListedOffset) { total += end.Offset })

	var records []*kgo.Record
	for int64(len(records)) < total {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		records = append(records, fetches.Records()...)
	}
	return records, nil
}

// describe reads a dead letter: its own headers are intact, and Spring's say why it failed.
func describe(r *kgo.Record) string {
	var letter hearken.Record
	for _, h := range r.Headers {
		letter.Headers = append(letter.Headers, hearken.Header(h))
	}
	return fmt.Sprintf("%s  %s", letter.Header(idHeader), letter.Header("kafka_dlt-exception-message"))
}
