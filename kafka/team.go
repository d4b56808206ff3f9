package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hearken-go/hearken/driver"
)

// A team is members of several groups that act as one consumer. Spring reads each
// retry topic in a group of its own, and a client can be in only one.
//
// A member does nothing for another's assignment, so most calls simply go to all.
type team struct {
	members []*consumer
	fetched []driver.Fetched
}

// lead is the member of the listener's own group, which also does the writing.
func (t *team) lead() *consumer { return t.members[0] }

// together calls do for all members at once, so that none waits for another's group.
func (t *team) together(do func(*consumer) error) error {
	errs := make([]error, len(t.members))
	var running sync.WaitGroup
	for i, member := range t.members {
		running.Go(func() { errs[i] = do(member) })
	}
	running.Wait()
	return errors.Join(errs...)
}

// Start implements [driver.Consumer].
func (t *team) Start(sink driver.Sink) error {
	shared := &sharedSink{sink: sink}
	joined, join := context.WithCancel(t.lead().life)
	for _, c := range t.members[1:] { // first, for the lead may find them more to read
		if err := c.Start(followerSink{shared, joined.Done(), t.lead().life.Done()}); err != nil {
			join()
			return err
		}
	}
	return t.lead().Start(leadSink{shared, join})
}

// Fetch implements [driver.Consumer]. When one member has records, the others
// add what they hold, so a busy topic starves none.
func (t *team) Fetch(ctx context.Context) ([]driver.Fetched, error) {
	clear(t.fetched)
	t.fetched = t.fetched[:0]
	wait, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	if err := t.together(func(c *consumer) error {
		defer stopWaiting()
		return c.gather(ctx, wait)
	}); err != nil {
		return nil, err
	}
	for _, member := range t.members {
		t.fetched = append(t.fetched, member.fetched...)
	}
	if len(t.fetched) == 0 {
		return nil, ctx.Err()
	}
	return t.fetched, nil
}

// Pause implements [driver.Consumer].
func (t *team) Pause(a *driver.Assignment) {
	for _, member := range t.members {
		member.Pause(a)
	}
}

// Resume implements [driver.Consumer].
func (t *team) Resume(a *driver.Assignment) {
	for _, member := range t.members {
		member.Resume(a)
	}
}

// Rewind implements [driver.Consumer].
func (t *team) Rewind(offsets map[*driver.Assignment]int64) {
	for _, member := range t.members {
		member.Rewind(offsets)
	}
}

// Commit implements [driver.Consumer].
func (t *team) Commit(ctx context.Context, commits []driver.Commit) error {
	return t.together(func(c *consumer) error {
		if !slices.ContainsFunc(commits, func(commit driver.Commit) bool { return c.claims.of(commit.Assignment) != nil }) {
			return nil // even an empty commit would wait out the group's rebalance
		}
		return c.Commit(ctx, commits)
	})
}

// Close implements [driver.Consumer].
func (t *team) Close(ctx context.Context) error {
	return t.together(func(c *consumer) error { return c.Close(ctx) })
}

// Write implements [driver.Consumer].
func (t *team) Write(ctx context.Context, writes []driver.Write) []error {
	return t.lead().Write(ctx, writes)
}

// DeadLetter implements [driver.Dialect].
func (t *team) DeadLetter(rec *driver.Record, fault *driver.Fault) driver.Outgoing {
	return t.lead().DeadLetter(rec, fault)
}

// Retry implements [driver.Dialect].
func (t *team) Retry(rec *driver.Record, fault *driver.Fault) driver.Outgoing {
	return t.lead().Retry(rec, fault)
}

// Reply implements [driver.Dialect].
func (t *team) Reply(request *driver.Record, reply *driver.Outgoing) { t.lead().Reply(request, reply) }

// A sharedSink takes one call at a time from the members of a team.
type sharedSink struct {
	mu   sync.Mutex
	sink driver.Sink
}

func (s *sharedSink) Assign(as []*driver.Assignment) { s.call(s.sink.Assign, as) }
func (s *sharedSink) Revoke(as []*driver.Assignment) { s.call(s.sink.Revoke, as) }
func (s *sharedSink) Lose(as []*driver.Assignment)   { s.call(s.sink.Lose, as) }

func (s *sharedSink) call(method func([]*driver.Assignment), as []*driver.Assignment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	method(as)
}

// A leadSink tells the followers when the lead has joined.
type leadSink struct {
	*sharedSink
	joined func()
}

func (s leadSink) Assign(as []*driver.Assignment) {
	s.sharedSink.Assign(as)
	s.joined()
}

// A followerSink lets the lead go first, because the first Assign says that the
// listener knows its positions.
type followerSink struct {
	*sharedSink
	leadJoined, closed <-chan struct{} // the first is closed with the second, too
}

func (s followerSink) Assign(as []*driver.Assignment) {
	<-s.leadJoined
	select {
	case <-s.closed:
	default:
		s.sharedSink.Assign(as)
	}
}
