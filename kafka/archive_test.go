package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

func openArchive(t *testing.T, broker *kafka.Broker) driver.Archive {
	t.Helper()
	archive, err := broker.OpenArchive(t.Context())
	must(t, err)
	t.Cleanup(func() { archive.Close() })
	return archive
}

// wantScan checks the bodies past the cursor, and returns the next one.
func wantScan(t *testing.T, archive driver.Archive, topic string, from driver.Cursor, want ...string) driver.Cursor {
	t.Helper()
	var got []string
	cursor, err := archive.Scan(t.Context(), topic, from, func(_ driver.LetterID, rec *driver.Record) error {
		got = append(got, string(rec.Body))
		return nil
	})
	must(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("scanned %q, want %q", got, want)
	}
	return cursor
}

// beginWith leaves a transaction open with a record in it, and returns the function that ends it.
func beginWith(t *testing.T, client *kgo.Client, record *kgo.Record) func(kgo.TransactionEndTry) {
	t.Helper()
	must(t, client.BeginTransaction())
	must(t, client.ProduceSync(t.Context(), record).FirstErr())
	return func(how kgo.TransactionEndTry) { must(t, client.EndTransaction(t.Context(), how)) }
}

func TestScanReadsWhatIsCommittedAndEndsAmongMarkers(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, archive := c.Topic(t, 2), openArchive(t, brokerOf(c))
		client := c.Client(t, kgo.TransactionalID(kafkatest.Name("txn")))
		write := func(body string) func(kgo.TransactionEndTry) {
			return beginWith(t, client, &kgo.Record{Topic: topic, Value: []byte(body)})
		}
		write("aborted")(kgo.TryAbort)
		write("first")(kgo.TryCommit)
		write("aborted")(kgo.TryAbort)
		end := write("second")
		c.Fill(t, topic, 1, 3)
		c.Truncate(t, topic, 1, 3)

		cursor := wantScan(t, archive, topic, nil, "first")
		end(kgo.TryCommit)
		write("open") // which shows that the marker before it is written
		wantScan(t, archive, topic, wantScan(t, archive, topic, cursor, "second"))
	})
}

func TestScanKeepsItsEndAndOutlivesRetention(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		const large = 24 // far more than is read ahead
		topic := c.Topic(t, 1)
		for range large {
			c.Produce(t, &kgo.Record{Topic: topic, Value: noise(megabyte * 3 / 4)})
		}
		var got []int64
		_, err := openArchive(t, brokerOf(c)).Scan(t.Context(), topic, nil, func(id driver.LetterID, _ *driver.Record) error {
			if got = append(got, id.Offset); id.Offset == 0 {
				c.Truncate(t, topic, 0, large-2)
				c.Fill(t, topic, 0, 5)
			}
			return nil
		})
		must(t, err)
		if len(got) >= large || !slices.Equal(got[len(got)-2:], span(large-2, large)) {
			t.Errorf("scanned offsets %v, want a gap and then the last two of the first %d", got, large)
		}
	})
}

func TestReadFindsTheLettersThatStillExist(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic := c.Topic(t, 2)
		c.Fill(t, topic, 0, 5000)
		c.Fill(t, topic, 1, 10)
		c.Truncate(t, topic, 1, 5)
		var ids []driver.LetterID
		for _, id := range [][2]int{{1, 7}, {0, 4999}, {1, 2}, {0, 3}, {0, 5000}, {9, 0}, {0, -1}, {0, 3}, {0, 2500}} {
			ids = append(ids, driver.LetterID{Partition: int32(id[0]), Offset: int64(id[1])})
		}
		var kept []*driver.Record
		must(t, openArchive(t, brokerOf(c)).Read(t.Context(), topic, ids, func(_ driver.LetterID, rec *driver.Record) error {
			kept = append(kept, rec)
			return nil
		}))
		var got []string
		for _, rec := range kept {
			got = append(got, fmt.Sprintf("%d:%d", rec.Partition, rec.Offset))
			if string(rec.Body) != strconv.FormatInt(rec.Offset, 10) {
				t.Errorf("the record kept from offset %d has the body %q", rec.Offset, rec.Body)
			}
		}
		if want := []string{"0:3", "0:2500", "0:4999", "1:7"}; !slices.Equal(got, want) {
			t.Errorf("read %v, want %v", got, want)
		}
	})
}

func TestScanStopsWithItsCallerAndNamesAMissingTopic(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic, archive := c.Topic(t, 1), openArchive(t, brokerOf(c, kgo.AllowAutoTopicCreation()))
	c.Fill(t, topic, 0, 3)
	stop := func(driver.LetterID, *driver.Record) error { return errBad }
	if _, err := archive.Scan(t.Context(), topic, nil, stop); !errors.Is(err, errBad) {
		t.Errorf("Scan returned %v, want the callback's error", err)
	}
	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := archive.Scan(ended, topic, nil, stop); !errors.Is(err, context.Canceled) {
		t.Errorf("Scan returned %v, want the context's error", err)
	}
	_, err := archive.Scan(t.Context(), "odrers-dlt", nil, stop)
	wantError(t, err, `"odrers-dlt" does not exist`)
}

func TestArchiveListsTopicsByName(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	for _, name := range []string{"a-dlt", "b.DLT", "dead-letters", "a", "adlt", "a-dlt.ledger", "g.a-dlt.redrive", "g.a-dlt.retry.1000"} {
		c.Create(t, name, 2)
	}
	c.Fill(t, "a-dlt", 0, 2)
	c.Fill(t, "a-dlt", 1, 5)
	c.Truncate(t, "a-dlt", 1, 1)
	broker := brokerOf(c)
	broker.Topics = []kafka.Topic{{Name: "declared-dlt"}} // which looking must not create
	got, err := openArchive(t, broker).Topics(t.Context())
	must(t, err)
	if want := []driver.ArchiveTopic{{Name: "a-dlt", Letters: 6}, {Name: "b.DLT"}, {Name: "dead-letters"}}; !slices.Equal(got, want) {
		t.Errorf("listed %v, want %v", got, want)
	}
}
