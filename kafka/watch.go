package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
)

const (
	// The times between checks.
	calmInterval    = 5 * time.Second
	troubleInterval = 250 * time.Millisecond

	// deletedAfter is how many checks in a row must miss a topic. One broker may
	// be behind the others.
	deletedAfter = 4
)

// A watch reports outages, deleted topics and the ends of logs. The client retries in
// silence, and the engine may not call Fetch for a long time.
type watch struct {
	consumer *consumer
	nudged   chan struct{}
	missed   int // checks in a row that did not find a topic
	stumbles stumbles

	mu       sync.Mutex
	joinErr  error // lasts until the member has joined
	placeErr error // lasts until its partitions have their positions
	fetchErr error // lasts for one check
	dialErr  error // the last since the check before
}

func newWatch(c *consumer) *watch {
	return &watch{consumer: c, nudged: make(chan struct{}, 1), stumbles: stumbles{streaks: map[*claim]streak{}}}
}

func (w *watch) run(ctx context.Context) {
	select {
	case <-w.nudged: // from before the start, which succeeded
	default:
	}
	for down := false; ; {
		if !down && w.missed == 0 {
			select {
			case <-w.nudged:
			case <-time.After(calmInterval):
			case <-ctx.Done():
			}
		}
		if !pause.For(ctx, troubleInterval) {
			return
		}
		err := w.withCause(w.check(ctx))
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errTopicGone), isDenied(err):
			w.consumer.fail(err)
			return
		case w.missed > 0:
		case err != nil && !down:
			down = true
			w.consumer.sub.Report(driver.NewEvent(driver.BrokerDown, "the cluster cannot be read; the listener keeps trying", err))
		case err == nil && down:
			down = false
			w.consumer.sub.Report(driver.NewEvent(driver.BrokerUp, "the cluster can be read again", nil))
		}
	}
}

// check asks every broker that the consumer depends on.
func (w *watch) check(ctx context.Context) error {
	c := w.consumer
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	if err := w.checkTopics(ctx); err != nil || w.missed > 0 {
		return err
	}
	if err := c.admin.probeGroup(ctx, c.sub.Group); err != nil {
		return err
	}
	if err := w.noteEnds(ctx); err != nil {
		return err
	}
	stumbleErr := w.stumbles.lasting(&c.claims)
	w.mu.Lock()
	defer w.mu.Unlock()
	err := cmp.Or(w.joinErr, w.placeErr, w.fetchErr, stumbleErr)
	w.fetchErr = nil
	return err
}

// noteEnds keeps lag current for partitions that are not being fetched.
func (w *watch) noteEnds(ctx context.Context) error {
	c := w.consumer
	ends, err := listOffsets(ctx, c.conn.Client, c.claims.partitions(), latest, c.set.isolation)
	for tp, end := range ends {
		if claim := c.claims.at(tp); claim != nil {
			c.sub.NoteEnd(claim.Assignment, end)
		}
	}
	return err
}

// withCause adds the reason for a time-out, which the client loses as it retries.
func (w *watch) withCause(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	cause := w.dialErr
	w.dialErr = nil
	if cause != nil && errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return err
}

var errTopicGone = errors.New("was deleted while the listener read it: run the listener again once it exists")

func (w *watch) checkTopics(ctx context.Context) error {
	c := w.consumer
	sources := c.sources.all()
	topics, err := c.admin.locate(ctx, false, sourceNames(sources)...)
	if err != nil {
		w.missed = 0
		return err
	}
	for _, source := range sources {
		name, topic := source.name, topics[source.name]
		if isDenied(topic.err) && source.dispensable() {
			c.abandon(source)
		} else if isDenied(topic.err) {
			return fmt.Errorf("topic %q is denied: grant READ on it: %w", name, topic.err)
		}
		if partitions := int64(topic.partitions); partitions > source.partitions.Load() {
			source.partitions.Store(partitions)
			c.conn.ForceMetadataRefresh() // or the client would take minutes to notice
		}
		if topic.missing() || topic.err == nil && topic.id.replaces(source.id) {
			if w.missed++; w.missed < deletedAfter {
				return nil
			}
			if !source.optional {
				return fmt.Errorf("topic %q %w", name, errTopicGone)
			}
			c.abandon(source)
		}
	}
	w.missed = 0
	return nil
}

// nudge brings the next check forward.
func (w *watch) nudge() {
	select {
	case w.nudged <- struct{}{}:
	default:
	}
}

func (w *watch) note(slot *error, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if *slot = err; err != nil {
		w.nudge()
	}
}

func (w *watch) joined()               { w.note(&w.joinErr, nil) }
func (w *watch) placing(err error)     { w.note(&w.placeErr, err) }
func (w *watch) fetchFailed(err error) { w.note(&w.fetchErr, err) }

// OnBrokerConnect implements [kgo.HookBrokerConnect].
func (w *watch) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil {
		w.note(&w.dialErr, err)
	}
}

// OnGroupManageError implements [kgo.HookGroupManageError].
func (w *watch) OnGroupManageError(err error) {
	c := w.consumer
	if fatal := fatalGroupError(c.sub.Group, err); fatal != nil {
		c.fail(fatal)
	} else if !isAny(err, kerr.UnknownMemberID, kerr.IllegalGeneration) { // evicted, which Lose reports
		w.note(&w.joinErr, fmt.Errorf("join group %q: %w", c.sub.Group, err))
	}
}

// fatalGroupError is nil for an error that may pass.
func fatalGroupError(group string, err error) error {
	var fix string
	switch {
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return groupDenied(group, err)
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		fix = "grant READ on every topic that its members read"
	case errors.Is(err, kerr.InvalidSessionTimeout):
		fix = "set kgo.SessionTimeout within the broker's group.min.session.timeout.ms and group.max.session.timeout.ms"
	case isAny(err, kerr.InconsistentGroupProtocol, kerr.UnsupportedAssignor):
		fix = "give kgo.Balancers one that the broker and the group's other members have too"
	case errors.Is(err, kerr.FencedInstanceID):
		fix = "give each member its own kgo.InstanceID"
	case errors.Is(err, kerr.InvalidGroupID):
		fix = "change Listener.Name"
	default:
		return nil
	}
	return fmt.Errorf("cannot join group %q: %s: %w", group, fix, err)
}
