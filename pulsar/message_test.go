package pulsar

import (
	"math"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

func TestAnIDIsWrittenAsTheClientPrintsIt(t *testing.T) {
	for _, id := range []pulsar.MessageID{
		pulsar.NewMessageID(1, 2, 3, 4),
		pulsar.NewMessageID(1, 2, 0, -1),
		pulsar.NewMessageID(1, 2, -1, 4),
		pulsar.NewMessageID(math.MaxInt64, math.MaxInt64, math.MaxInt32, math.MaxInt32),
	} {
		if got := string(textOf(id)); got != id.String() {
			t.Errorf("got %s, want %s", got, id)
		}
	}
}
