package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

const (
	// A message runs alone once it has come back usualReturns times. That is slow, and all that
	// was prefetched comes back at any restart, and at each step of a rolling deploy that hands
	// a single active consumer's turn to the next process to stop. A low delivery limit may
	// leave room for no more than fewestReturns.
	usualReturns, fewestReturns = 5, 2

	tallyLife = 24 * time.Hour // of one that nobody came back to

	// markPatience is how long a commit waits for a tally. The next one waits for it again,
	// but first sends its acknowledgements.
	markPatience = time.Second
)

// A tally counts the deaths of a suspect that ran alone. The delivery count cannot: it
// also rises at a clean stop, and for all that wait beside a killer. So each run is first
// marked in a queue of the suspect's own, which is deleted if the process survives it.
type tally struct {
	name      string        // of the queue, while a suspect is running
	marker    driver.Marker // that it stands for
	marking   *marking      // nil once its outcome has been taken
	forbidden bool          // reported so
}

// A marking is the publishing of a tally's marks.
type marking struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error // set when done is closed
}

func tallyName(rec *driver.Record) string {
	return fmt.Sprintf("%s-suspect-%x", clip(rec.Topic), likenessOf(rec))
}

// deaths reads a suspect's tally. One too low to convict is cleared until the suspect runs
// again, so that a process which dies with nothing running does not add to the case.
func (f *feed) deaths(rec *driver.Record) (int, error) {
	name := tallyName(rec)
	state, err := f.scratch.inspect(name)
	if code := replyCode(err); code == amqp.NotFound || code == amqp.AccessRefused {
		return 0, nil
	}
	if err == nil && state.Messages < f.consumer.sub.Crashes {
		err = f.clearTally(name)
	}
	return state.Messages, err
}

// note stores which suspect is about to run alone, or that none is. If it leaves a marking
// under way, it must be called again.
func (f *feed) note(ctx context.Context, marker driver.Marker) error {
	t := &f.tally
	switch {
	case t.forbidden:
		return nil
	case marker == t.marker:
		return f.checkMarking()
	case t.marking != nil:
		t.marking.cancel()
	}
	if t.name != "" {
		if err := f.clearTally(t.name); err != nil {
			return err
		}
	}
	*t = tally{}
	i, held := f.ledger.held.search(marker.Suspect) // this goroutine alone changes the list
	if marker.Runs == 0 || !held {
		return nil
	}

	t.name, t.marker = tallyName(&f.ledger.held[i].record), marker
	return f.judgeTally(f.writeTally(ctx, t.name, marker.Runs))
}

// checkMarking takes the outcome of a marking that has ended.
func (f *feed) checkMarking() error {
	m := f.tally.marking
	if m == nil {
		return nil
	}
	select {
	case <-m.done:
		f.tally.marking = nil
		return f.judgeTally(m.err)
	default:
		return nil
	}
}

// judgeTally deals with a failure to write the tally, and returns it if it may pass.
func (f *feed) judgeTally(err error) error {
	switch t := &f.tally; {
	case err == nil:
	case errors.Is(err, driver.ErrRefused), replyCode(err) == amqp.AccessRefused:
		*t = tally{forbidden: true}
		message := fmt.Sprintf("a message that kills the process cannot be convicted: let the listener create and write to the queues %q, or set Policy.Crashes to Never", clip(f.queue)+"-suspect-*")
		f.consumer.sub.Report(driver.NewEvent(driver.RiskySetting, message, err).At(f.queue, 0, -1))
	default:
		t.marker.Runs = -1 // matches no marker, so it is written anew
		return err
	}
	return nil
}

func (f *feed) writeTally(ctx context.Context, name string, runs int) error {
	if f.consumer.set.NoCreate {
		return fmt.Errorf("Broker.NoCreate is set: %w", driver.ErrRefused)
	}
	var state amqp.Queue
	err := f.scratch.call(func(ch *amqp.Channel) (err error) {
		args := amqp.Table{amqp.QueueTypeArg: string(Classic), amqp.QueueTTLArg: tallyLife.Milliseconds()}
		state, err = ch.QueueDeclare(name, true, false, false, false, args)
		return err
	})
	if err != nil || state.Messages >= runs {
		return err
	}
	marks := slices.Repeat([]driver.Write{{Outgoing: driver.Outgoing{Topic: name}}}, runs-state.Messages)
	ctx, cancel := context.WithCancel(ctx)
	m := &marking{cancel: cancel, done: make(chan struct{})}
	f.tally.marking = m
	f.publishes.Go(func() {
		defer close(m.done)
		defer cancel()
		m.err = f.publish(ctx, marks...)
	})
	return nil
}

func (f *feed) clearTally(name string) error {
	return f.scratch.call(func(ch *amqp.Channel) error {
		_, err := ch.QueueDelete(name, false, false, false)
		return err
	})
}
