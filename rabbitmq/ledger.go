package rabbitmq

import (
	"cmp"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

// A receipt is a delivery that has not been settled.
type receipt struct {
	offset  int64
	tag     uint64
	record  driver.Record
	history *driver.History // nil for one that has none

	rejected bool
	leaving  bool           // for the tail of its queue; it and those behind it are kept from the engine
	attempts int            // as of the last commit
	delivery *amqp.Delivery // kept only if this delivery or the next is to be moved
}

// A run is messages in the order of their offsets, and so of their tags.
type run []*receipt

func (r run) Len() int                        { return len(r) }
func (r run) Offset(i int) int64              { return r[i].offset }
func (r run) Read(i int, into *driver.Record) { *into = r[i].record }
func (run) Release()                          {}

func (r run) search(offset int64) (int, bool) {
	return slices.BinarySearchFunc(r, offset, func(m *receipt, offset int64) int { return cmp.Compare(m.offset, offset) })
}

// fetched leaves Histories nil if it can, which keeps the engine on its fast path.
func (r run) fetched(a *driver.Assignment) driver.Fetched {
	f := driver.Fetched{Assignment: a, Records: r, Next: r[len(r)-1].offset + 1, End: -1}
	for i, m := range r {
		f.Bytes += m.record.Size()
		if m.history != nil {
			if f.Histories == nil {
				f.Histories = make([]driver.History, len(r))
			}
			f.Histories[i] = *m.history
		}
	}
	return f
}

// A ledger holds the unsettled messages of one channel, and works out the fewest answers
// that settle what is done. It does no I/O.
type ledger struct {
	held   run
	cursor int64 // the offset of the first that the engine does not have
}

// handOver returns the next messages for the engine: as many as fit, and at least one if there is one.
func (l *ledger) handOver(records, bytes int) run {
	from, _ := l.held.search(l.cursor)
	to := from
	for to < len(l.held) && !l.held[to].leaving && (to == from || to-from < records && l.held[to].record.Size() <= bytes) {
		bytes -= l.held[to].record.Size()
		l.cursor = l.held[to].offset + 1
		to++
	}
	return slices.Clone(l.held[from:to])
}

// takeSpare forgets the messages that the engine does not have, and returns them.
func (l *ledger) takeSpare() run {
	from, _ := l.held.search(l.cursor)
	spare := slices.Clone(l.held[from:])
	l.held = slices.Delete(l.held, from, len(l.held))
	return spare
}

// reject marks a message to be rejected, rather than acknowledged, once it is done.
func (l *ledger) reject(offset int64) {
	if i, ok := l.held.search(offset); ok {
		l.held[i].rejected = true
	}
}

// since counts the messages from an offset on.
func (l *ledger) since(offset int64) int {
	i, _ := l.held.search(offset)
	return len(l.held) - i
}

// A settlement is the answers for one commit, in the order in which they must be sent: a
// multiple acknowledgement would take in a rejection that came after it.
type settlement struct {
	rejects []uint64
	through uint64 // acknowledges all up to this tag, unless it is zero
	singles []uint64

	count    int
	suspects run // those of them that a process has died of
}

// settle forgets the messages that are done, and returns their answers. No tag is ever
// answered twice, which would close the channel.
func (l *ledger) settle(progress driver.Progress) (s settlement) {
	end, _ := l.held.search(progress.Horizon)
	pending, kept := progress.Pending, 0
	for _, m := range l.held[:end] {
		for len(pending) > 0 && pending[0].Offset < m.offset {
			pending = pending[1:]
		}
		switch {
		case len(pending) > 0 && pending[0].Offset == m.offset:
			m.attempts = pending[0].Attempts
			l.held[kept] = m
			kept++
			continue
		case m.rejected:
			s.rejects = append(s.rejects, m.tag)
		case kept == 0:
			s.through = m.tag
		default:
			s.singles = append(s.singles, m.tag)
		}
		if m.history != nil && m.history.Deaths > 0 {
			s.suspects = append(s.suspects, m)
		}
	}
	s.count = end - kept
	l.held = slices.Delete(l.held, kept, end)
	return s
}

func (s *settlement) send(to amqp.Acknowledger) error {
	for _, tag := range s.rejects {
		if err := to.Reject(tag, false); err != nil {
			return err
		}
	}
	if s.through > 0 {
		if err := to.Ack(s.through, true); err != nil {
			return err
		}
	}
	for _, tag := range s.singles {
		if err := to.Ack(tag, false); err != nil {
			return err
		}
	}
	return nil
}
