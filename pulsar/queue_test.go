package pulsar

import (
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

// A sizedMessage has a payload and nothing else.
type sizedMessage struct {
	pulsar.Message
	payload []byte
}

func (m sizedMessage) Payload() []byte             { return m.payload }
func (sizedMessage) Key() string                   { return "" }
func (sizedMessage) Properties() map[string]string { return nil }

func TestQueueGaugeWantsALengthThatFits(t *testing.T) {
	for _, test := range []struct {
		name                    string
		length, messages, bytes int
		taken                   bool
		want                    int // 0 to keep the link
	}{
		{name: "small messages wait", messages: 1000, bytes: 200},
		{name: "large messages pass", messages: 100, bytes: 1 << 20, taken: true},
		{name: "large messages wait", messages: 100, bytes: 1 << 20, want: 8},
		{name: "a huge batch of small messages", messages: 50_000, bytes: 1000},
		{name: "the shortest queue overflows", length: 1, messages: 3, bytes: 16 << 20},
		{name: "messages stay large", length: 8, messages: regrowAfter, bytes: 1 << 20, taken: true},
		{name: "messages turn small", length: 8, messages: regrowAfter, bytes: 200, taken: true, want: 1000},
	} {
		g := newQueueGauge(window{records: 1000, bytes: 8 << 20}, test.length)
		m := sizedMessage{payload: make([]byte, test.bytes)}
		for range test.messages {
			if g.BeforeConsume(pulsar.ConsumerMessage{Message: m}); test.taken {
				g.took(m)
			}
		}
		if g.wanted != test.want {
			t.Errorf("%s: wants a length of %d, not %d", test.name, g.wanted, test.want)
		}
	}
}
