package hearken_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func partition(id int32) hearken.Partition { return hearken.Partition{Topic: topic, ID: id} }

// recording returns a listener that writes down each value, and takes a second over it.
func recording(shape string) (*hearken.Listener, *journal[string]) {
	var calls journal[string]
	return listen(shapes[shape](func(_ context.Context, m message) error {
		calls.add(m.Value)
		time.Sleep(time.Second)
		return nil
	})), &calls
}

func TestAPauseHoldsOnlyItsPartitionsAndOutlastsARebalance(t *testing.T) {
	for shape := range shapes {
		t.Run(shape, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				l, calls := recording(shape)
				b.Partitions = 2
				b.Publish(append(onPartition(0, records("a")...), onPartition(1, records("b")...)...)...)
				l.Pause()
				run := b.Start(t, l)
				elapse(time.Minute)
				equal(t, "calls while paused", calls.all(), nil)

				l.Resume(partition(1))
				run.Rebalance()
				elapse(time.Minute)
				equal(t, "calls with one resumed", calls.all(), []string{"b"})
				l.Resume()
				elapse(time.Minute)
				equal(t, "calls", calls.all(), []string{"b", "a"})
			})
		})
	}
}

func TestAPauseTakesEffectAfterTheRunningCall(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l, calls := recording("Each")
		b.Publish(numbered(10)...)
		b.Start(t, l)
		elapse(2500 * time.Millisecond)
		l.Pause(partition(0))
		elapse(time.Minute)
		equal(t, "calls and committed", fmt.Sprint(calls.all(), b.Committed(group, topic, 0)), "[0 1 2] 3")
	})
}

func TestSeekMovesThePositionAndStoresIt(t *testing.T) {
	tests := map[string]struct {
		to   func(start time.Time) hearken.Position
		want []string
	}{
		"earliest": {func(time.Time) hearken.Position { return hearken.Earliest() }, []string{"0", "1", "0", "1", "2", "3", "4"}},
		"latest":   {func(time.Time) hearken.Position { return hearken.Latest() }, []string{"0", "1"}},
		"offset":   {func(time.Time) hearken.Position { return hearken.AtOffset(4) }, []string{"0", "1", "4"}},
		"time":     {func(start time.Time) hearken.Position { return hearken.AtTime(start.Add(150 * time.Second)) }, []string{"0", "1", "3", "4"}},
	}
	for name, tt := range tests {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", restart), func(t *testing.T) {
				bubble(t, func(t *testing.T, b *hearkentest.Broker) {
					start := time.Now()
					for _, out := range numbered(5) {
						b.Publish(out)
						elapse(time.Minute)
					}
					l, calls := recording("Each")
					run := b.Start(t, l)
					elapse(1500 * time.Millisecond)
					equal(t, "Seek", l.Seek(t.Context(), tt.to(start)), nil)
					if restart {
						stop(t, run)
						b.Start(t, l)
					}
					elapse(time.Minute)
					equal(t, "calls", calls.all(), tt.want)
					equal(t, "committed", b.Committed(group, topic, 0), 5)
				})
			})
		}
	}
}

func TestSeekSaysWhyItCannot(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := failing(nil)
		refused := func(want string, to hearken.Position, partitions ...hearken.Partition) {
			if err := l.Seek(t.Context(), to, partitions...); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Seek returned %v, want an error with %q", err, want)
			}
		}
		refused("not running", hearken.Earliest())
		b.Start(t, l)
		refused("not assigned", hearken.Earliest(), partition(7))
		refused("must be", hearken.RequireStored())
		refused("99", hearken.AtOffset(99))
	})
}

func TestCallbacksFrameThePartitionsWork(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l, calls := recording("Each")
		l.Commit.Every = time.Hour
		l.OnAssign = func(ctx context.Context, partitions []hearken.Partition) error {
			time.Sleep(time.Second)
			calls.add(fmt.Sprint("assign", partitions))
			return l.Seek(ctx, hearken.AtOffset(1), partitions...)
		}
		flushed := errBoom
		l.OnRevoke = func(_ context.Context, partitions []hearken.Partition, lost bool) error {
			calls.add(fmt.Sprint("revoke", partitions, lost))
			return flushed
		}
		b.Publish(numbered(3)...)
		for _, want := range []int64{1, 3} {
			run := b.Start(t, l)
			elapse(time.Minute)
			stop(t, run)
			equal(t, "committed", b.Committed(group, topic, 0), want)
			flushed = nil
		}
		equal(t, "calls", calls.all(), slices.Repeat([]string{"assign[{orders 0}]", "1", "2", "revoke[{orders 0}] false"}, 2))

		l.OnAssign = func(context.Context, []hearken.Partition) error { return errBoom }
		equal(t, "Run wraps OnAssign's error", errors.Is(l.Run(t.Context(), b), errBoom), true)
	})
}

