package pulsar

import (
	"errors"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// A placedMessage has an id and nothing else.
type placedMessage struct {
	pulsar.Message
	entry int64
}

func (m placedMessage) ID() pulsar.MessageID        { return pulsar.NewMessageID(1, m.entry, 0, 0) }
func (placedMessage) Key() string                   { return "" }
func (placedMessage) OrderingKey() string           { return "" }
func (placedMessage) SchemaVersion() []byte         { return nil }
func (placedMessage) Payload() []byte               { return nil }
func (placedMessage) Properties() map[string]string { return nil }
func (placedMessage) EventTime() time.Time          { return time.Unix(1, 0) }

func TestLinkFailsRatherThanDropAMessageThatItPassedOver(t *testing.T) {
	l := newLink(&consumer{}, &feed{source: &source{ordered: true}})
	for _, entry := range []int64{5, 8} {
		if err := l.receive(placedMessage{entry: entry}); err != nil {
			t.Fatalf("entry %d: %v", entry, err)
		}
	}
	if err := l.receive(placedMessage{entry: 6}); !errors.Is(err, errRewound) {
		t.Errorf("got %v, want %v", err, errRewound)
	}
	wantOffsets(t, "held", l.term.ledger.held, 0, 1)
}
