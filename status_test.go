package hearken_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func ask(t *testing.T, probe http.Handler) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	probe.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	return w
}

// health is the listener's state, and the codes of its readiness and liveness probes.
func health(t *testing.T, l *hearken.Listener) string {
	return fmt.Sprint(l.Status().State, " ", ask(t, hearken.Ready(l)).Code, ask(t, hearken.Live(l)).Code)
}

func reasons(s hearken.Status) string {
	all := s.Stalls
	for _, p := range s.Partitions {
		all = append(all, p.Stalls...)
	}
	var names []string
	for _, stall := range all {
		names = append(names, string(stall.Reason))
	}
	return strings.Join(names, " ")
}

func TestProbesFollowAListenersLife(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(func(_ context.Context, m message) error {
			time.Sleep(10 * time.Second)
			return map[string]error{"bad": hearken.Permanent(errors.New("secret"))}[m.Value]
		})
		l.Policy.DeadLetter = hearken.NoDeadLetter
		equal(t, "at first", health(t, l), "new 503 200")
		run := b.Start(t, l)
		equal(t, "started", health(t, l), "running 200 200")
		spare := *l
		spareRun := b.Start(t, &spare)
		equal(t, "a member with no partition", health(t, &spare), "running 200 200")
		stop(t, spareRun)
		equal(t, "stopped", health(t, &spare), "stopped 503 200")

		run.Deliver(records("bad")...)
		equal(t, "failed", fmt.Sprint(run.Stop() != nil, " ", health(t, l)), "true failed 503 503")
		if body := ask(t, hearken.Live(&spare, l)).Body.String(); !strings.Contains(body, "offset 0") || strings.Contains(body, "secret") {
			t.Errorf("the probe says %q", body)
		}
	})
}

func TestStatusSaysWhyAndLiveFailsOnlyWhenStuck(t *testing.T) {
	tests := map[string]struct {
		handle func() error
		set    func(*hearken.Listener, *hearkentest.Broker)
		want   string
	}{
		"paused": {func() error { return nil }, func(l *hearken.Listener, _ *hearkentest.Broker) { l.Pause() }, "paused paused, running 200 200"},
		"outage": {func() error { return errBoom }, func(*hearken.Listener, *hearkentest.Broker) {}, "breaker-open backing-off, running 200 200"},
		"stuck": {
			func() error { time.Sleep(6*time.Minute + time.Second); return nil },
			func(l *hearken.Listener, _ *hearkentest.Broker) {}, "handler-stuck handler-stuck, running 200 503",
		},
		"no dead letter": {
			func() error { return hearken.Permanent(errBoom) },
			func(_ *hearken.Listener, b *hearkentest.Broker) { b.FailPublish(dlt, errBoom) }, "write-failing, running 200 200",
		},
		"no commit": {
			func() error { return nil }, func(_ *hearken.Listener, b *hearkentest.Broker) { b.FailCommit(errBoom) }, "commit-failing starting, running 200 200",
		},
		"slow": {
			func() error { return nil }, func(l *hearken.Listener, _ *hearkentest.Broker) { l.RateLimit = 0.001 }, "rate-limited, running 200 200",
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				l := each(func(context.Context, message) error { return tt.handle() })
				tt.set(l, b)
				b.Publish(numbered(20)...)
				b.Start(t, l)
				elapse(6 * time.Minute)
				equal(t, "status", reasons(l.Status())+", "+health(t, l), tt.want)
			})
		})
	}
}

func TestStatusCountsLagAndNamesTheOldestRecord(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(func(_ context.Context, m message) error { return map[string]error{"3": errBoom}[m.Value] })
		l.Policy, l.Buffer.Records = hearken.Policy{Backoff: hearken.Fixed(40 * time.Second)}, 50
		published := b.Publish(numbered(1000)...)
		b.Start(t, l)
		elapse(time.Minute)

		p := l.Status().Partitions[0]
		equal(t, "partition, committed, lag and in flight", fmt.Sprint(p.Partition, p.Committed, p.Lag, p.InFlight), "{orders 0} 3 997 1")
		equal(t, "oldest", *p.Oldest, hearken.Unfinished{Offset: 3, Time: published[3].Time, Attempts: 2})
		equal(t, "the first stall", p.Stalls[0], hearken.Stall{Reason: hearken.ReasonBackingOff, Err: errBoom})
		elapse(time.Hour)
		equal(t, "in the end", l.Status().Partitions[0], hearken.PartitionStatus{Partition: partition(0), Committed: 1000})
	})
}