func TestRateLimitCountsRecordsAndDelaysNoStop(t *testing.T) {
	for name, handler := range map[string]hearken.Handler{
		"Each":  hearken.Each(hearken.String, func(context.Context, message) error { return nil }),
		"Batch": hearken.Batch(hearken.String, hearken.BatchLimits{Size: 50}, func(context.Context, []message) error { return nil }),
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				l := listen(handler)
				b.Partitions, l.RateLimit = 4, 10
				b.Publish(numbered(2000)...)
				run := b.Start(t, l)
				elapse(time.Minute - time.Millisecond)
				began := time.Now()
				stop(t, run)
				equal(t, "handled, and time to stop", fmt.Sprint(2000-len(b.Unfinished(group, topic)), time.Since(began)), "600 0s")
			})
		})
	}
}

func TestFilteredRecordsAreAcknowledgedUndecoded(t *testing.T) {
	for shape := range shapes {
		t.Run(shape, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				l, calls := recording(shape)
				l.Filter = func(r hearken.Record) bool { return len(r.Key) > 0 && r.Key[1] == 'y' }
				var outcomes []hearken.Outcome
				for _, got := range b.Start(t, l).Deliver(append(records("ay", "bn", "c"), hearken.Outgoing{Topic: topic})...) {
					outcomes = append(outcomes, got.Outcome)
				}
				equal(t, "calls and outcomes", fmt.Sprint(calls.all(), outcomes), "[ay] [succeeded filtered dead-lettered filtered]")
			})
		})
	}
}

func TestIdleEventsComeOnlyWhileThereIsNoRecord(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l, _ := recording("Each")
		l.IdleAfter = 10 * time.Second
		b.Publish(numbered(60)...)
		run := b.Start(t, l)
		elapse(69 * time.Second)
		equal(t, "while busy", len(eventsOf(run, hearken.EventIdle)), 0)
		elapse(22 * time.Second)
		equal(t, "while idle", len(eventsOf(run, hearken.EventIdle)), 3)
	})
}

func TestAStopDuringOnRevokeWaitsForItsVerdict(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l, _ := recording("Each")
		l.Commit.Every = time.Minute
		l.OnRevoke = func(context.Context, []hearken.Partition, bool) error {
			time.Sleep(10 * time.Second)
			return errBoom
		}
		b.Publish(numbered(3)...)
		run := b.Start(t, l)
		elapse(55 * time.Second)
		go run.Rebalance()
		elapse(time.Second)
		stop(t, run)
		equal(t, "committed", b.Committed(group, topic, 0), 0)
	})
}

func TestASeekDuringARevokeIsStoredAndStartsNothing(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l, calls := recording("Each")
		l.OnRevoke = func(ctx context.Context, partitions []hearken.Partition, _ bool) error {
			calls.add("revoke")
			if len(calls.all()) > 4 {
				return nil
			}
			defer time.Sleep(5 * time.Second)
			return l.Seek(ctx, hearken.AtOffset(2), partitions...)
		}
		b.Publish(numbered(3)...)
		run := b.Start(t, l)
		elapse(time.Minute)
		run.Rebalance()
		elapse(time.Minute)
		equal(t, "calls", calls.all(), []string{"0", "1", "2", "revoke", "2"})
	})
}

func TestARevokeDuringOnAssignDoesNotEndRun(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l, calls := recording("Each")
		l.OnAssign = func(ctx context.Context, _ []hearken.Partition) error {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(10 * time.Second):
				return nil
			}
		}
		b.Publish(records("a")...)
		run, began := b.Start(t, l), time.Now()
		run.Rebalance()
		equal(t, "time to rebalance", time.Since(began), 0)
		elapse(time.Minute)
		equal(t, "calls", calls.all(), []string{"a"})
		stop(t, run)
	})
}

func TestNoRecordStartsAfterAnObserverHasPaused(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l, calls := recording("Each")
		l.Observer.Finished = func(hearken.Result) { l.Pause() }
		b.Publish(numbered(3)...)
		b.Start(t, l)
		elapse(time.Minute)
		equal(t, "calls", calls.all(), []string{"0"})
	})
}
