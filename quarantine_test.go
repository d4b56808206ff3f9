package hearken_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

// A crashLoop restarts a listener whose process dies whenever it handles a killer.
type crashLoop struct {
	killers []string
	takes   time.Duration
	died    chan struct{}
}

func (c *crashLoop) handle(ctx context.Context, m message) error {
	time.Sleep(c.takes)
	if !slices.Contains(c.killers, m.Value) {
		return nil
	}
	select {
	case c.died <- struct{}{}:
		<-ctx.Done()
	case <-ctx.Done():
	}
	return ctx.Err()
}

// run returns how often the process died, giving up at limit.
func (c *crashLoop) run(t *testing.T, b *hearkentest.Broker, l *hearken.Listener, limit int) (deaths int) {
	c.died = make(chan struct{})
	for ; deaths < limit; deaths++ {
		run := b.Start(t, l)
		select {
		case <-c.died:
			run.Crash()
		case <-time.After(time.Hour):
			stop(t, run)
			return deaths
		}
	}
	return deaths
}

func TestARecordThatKillsTheProcessIsDeadLetteredAlone(t *testing.T) {
	outs := numbered(10_000 / scale)
	for _, shape := range []string{"Each", "Async", "Batch"} {
		for orderName, order := range orders {
			for _, takes := range []time.Duration{0, 7 * time.Millisecond} {
				t.Run(fmt.Sprint(shape, "/", orderName, "/", takes), func(t *testing.T) {
					t.Parallel()
					bubble(t, func(t *testing.T, b *hearkentest.Broker) {
						loop := &crashLoop{killers: []string{fmt.Sprint(7321 / scale)}, takes: takes}
						l := listen(shapes[shape](loop.handle))
						var causes journal[error]
						l.Policy.Decide = func(_ context.Context, f hearken.Failure) hearken.Action {
							causes.add(f.Err)
							return hearken.Action{}
						}
						b.Partitions, l.Order = 4, order
						b.Publish(outs...)

						if deaths := loop.run(t, b, l, 20); deaths > 8 {
							t.Errorf("the process died %d times", deaths)
						}
						equal(t, "dead letters", bodies(b.Records(dlt)), loop.killers)
						equal(t, "unfinished", len(b.Unfinished(group, topic)), 0)
						if got := causes.all(); len(got) != 1 || !errors.Is(got[0], hearken.ErrCrashed) {
							t.Errorf("Decide saw %v, want ErrCrashed once", got)
						}
					})
				})
			}
		}
	}
}

func TestWhenCrashesConvictNoMore(t *testing.T) {
	tests := map[string]struct {
		policy hearken.Policy
		dead   []string
	}{
		"until a record succeeds": {hearken.Policy{}, []string{"0"}},
		"Crashes: Never":          {hearken.Policy{Crashes: hearken.Never}, nil},
		"Attempts: Forever":       {hearken.Policy{Attempts: hearken.Forever}, nil},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				loop := &crashLoop{killers: []string{"0", "1", "2"}}
				l := each(loop.handle)
				l.Policy = tt.policy
				b.Publish(numbered(3)...)
				equal(t, "deaths", loop.run(t, b, l, 30), 30)
				equal(t, "dead letters", bodies(b.Records(dlt)), tt.dead)
			})
		})
	}
}

func TestEachOfSeveralKillersIsFound(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		loop := &crashLoop{killers: []string{"10", "12", "900"}}
		b.Publish(numbered(1000)...)
		loop.run(t, b, each(loop.handle), 20)
		equal(t, "dead letters", bodies(b.Records(dlt)), loop.killers)
	})
}

func TestACleanStopClearsSuspicion(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		loop := &crashLoop{killers: []string{"0"}}
		b.Publish(numbered(1)...)
		for range 5 {
			loop.run(t, b, each(loop.handle), 3) // the last time it is running alone
			run := b.Start(t, failing(hearken.RetryAfter(time.Hour, nil)))
			stop(t, run)
		}
		equal(t, "dead letters", len(b.Records(dlt)), 0)
	})
}

