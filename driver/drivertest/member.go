package drivertest

import (
	"context"
	"log/slog"
	"time"

	"github.com/hearken-go/hearken"
)

// shortGrace is the Grace of a case that lets it run out.
const shortGrace = 200 * time.Millisecond

// listener returns a listener on the case's topics that makes three quick attempts.
func (f *fixture) listener(handler hearken.Handler) *hearken.Listener {
	return &hearken.Listener{
		Name:    f.group,
		Topics:  f.topics,
		Handler: handler,
		Policy:  hearken.Policy{Attempts: 3, Backoff: hearken.Fixed(brief)},
		Commit:  hearken.Commit{Every: brief},
		Logger:  slog.New(slog.DiscardHandler),
	}
}

// results collects the listener's results. Only cases that need them ask, so that
// the rest take the path of a listener that nobody observes.
func results(l *hearken.Listener) *journal[hearken.Result] {
	finished := new(journal[hearken.Result])
	l.Observer.Finished = finished.add
	return finished
}

// A member is one run of a listener.
type member struct {
	*hearken.Listener
	f      *fixture
	events journal[hearken.Event]
	cancel context.CancelFunc

	ended chan struct{}
	err   error // set before ended is closed
	seen  bool  // the case has taken err
}

// start runs a copy of the listener until it is stopped, or the case ends.
func (f *fixture) start(l *hearken.Listener) *member {
	ctx, cancel := context.WithCancel(context.WithoutCancel(f.Context()))
	m := &member{Listener: new(*l), f: f, cancel: cancel, ended: make(chan struct{})}
	number := len(f.members)
	f.members = append(f.members, m)

	broker := f.server.Broker()
	m.Observer.Event = m.events.add
	go func() {
		defer close(m.ended)
		m.err = m.Run(ctx, broker)
	}()

	f.Cleanup(func() {
		defer m.explainFailure(number)
		for _, g := range f.gates {
			g.open()
		}
		if !m.seen {
			m.stop()
		}
	})
	return m
}

// finish runs the listener until every record is settled.
func (f *fixture) finish(l *hearken.Listener) {
	f.Helper()
	m := f.start(l)
	f.awaitSettled()
	m.stop()
}

// replay returns the calls that a restart makes for the records published so far.
func (f *fixture) replay() []call {
	f.Helper()
	const sentinel = "sentinel"
	for partition := range f.width {
		f.publish(partition, sentinel)
	}
	before := len(f.calls.all())
	f.finish(f.listener(f.each(succeed)))

	var replayed []call
	for _, c := range f.calls.all()[before:] {
		if c.Value != sentinel {
			replayed = append(replayed, c)
		}
	}
	return replayed
}

// wait returns what Run does.
func (m *member) wait() error {
	m.f.Helper()
	m.seen = true
	select {
	case <-m.ended:
	case <-time.After(patience):
		m.cancel()
		m.f.Fatal("gave up waiting for Run to return")
	}
	return m.err
}

// stop cancels Run, which must return nil (I14).
func (m *member) stop() {
	m.f.Helper()
	m.cancel()
	if err := m.wait(); err != nil {
		m.f.Errorf("Run returned %v, want nil", err)
	}
}

// await returns the member's first n events of a kind, once there are that many.
func (m *member) await(kind hearken.EventKind, n int) []hearken.Event {
	m.f.Helper()
	return m.events.awaitWhere(m.f, "the event "+string(kind), n, ofKind(kind))
}

// wantNo checks that the member has reported no event of a kind.
func (m *member) wantNo(kind hearken.EventKind) {
	m.f.Helper()
	if events := m.events.where(ofKind(kind)); len(events) > 0 {
		m.f.Errorf("got the event %+v, want none of its kind", events[0])
	}
}

func ofKind(kind hearken.EventKind) func(hearken.Event) bool {
	return func(e hearken.Event) bool { return e.Kind == kind }
}

func (m *member) explainFailure(number int) {
	if !m.f.Failed() {
		return
	}
	const most = 40
	events := m.events.all()
	for _, e := range events[max(len(events)-most, 0):] {
		m.f.Logf("member %d: %s %s/%d@%d: %s (%v)", number, e.Kind, e.Topic, e.Partition, e.Offset, e.Message, e.Err)
	}
}
