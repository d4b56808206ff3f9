package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hearken-go/hearken/driver"
)

// An outbox collects what one attempt after another sends. Each attempt has its own
// sequence number, so that what comes late is never credited to the next.
type outbox struct {
	engine *Engine

	// state is the sequence number, shifted left over the flags.
	state atomic.Uint64

	mu    sync.Mutex
	sends []send
	ack   chan error // of an asynchronous handler

	kept []write // sent by a stream's successes since the last harvest
}

const (
	touched  = 1 << iota // the attempt has sent or acked
	halted               // the stream is to end
	sealed               // the attempt is over, and its worker has yet to collect
	flagBits = iota
)

type send struct {
	index int // of the record in its call
	driver.Write
}

func (o *outbox) sequence() uint64 { return o.state.Load() >> flagBits }

func (o *outbox) halt() { o.state.Or(halted) }

// closeUntouched ends an attempt if no flag is set, and reports that.
func (o *outbox) closeUntouched(sequence uint64) bool {
	return o.state.CompareAndSwap(sequence<<flagBits, (sequence+1)<<flagBits)
}

// takeKept returns the sequence number, and what the attempts before it have left.
func (o *outbox) takeKept() (sequence uint64, kept []write) {
	o.mu.Lock()
	defer o.mu.Unlock()
	kept, o.kept = slices.Clip(o.kept), o.kept[len(o.kept):]
	return o.sequence(), kept
}

// seal ends an attempt and returns what it sent, valid until reopen.
func (o *outbox) seal() []send {
	if o.state.Or(sealed)&touched == 0 {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case <-o.ack: //nolint:errcheck // It came too late to count.
	default:
	}
	return o.sends
}

// reopen readies a sealed outbox for the next attempt, and returns its number.
func (o *outbox) reopen() uint64 {
	clear(o.sends)
	o.sends = o.sends[:0]
	next := o.sequence() + 1
	o.state.Store(next << flagBits)
	return next
}

// mark sets flags if the attempt is still open, and reports that. The caller holds mu.
func (o *outbox) mark(sequence, flags uint64) bool {
	for {
		state := o.state.Load()
		if state>>flagBits != sequence || state&sealed != 0 {
			return false
		}
		if o.state.CompareAndSwap(state, state|flags) {
			return true
		}
	}
}

// A Ticket is one record's way into the outbox, for one attempt. It is safe for
// concurrent use, and the zero Ticket does nothing.
type Ticket struct {
	outbox   *outbox
	sequence uint64
	index    int
}

// Send adds a record to those published if the attempt succeeds. from is the record
// being handled.
func (t Ticket) Send(from *driver.Record, out driver.Outgoing) {
	t.send(from, driver.Write{Outgoing: out})
}

func (t Ticket) send(from *driver.Record, out driver.Write) {
	o := t.outbox
	if o == nil {
		return
	}
	o.mu.Lock()
	open := o.mark(t.sequence, touched)
	if open {
		o.sends = append(o.sends, send{t.index, out})
	}
	o.mu.Unlock()
	if !open {
		late := driver.NewEvent(driver.Misuse, "Send was called after its attempt had ended, and was ignored", nil)
		o.engine.Report(late.At(from.Topic, from.Partition, from.Offset))
	}
}

// Reply is Send, addressed and correlated as the request asks.
func (t Ticket) Reply(request *driver.Record, out driver.Outgoing) {
	if t.outbox != nil {
		fallback := out.Topic
		t.outbox.engine.consumer.Reply(request, &out)
		t.send(request, driver.Write{Outgoing: out, Reply: out.Topic != fallback})
	}
}

// Done ends an asynchronous attempt, unless it has ended.
func (t Ticket) Done(err error) {
	o := t.outbox
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.mark(t.sequence, touched|sealed) {
		o.ack <- err
	}
}
