package kafka_test

import (
	"context"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/internal/wire"
)

var appHeader = kgo.RecordHeader{Key: "app", Value: []byte("x")}

// springLetter has the headers of the family whose names start with the prefix.
func springLetter(prefix, group, topic string) *kgo.Record {
	return &kgo.Record{Topic: topic + "-dlt", Key: []byte(prefix), Value: []byte("body"), Headers: []kgo.RecordHeader{
		appHeader,
		{Key: prefix + "exception-fqcn", Value: []byte("org.springframework.kafka.listener.ListenerExecutionFailedException")},
		{Key: prefix + "exception-cause-fqcn", Value: []byte("java.lang.IllegalStateException")},
		{Key: prefix + "exception-message", Value: []byte("Listener failed; no stock")},
		{Key: prefix + "original-topic", Value: []byte(topic)},
		{Key: prefix + "original-partition", Value: binary.BigEndian.AppendUint32(nil, 1)},
		{Key: prefix + "original-offset", Value: binary.BigEndian.AppendUint64(nil, 7)},
		{Key: "kafka_dlt-original-consumer-group", Value: []byte(group)},
	}}
}

func TestSpringsLettersGoToTheSource(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		group, topic := withLetters(t, c, 0)
		families := []string{"kafka_dlt-", "kafka_"}
		for _, prefix := range families {
			c.Produce(t, springLetter(prefix, group, topic))
		}
		stopped, running := newGroup(), newGroup()
		storeOffset(t, c, group, kadm.Offset{Topic: topic})
		storeOffset(t, c, stopped, kadm.Offset{Topic: topic})
		storeOffset(t, c, newGroup(), kadm.Offset{Topic: topic + "-dlt"})
		c.DeleteLater(t, wire.RedriveTopic(running, topic))
		newMember(t, running, topic, succeed).start(brokerOf(c)).awaitEvent(hearken.EventStarted)

		d := openDesk(t, brokerOf(c), topic+"-dlt")
		causes, err := d.Causes(t.Context(), deadletter.Filter{Group: group, Origin: topic})
		must(t, err)
		if len(causes.Causes) != 1 || causes.Count != len(families) {
			t.Errorf("the causes are %+v, want one for both families", causes.Causes)
		}
		d.wantBlocked("Spring group")

		toSource := deadletter.RedriveOptions{ToSource: true}
		if got, want := d.plan(toSource).Routes[0].OtherGroups, slices.Sorted(slices.Values([]string{stopped, running})); !slices.Equal(got, want) {
			t.Errorf("the other groups are %q, want %q", got, want)
		}
		d.redrive(toSource, len(families))
		if got := openDesk(t, brokerOf(c), topic+"-dlt").Counts(); got != (deadletter.Counts{Redriven: len(families)}) {
			t.Errorf("the states are %+v, want all redriven", got)
		}
		for i, r := range awaitRecords(t, c, topic, len(families)) {
			if r.Partition != 1 || string(r.Key) != families[i] || string(r.Value) != "body" || !reflect.DeepEqual(r.Headers, []kgo.RecordHeader{appHeader}) || !r.Attrs.IsTransactional() {
				t.Errorf("the source got %+v, want the original in its partition, by a transaction", r)
			}
		}
	})
}

func TestAnInterruptedRedriveResumesWithoutSendingTwice(t *testing.T) {
	t.Parallel()
	for name, toSource := range map[string]bool{"to the group": false, "to the source": true} {
		eachAtOnce(t, name, func(t *testing.T, c *cluster) {
			const letters = 300
			group, target := withLetters(t, c, letters)
			dlt, opts := target+"-dlt", deadletter.RedriveOptions{ToSource: toSource, MaxFailures: -1}
			if !toSource {
				target = wire.RedriveTopic(group, target)
				c.Create(t, target, 1)
			}
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			slowly := opts
			slowly.Rate = 100
			first, err := openDesk(t, brokerOf(c), dlt).plan(slowly).Run(ctx, func(p deadletter.Progress) {
				if p.Sent > 0 {
					interrupt()
				}
			})
			if !errors.Is(err, context.Canceled) || first.Sent == letters {
				t.Fatalf("the first run sent %d letters and returned %v, want it interrupted", first.Sent, err)
			}
			openDesk(t, brokerOf(c), dlt).redrive(opts, letters-first.Sent)
			wantEachKeyOnce(t, awaitRecords(t, c, target, letters), letters)
		})
	}
}

