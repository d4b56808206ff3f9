package pulsar

import (
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
)

// A placedMessage has an id and nothing else.
type placedMessage struct {
	pulsar.Message
	entry int64
}

func (m *placedMessage) ID() pulsar.MessageID { return pulsar.NewMessageID(1, m.entry, 0, 0) }

func activeLink() *link {
	c := &consumer{terms: map[*driver.Assignment]*term{}}
	l := newLink(c, &feed{source: &source{kind: pulsar.Failover}})
	l.BecameActive(nil, "", 0)
	return l
}

// enqueue does as the client does with a message off the wire.
func enqueue(l *link, entry int64) pulsar.Message {
	m := &placedMessage{entry: entry}
	l.BeforeConsume(pulsar.ConsumerMessage{Message: m})
	return m
}

func TestLinkDropsWhatAnEarlierTermLeftQueued(t *testing.T) {
	l := activeLink()
	old := l.term
	stale := enqueue(l, 9)
	l.BecameInactive(nil, "", 0)
	l.BecameActive(nil, "", 0)
	fresh := enqueue(l, 5)

	if old.ending != moved || l.term == old {
		t.Error("the term outlasted a move")
	}
	if l.admit(stale) {
		t.Error("a message of the earlier term overtook the new term's first")
	}
	if !l.admit(fresh) {
		t.Error("the new term's first message was dropped")
	}
}

func TestLinkDropsRepeats(t *testing.T) {
	l := activeLink()
	for i, step := range []struct {
		entry int64
		want  bool
	}{{5, true}, {6, true}, {5, false}, {6, false}, {7, true}} {
		if got := l.admit(enqueue(l, step.entry)); got != step.want {
			t.Errorf("step %d: admitted entry %d: %t, want %t", i, step.entry, got, step.want)
		}
	}
}

func TestLinkIsLostToAMessageFromBeforeItsTerm(t *testing.T) {
	l := activeLink()
	old := l.term
	l.admit(enqueue(l, 5))
	if l.admit(enqueue(l, 4)) || old.ending != lost {
		t.Error("the term went on out of order")
	}
	if l.BecameActive(nil, "", 0); l.term != nil {
		t.Error("a severed link began a term")
	}
}
