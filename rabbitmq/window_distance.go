package rabbitmq

import "time"

// longestRoundTrip keeps a pause, or another consumer's turn, from passing for a slow broker.
const longestRoundTrip = 500 * time.Millisecond

// A distance notices a broker that is so far away or so busy that a feed spends most of its
// time with nothing, though the queue has a backlog. Its handlers then only seem slow.
type distance struct {
	roundTrip time.Duration // from an acknowledgement to the next delivery; zero unless that matters

	dryAt   time.Time     // zero while the feed holds a message
	backlog bool          // at the last poll
	waited  time.Duration // since then
	waits   int
}

func (d *distance) ranDry() { d.dryAt = time.Now() }

func (d *distance) arrived() {
	if !d.dryAt.IsZero() {
		d.waited += min(time.Since(d.dryAt), longestRoundTrip)
		d.waits++
		d.dryAt = time.Time{}
	}
}

// polled is called every queuePoll.
func (d *distance) polled(backlog bool) {
	switch {
	case !backlog:
		d.roundTrip = 0
	case d.backlog && d.waited > queuePoll/2:
		d.roundTrip = max(d.roundTrip, d.waited/time.Duration(d.waits))
	}
	d.backlog, d.waited, d.waits = backlog, 0, 0
}