func TestEntriesWaitOutATransactionThatHidesSome(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	group, topic := withLetters(t, c, 1)
	redrive := wire.RedriveTopic(group, topic)
	c.Create(t, redrive, 1)
	letter := driver.Letter{Route: driver.Route{Group: group, Topic: topic}}
	end := beginWith(t, c.Client(t, kgo.TransactionalID("listener")), &kgo.Record{Topic: redrive})
	archive := openArchive(t, brokerOf(c))
	must(t, errors.Join(archive.Redrive(t.Context(), topic+"-dlt", []driver.Letter{letter}, false)...))

	fetching, counted := make(chan struct{}), make(chan int, 1)
	c.Fake.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.DropControl()
		close(fetching)
		return nil, nil, false
	})
	go func() {
		n := 0
		if _, err := archive.Entries(t.Context(), topic+"-dlt", []driver.Route{letter.Route}, nil, func(driver.Entry) { n++ }); err != nil {
			t.Error(err)
		}
		counted <- n
	}()
	receive(t, fetching)
	end(kgo.TryAbort)
	if n := receive(t, counted); n != 1 {
		t.Errorf("%d entries, want the one behind the transaction", n)
	}
}

func TestARecordThatTheSourceRefusesHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic := c.Topic(t, 1, "max.message.bytes=2000")
		dlt := topic + "-dlt"
		c.DeleteLater(t, wire.LedgerTopic(dlt))
		var letters []driver.Letter
		for i, size := range []int{10, 5000, 10} {
			letters = append(letters, driver.Letter{ID: driver.LetterID{Offset: int64(i)}, Route: driver.Route{Topic: topic}, Record: driver.Record{Body: noise(size)}})
		}
		if got := refusedAmong(t, openArchive(t, brokerOf(c)).Redrive(t.Context(), dlt, letters, true)); !slices.Equal(got, []int{1}) {
			t.Errorf("refused %v, want the large one", got)
		}
		if records, notes := len(awaitRecords(t, c, topic, 2)), len(awaitRecords(t, c, wire.LedgerTopic(dlt), 2)); records != 2 || notes != 2 {
			t.Errorf("%d records and %d notes, want 2 of each", records, notes)
		}
	})
}

func TestDismissalsAreKeptInALedgerThatNeverExpires(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		_, topic := withLetters(t, c, 3)
		dlt, forbidding := topic+"-dlt", brokerOf(c)
		forbidding.NoCreate = true
		_, err := openDesk(t, forbidding, dlt).Dismiss(t.Context(), deadletter.Filter{})
		wantError(t, err, wire.LedgerTopic(dlt), "NoCreate")

		_, err = openDesk(t, brokerOf(c), dlt).Dismiss(t.Context(), deadletter.Filter{Key: "1"})
		must(t, err)
		openDesk(t, brokerOf(c), dlt).await(deadletter.Counts{Open: 2, Dismissed: 1})
		if got := configOf(t, c, wire.LedgerTopic(dlt), "retention.ms"); got != "-1" {
			t.Errorf("the ledger has retention.ms=%s", got)
		}
	})
}

func TestScanRefusesTheCursorOfANamesake(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		_, topic := withLetters(t, c, 1)
		archive, err := brokerOf(c).OpenArchive(t.Context())
		must(t, err)
		defer archive.Close()
		ignore := func(driver.LetterID, *driver.Record) error { return nil }
		cursor, err := archive.Scan(t.Context(), topic+"-dlt", nil, ignore)
		must(t, err)
		_, err = archive.Scan(t.Context(), topic+"-dlt", cursor, ignore)
		must(t, err)
		if _, err := archive.Scan(t.Context(), topic+"-dlt", driver.Cursor{topic + "-dlt 0123 0": 1}, ignore); !errors.Is(err, driver.ErrReplaced) {
			t.Errorf("got %v, want ErrReplaced", err)
		}
	})
}