func TestRandomKillsOfAHealthyWorkerConvictNothing(t *testing.T) {
	for seed := range uint64(20 / scale) {
		bubble(t, func(t *testing.T, b *hearkentest.Broker) {
			rng := rand.New(rand.NewPCG(seed, 0))
			l := each((&crashLoop{takes: 5 * time.Millisecond}).handle)
			b.Partitions, l.Order, l.Workers = 3, oneOf(rng, hearken.ByPartition, hearken.ByKey), 4
			b.Publish(numbered(5000)...)
			for range 20 {
				run := b.Start(t, l)
				time.Sleep(time.Duration(rng.IntN(oneOf(rng, 20, 600))) * time.Millisecond)
				run.Crash()
			}
			b.Start(t, l)
			elapse(time.Minute)
			equal(t, "dead letters and unfinished", len(b.Records(dlt))+len(b.Unfinished(group, topic)), 0)
		})
	}
}

func TestAKillerBehindWaitingRecordsIsFound(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		loop := &crashLoop{killers: []string{"300"}}
		l := each(func(ctx context.Context, m message) error {
			if m.Offset < 300 {
				return errNotNow
			}
			return loop.handle(ctx, m)
		})
		l.Order = hearken.ByKey
		b.Publish(numbered(301)...)
		loop.run(t, b, l, 8)
		equal(t, "dead letters", bodies(b.Records(dlt)), loop.killers)
	})
}

func TestAnotherListenersKillerFramesNoRecord(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		loop := &crashLoop{killers: []string{"0"}, takes: 50 * time.Millisecond, died: make(chan struct{})}
		mailer := each(func(ctx context.Context, _ message) error {
			select {
			case <-time.After(200 * time.Millisecond):
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		mailer.Name, mailer.Topics = "mailer", []string{"mails"}
		b.Publish(keyed("0", "0"), hearken.Outgoing{Topic: "mails", Body: []byte("innocent")})
		for range 8 {
			runs := []*hearkentest.Run{b.Start(t, mailer), b.Start(t, each(loop.handle))}
			select {
			case <-loop.died:
			case <-time.After(time.Minute):
			}
			runs[0].Crash()
			runs[1].Crash()
		}
		equal(t, "dead letters", fmt.Sprint(bodies(b.Records(dlt)), bodies(b.Records("mails-dlt"))), "[0] []")
		equal(t, "unfinished mails", len(b.Unfinished("mailer", "mails")), 0)
	})
}

func TestAFailingWriteDoesNotStallTheQuarantine(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(func(_ context.Context, m message) error {
			return map[string]error{"bad": hearken.Permanent(errBoom)}[m.Value]
		})
		b.Partitions = 2
		b.Publish(append(onPartition(0, records("bad")...), onPartition(1, records("a")...)...)...)
		for range 2 {
			run := b.Start(t, failing(errNotNow))
			elapse(time.Second)
			run.Crash()
		}
		b.FailPublish(dlt, errBoom)
		run := b.Start(t, l)
		elapse(time.Second)
		b.Publish(onPartition(1, numbered(10)...)...)
		elapse(time.Second)
		equal(t, "partitions in quarantine", len(eventsOf(run, hearken.EventQuarantine)), 2)
		equal(t, "unfinished", bodies(b.Unfinished(group, topic)), []string{"bad"})
	})
}

func TestASeekInOnAssignDoesNotHideAKiller(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		loop := &crashLoop{killers: []string{"1"}}
		l := each(loop.handle)
		l.OnAssign = func(ctx context.Context, _ []hearken.Partition) error { return l.Seek(ctx, hearken.AtOffset(1)) }
		b.Publish(numbered(3)...)
		loop.run(t, b, l, 8)
		equal(t, "dead letters", bodies(b.Records(dlt)), loop.killers)
	})
}

func TestASuspectThatWaitsForTheBrokerIsNotStuck(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		loop := &crashLoop{killers: []string{"0"}}
		l := each(loop.handle)
		b.Publish(numbered(1)...)
		loop.run(t, b, l, 3)
		b.Start(t, l)
		elapse(time.Second / 2)
		b.FailCommit(errBoom)
		elapse(time.Hour)
		equal(t, "health", health(t, l), "running 200 200")
	})
}

func TestAFirstSearchHoldsUpNoOtherListener(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		b.Publish(numbered(3)...)
		for range 2 {
			run := b.Start(t, failing(errNotNow))
			elapse(time.Second)
			run.Crash()
		}
		mailer := each(func(context.Context, message) error {
			time.Sleep(10 * time.Second)
			return nil
		})
		mailer.Name = "mailer"
		b.Start(t, mailer)
		elapse(time.Second)
		run := b.Start(t, failing(nil))
		elapse(time.Second)
		equal(t, "quarantines and committed", fmt.Sprint(len(eventsOf(run, hearken.EventQuarantine)), b.Committed(group, topic, 0)), "1 3")
	})
}
