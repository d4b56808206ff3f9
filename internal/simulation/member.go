package simulation

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/engine"
	"github.com/hearken-go/hearken/internal/tap"
	"github.com/hearken-go/hearken/kafka"
)

const (
	heartbeatInterval  = 400 * ms
	rebalanceTimeout   = 4 * time.Second
	transactionTimeout = 3 * time.Second
)

// sessionTimeout is short, so that members are fenced, unless none may be: kfake,
// unlike Kafka, also evicts one that is waiting for the others to rejoin.
func (s *settings) sessionTimeout() time.Duration {
	if s.gentle {
		return 2 * rebalanceTimeout
	}
	return 2 * time.Second
}

// A member is one process, with one run of the listener.
type member struct {
	*world
	run      int
	listener *hearken.Listener
	link     *link
	cancel   context.CancelFunc
	ctx      context.Context
	done     chan struct{}
}

// join starts a member.
func (w *world) join() {
	m := &member{world: w, done: make(chan struct{})}
	m.link = &link{member: m}
	m.listener = m.newListener()
	m.ctx, m.cancel = context.WithCancel(tap.With(context.Background(), &engine.Process{}))
	w.note(func(h *history, now moment) {
		m.run = len(h.runs)
		h.runs = append(h.runs, &run{began: now, stopped: never, crashed: never, returned: never})
	})
	w.everyone = append(w.everyone, m)
	go func() {
		defer close(m.done)
		defer m.cancel()
		err := m.listener.Run(m.ctx, &kafka.Broker{Seeds: w.cluster.ListenAddrs(), Options: m.options()})
		w.noteOf(m.run, func(h *history, now moment) { h.runs[m.run].returned, h.runs[m.run].err = now, err })
	}()
}

func (m *member) options() []kgo.Opt {
	opts := []kgo.Opt{
		kgo.Dialer(m.link.dial),
		kgo.SessionTimeout(m.sessionTimeout()),
		kgo.HeartbeatInterval(heartbeatInterval),
		kgo.RebalanceTimeout(rebalanceTimeout),
		kgo.TransactionTimeout(transactionTimeout),
		kgo.FetchMaxWait(500 * ms),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.DisableClientMetrics(),
	}
	if m.gaps || m.exactlyOnce {
		// A fetch that reaches its total limit loses its list of aborted transactions in kfake,
		// unlike in Kafka. The limit for each partition still makes fetches small.
		opts = append(opts, kgo.FetchMaxBytes(1<<20), kgo.FetchMaxPartitionBytes(int32(cmp.Or(m.buffer*64, 1<<16))))
	}
	switch m.protocol {
	case eager:
		opts = append(opts, kgo.Balancers(kgo.RangeBalancer()))
	case serverSide:
		opts = append(opts, kgo.ServerSideBalancer())
	}
	return opts
}

func (m *member) newListener() *hearken.Listener {
	l := &hearken.Listener{
		Name: group, Topics: []string{sourceTopic}, Handler: m.handler(),
		Order: m.order, Workers: m.workers, Timeout: m.timeout, Grace: m.grace,
		Buffer: hearken.Buffer{Records: m.buffer}, Commit: m.commit, ExactlyOnce: m.exactlyOnce,
		Policy: hearken.Policy{
			Attempts: m.attempts, Backoff: hearken.Fixed(m.backoff), Later: m.later,
			Breaker: hearken.Breaker{After: hearken.Never},
			Crashes: 100, // suspects run alone, but none is to blame for a drawn crash
		},
		Logger: slog.New(slog.DiscardHandler),
		Observer: hearken.Observer{
			Event: func(e hearken.Event) {
				m.noteOf(m.run, func(h *history, now moment) {
					h.events = append(h.events, event{m.run, e, now})
					h.tally["event: "+string(e.Kind)]++
				})
			},
		},
		OnRevoke: func(_ context.Context, _ []hearken.Partition, lost bool) error {
			if !lost {
				m.noteOf(m.run, func(h *history, now moment) { h.runs[m.run].released = append(h.runs[m.run].released, now) })
				m.failLastCommit()
			}
			return nil
		},
	}
	if m.breaker {
		l.Policy.Breaker = hearken.Breaker{After: 2, Probe: hearken.Fixed(100 * ms)}
	}
	if m.observed {
		l.Observer.Finished = func(r hearken.Result) { m.count("outcome: " + string(r.Outcome)) }
	}
	if m.decides {
		l.Policy.Decide = m.decide
	}
	return l
}

func (m *member) alive() bool { return m.ctx.Err() == nil }

func (m *member) stop() {
	m.note(func(h *history, now moment) { h.runs[m.run].stopped = now })
	m.cancel()
}

// crash cuts the member off for good. What it had sent may still arrive.
func (m *member) crash() {
	m.link.cut()
	m.note(func(h *history, now moment) { h.runs[m.run].crashed = now })
	m.cancel()
}
