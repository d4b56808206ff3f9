package pulsar

import (
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// electionSuffix follows the listener's name in that of the subscription which chooses owners.
const electionSuffix = "-owner"

// A seat is a member's part in choosing who reads a partition in order.
//
// Failover cannot carry the messages: when members come and go it sends some to the one and some
// to the other with no notice, and never waits for the old owner. So it only elects, on a
// subscription that takes no messages, and the elected member reads over an Exclusive link. The
// broker grants one such link at a time, from the first message that is unacknowledged. A late
// or wrong election can therefore delay a partition, but not disorder it.
type seat struct {
	owner  *consumer
	feed   *feed
	native pulsar.Consumer
	user   pulsar.ConsumerEventListener // may be nil

	changed signal // wakes serve

	elected, severed bool
	link             *link // nil while it has none
}

// takeSeat creates or checks the listener's subscription, and stands for election.
func (c *consumer) takeSeat(f *feed) (s *seat, err error) {
	probe, err := c.dial(f, func() {}, func(o *pulsar.ConsumerOptions) {
		o.EnableZeroQueueConsumer, o.Interceptors = true, nil
	})
	if err == nil {
		probe.Close()
	} else if !isTaken(err) {
		return nil, err
	}

	// The broker fences an election that its last member has left, until it has removed it.
	const tries = 20
	for try := 1; ; try++ {
		s = &seat{owner: c, feed: f, changed: newSignal()}
		s.native, err = c.dial(f, s.sever, s.adapt)
		if err == nil || !saysAny(err, "fenced") || try == tries || !c.wait(claimEvery) {
			return s, err
		}
	}
}

// isTaken reports whether an Exclusive subscription was refused because another member has it.
func isTaken(err error) bool { return saysAny(err, "ConsumerBusy") && !saysAny(err, "different type") }

func (s *seat) adapt(o *pulsar.ConsumerOptions) {
	o.SubscriptionName, o.Type = o.SubscriptionName+electionSuffix, pulsar.Failover
	o.SubscriptionMode, o.SubscriptionInitialPosition = pulsar.NonDurable, pulsar.SubscriptionPositionLatest
	o.EnableZeroQueueConsumer = true // it is sent nothing unless it asks
	o.AckWithResponse, o.ReplicateSubscriptionState, o.Interceptors = false, false, nil
	s.user, o.EventListener = o.EventListener, s
}

// BecameActive implements [pulsar.ConsumerEventListener].
func (s *seat) BecameActive(native pulsar.Consumer, topic string, partition int32) {
	s.change(func() { s.elected = true })
	if s.user != nil {
		s.user.BecameActive(native, topic, partition)
	}
}

// BecameInactive implements [pulsar.ConsumerEventListener].
func (s *seat) BecameInactive(native pulsar.Consumer, topic string, partition int32) {
	s.change(func() { s.elected = false })
	if s.user != nil {
		s.user.BecameInactive(native, topic, partition)
	}
}

func (s *seat) sever() { s.change(func() { s.severed = true }) }

// change alters the seat, and ends the term of a link that it has no more right to.
func (s *seat) change(apply func()) {
	s.owner.mu.Lock()
	apply()
	l, entitled := s.link, s.elected && !s.severed
	s.owner.mu.Unlock()
	if l != nil && !entitled {
		s.owner.end(l.term, moved)
	}
	s.changed.raise()
}

func (s *seat) state() (elected, severed bool) {
	s.owner.mu.Lock()
	defer s.owner.mu.Unlock()
	return s.elected, s.severed
}

// claimEvery is how often an elected member asks whether the last owner has let go.
const claimEvery = 100 * time.Millisecond

// serve reads the partition whenever this member is elected.
func (s *seat) serve() error {
	c := s.owner
	// A handover takes Grace and a last commit. One that takes longer is an outage.
	patience := int((c.sub.Grace + 10*time.Second) / claimEvery)
	for refusals := 0; c.live.Err() == nil; {
		elected, severed := s.state()
		if severed {
			return errSevered
		}
		if !elected {
			refusals = 0
			c.noteUp(s.feed)
			select {
			case <-s.changed:
			case <-c.live.Done():
			}
			continue
		}
		switch l, err := c.openLink(s.feed); {
		case err == nil:
			refusals = 0
			c.noteUp(s.feed)
			if err := s.hold(l); err != nil {
				return err
			}
		case isTaken(err):
			if refusals++; refusals%patience == 0 {
				c.noteDown(s.feed, err)
			}
			c.wait(claimEvery)
		default:
			return err
		}
	}
	return c.live.Err()
}

// hold serves a link for its term, and then frees the partition for the next owner.
func (s *seat) hold(l *link) error {
	s.change(func() { s.link = l })
	served := make(chan error)
	go func() { served <- l.serve() }()
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for passed := nowhere; ; {
		select {
		case <-ticker.C:
			passed = s.keepUp(l, passed)
		case err := <-served:
			s.keepUp(l, passed)
			if err == nil {
				l.close()
				s.change(func() { s.link = nil })
			}
			return err
		}
	}
}

// keepUp moves the election's cursor along with the link, or it would show a backlog and keep
// the broker from deleting old messages. It returns how far it has come.
func (s *seat) keepUp(l *link, passed place) place {
	s.owner.mu.Lock()
	latest := l.latest
	s.owner.mu.Unlock()
	if latest == passed || s.native.AckIDCumulative(latest.entryID()) != nil {
		return passed
	}
	return latest
}

func (s *seat) close() {
	if s.link != nil { // only this goroutine changes it
		s.link.close()
	}
	s.native.Close()
}
