package rabbitmq

import (
	"slices"
	"sync"

	"github.com/hearken-go/hearken/driver"
)

// outages merges the troubles of a listener's queues and connections into the one outage
// that its status shows, which ends with the last of them.
type outages struct {
	report func(driver.Event)

	mu        sync.Mutex
	troubles  []trouble // the latest last
	unsent    []driver.Event
	reporting bool
}

// A trouble is the latest [driver.BrokerDown] of one queue or connection.
type trouble struct {
	side  side
	event driver.Event
}

// A side is one of a listener's two connections.
type side uint8

const (
	consuming side = iota
	publishing
)

// reporter returns the function that takes one side's events.
func (o *outages) reporter(from side) func(driver.Event) {
	return func(event driver.Event) {
		if event.Kind != driver.BrokerDown && event.Kind != driver.BrokerUp {
			o.report(event)
			return
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		o.note(from, event)
		o.flush()
	}
}

func (o *outages) note(from side, event driver.Event) {
	up := event.Kind == driver.BrokerUp
	superseded := func(t trouble) bool { // a queue that is read again has its connection back too
		return t.side == from && (t.event.Topic == event.Topic || up && t.event.Topic == "")
	}
	wasShown := len(o.troubles) > 0 && superseded(o.troubles[len(o.troubles)-1])
	o.troubles = slices.DeleteFunc(o.troubles, superseded)
	switch {
	case !up:
		o.troubles, o.unsent = append(o.troubles, trouble{from, event}), append(o.unsent, event)
	case len(o.troubles) == 0:
		o.unsent = append(o.unsent, event)
	case wasShown: // the status must name a cause that still holds
		o.unsent = append(o.unsent, o.troubles[len(o.troubles)-1].event)
	}
}

// flush reports in order, yet with no lock held over the user's observer.
func (o *outages) flush() {
	for !o.reporting && len(o.unsent) > 0 {
		event := o.unsent[0]
		o.unsent, o.reporting = o.unsent[1:], true
		o.mu.Unlock()
		o.report(event)
		o.mu.Lock()
		o.reporting = false
	}
}
