package rabbitmq

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/hearken-go/hearken/driver"
)

// A channelModel takes answers as a broker does.
type channelModel struct {
	unsettled map[uint64]bool
	outcomes  map[uint64]string
	frames    int
}

func (c *channelModel) answer(tag uint64, multiple bool, outcome string) error {
	if !c.unsettled[tag] {
		return fmt.Errorf("unknown delivery tag %d", tag)
	}
	c.frames++
	for other := range c.unsettled {
		if other == tag || multiple && other < tag {
			delete(c.unsettled, other)
			c.outcomes[other] = outcome
		}
	}
	return nil
}

func (c *channelModel) Ack(tag uint64, multiple bool) error { return c.answer(tag, multiple, "ack") }
func (c *channelModel) Reject(tag uint64, requeue bool) error {
	return c.Nack(tag, false, requeue)
}

func (c *channelModel) Nack(tag uint64, multiple, requeue bool) error {
	if requeue {
		return c.answer(tag, multiple, "requeue")
	}
	return c.answer(tag, multiple, "reject")
}

// Offsets start at firstOffset, and tags at 1.
const firstOffset = 100

func filledLedger(n int) (*ledger, *channelModel) {
	l, channel := &ledger{}, &channelModel{unsettled: map[uint64]bool{}, outcomes: map[uint64]string{}}
	for i := range n {
		l.held = append(l.held, &receipt{offset: int64(firstOffset + i), tag: uint64(i + 1), record: driver.Record{Body: []byte("body")}})
		channel.unsettled[uint64(i+1)] = true
	}
	return l, channel
}

func TestLedgerSettlesExactlyWhatIsDone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := make([]string, rapid.IntRange(1, 30).Draw(t, "messages"))
		l, channel := filledLedger(len(want))
		for horizon, round := 0, 0; round < 6; round++ {
			horizon = rapid.IntRange(horizon, len(want)).Draw(t, "horizon")
			progress := driver.At(int64(firstOffset + horizon))
			for i := range horizon {
				if want[i] == "" {
					want[i] = rapid.SampledFrom([]string{"", "ack", "reject"}).Draw(t, "outcome")
				}
				switch offset := int64(firstOffset + i); want[i] {
				case "":
					progress.Offset = min(progress.Offset, offset)
					progress.Pending = append(progress.Pending, driver.Pending{Offset: offset})
				case "reject":
					l.reject(offset)
				}
			}
			s := l.settle(progress)
			if err := s.send(channel); err != nil {
				t.Fatal(err)
			}
			for i := range want {
				if got := channel.outcomes[uint64(i+1)]; got != want[i] {
					t.Fatalf("message %d: the broker has %q, want %q", i, got, want[i])
				}
			}
		}
	})
}

func TestLedgerAcknowledgesAPrefixInOneFrame(t *testing.T) {
	l, channel := filledLedger(50)
	s := l.settle(driver.At(firstOffset + 40))
	if err := s.send(channel); err != nil || channel.frames != 1 || len(channel.unsettled) != 10 {
		t.Errorf("sent %d frames and left %d unsettled (%v), want 1 and 10", channel.frames, len(channel.unsettled), err)
	}
}

func TestLedgerHandsOverWithinBoundsAndAgainAfterARewind(t *testing.T) {
	l, _ := filledLedger(10)
	want := func(what string, got run, first int64, n int) {
		t.Helper()
		if len(got) != n || got.Offset(0) != firstOffset+first {
			t.Fatalf("%s: got %d messages, want %d from offset %d", what, len(got), n, firstOffset+first)
		}
		if got.fetched(nil).Histories != nil {
			t.Errorf("%s: ordinary messages have histories", what)
		}
	}
	want("by records", l.handOver(3, 1000), 0, 3)
	want("by bytes", l.handOver(100, 9), 3, 2)
	want("one that is too large", l.handOver(100, 1), 5, 1)
	l.cursor = firstOffset + 2
	want("rewound", l.handOver(100, 1000), 2, 8)
	if rest := l.handOver(100, 1000); len(rest) != 0 {
		t.Errorf("got %d more messages, want none", len(rest))
	}
}
