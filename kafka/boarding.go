package kafka

import (
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// boardingPatience frees a flight that turns out to need an answer, to make room
// in the client's buffer.
const boardingPatience = 250 * time.Millisecond

// boarding holds the broker's answers back while a flight is being handed to the client.
//
// A refusal fails all that the client holds for the partition, and tells us only
// later. A record handed over in between would be written before its
// predecessors are sent again. Handed over whole, a flight fails from some record on.
type boarding struct {
	mu      sync.Mutex
	flights []chan struct{} // replaced on each change, so that it can be read unlocked
}

// begin returns the function that ends the flight's boarding.
func (b *boarding) begin() (end func()) {
	aboard := make(chan struct{})
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flights = append(slices.Clip(b.flights), aboard)
	return func() {
		close(aboard)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.flights = slices.DeleteFunc(slices.Clone(b.flights), func(f chan struct{}) bool { return f == aboard })
	}
}

// OnBrokerRead implements [kgo.HookBrokerRead], which runs before the client acts on an answer.
func (b *boarding) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key != kmsg.Produce.Int16() {
		return
	}
	b.mu.Lock()
	flights := b.flights
	b.mu.Unlock()
	if len(flights) == 0 {
		return
	}
	impatient := time.After(boardingPatience)
	for _, aboard := range flights {
		select {
		case <-aboard:
		case <-impatient:
			return
		}
	}
}
