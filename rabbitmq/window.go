package rabbitmq

import (
	"math"
	"time"

	"github.com/hearken-go/hearken/driver"
)

const (
	// A window runs ahead of the workers by what they settle in leadTime, or longer for a slow
	// broker, which hides the round trip. More than maxLead makes it no faster.
	leadTime = 100 * time.Millisecond
	maxLead  = 2000

	// steadyPrefetch is for a consumer that cannot be replaced without losing its place.
	steadyPrefetch = 250

	// pileDelay, times the square of a pile behind busy keys, is how long nothing must move
	// before the pile grows again. It then has 500 messages after 5 s, and 1,700 after a minute.
	pileDelay = 5 * time.Microsecond

	recordOverhead = 256 // what the engine charges for a record beyond its bytes
)

// A window decides a feed's prefetch: small for slow handlers, so that other consumers and
// urgent messages get their turn, and large for fast ones. It does no I/O.
type window struct {
	prefetch int
	fixed    bool
	since    int64 // the offset from which messages count toward prefetch
	serial   int   // of the broker's consumer

	postponed int // a prefetch that must wait until all that is held has finished

	// These tell whether the last step for idle workers found them any work.
	idle      int       // at that step
	overtaken bool      // since then, a message has finished ahead of an earlier one
	stirredAt time.Time // of that step, or of a later settlement

	width          int // what the workers can run at once, as far as is known
	records, bytes int // the queue's share of the buffer
	meanSize       int

	distance distance

	// recent and peak count what was settled in the last leadTime or so. peak fades more
	// slowly, so that a hiccup does not shrink the window.
	recent, peak float64
	countedAt    time.Time
}

func newWindow(set *settings, sub driver.Subscription, singleActive bool) window {
	queues, batch := len(sub.Topics), max(sub.BatchSize, 1)
	w := window{width: batch, records: max(sub.BufferRecords/queues, 1), bytes: sub.BufferBytes / queues}
	if !sub.Serial {
		w.width *= min(max(sub.Workers, 1), math.MaxUint16)
	}
	switch {
	case set.Prefetch > 0:
		w.prefetch, w.fixed = max(set.Prefetch, batch), true
	case set.Consumer.Exclusive || singleActive:
		w.prefetch, w.fixed = max(steadyPrefetch, w.width), true
	default:
		w.prefetch = max(w.width/queues, batch)
	}
	w.prefetch = min(w.prefetch, w.records, math.MaxUint16)
	return w
}

func (w *window) arrived(size int) {
	if size += recordOverhead; size > w.meanSize {
		w.meanSize = (w.meanSize + size + 1) / 2 // large messages count at once
	} else {
		w.meanSize -= (w.meanSize - size) / 16
	}
}

func (w *window) settled(count int, now time.Time) {
	passed := float64(now.Sub(w.countedAt)) / float64(max(leadTime, 4*w.distance.roundTrip))
	w.recent = w.recent*math.Exp(-passed) + float64(count)
	w.peak = max(w.peak*math.Exp(-passed/10), w.recent)
	w.countedAt = now
	if count > 0 {
		w.stirredAt = now
	}
}

// A demand is the state of a feed at one moment.
type demand struct {
	held     int  // unsettled messages
	full     bool // the broker may send no more
	appetite int  // see [driver.Subscription.Appetite]
}

// worthSearching reports whether to take more messages for idle workers. While that finds
// them none, all may have one key, and are better left to other consumers.
func (w *window) worthSearching(d demand, now time.Time) bool {
	if w.overtaken || d.appetite-d.held < w.idle {
		return true
	}
	pile := float64(max(d.held-w.width, 0))
	return float64(now.Sub(w.stirredAt)) >= pile*pile*float64(pileDelay)
}

// resize returns how many messages to allow from now on, beyond those that are held, or
// zero to leave things as they are.
func (w *window) resize(d demand, now time.Time) int {
	w.settled(0, now)
	limit := min(w.records, w.bytes/max(w.meanSize, 1)+1, math.MaxUint16)
	room, lead := max(limit-d.held, 0), min(int(w.recent), maxLead)

	switch {
	case d.full && d.appetite > d.held && w.worthSearching(d, now):
		// Workers are idle. Where messages pile up behind a stuck key, the steps grow with the pile.
		w.idle, w.overtaken, w.stirredAt = d.appetite-d.held, false, now
		w.width = max(w.width, w.idle)
		return min(w.width+d.held/8+lead, room)
	case lead > 2*w.prefetch && room > 2*w.prefetch:
		return min(w.width+lead, room)
	case d.full && w.prefetch > 2*min(max(d.appetite, w.width)+int(w.peak), limit):
		return min(w.width+lead, limit)
	}
	return 0
}
