package hearken_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/hearkentest"
)

func echo(m message) { m.Send(hearken.Outgoing{Topic: "out", Key: m.Key, Body: m.Body}) }

func TestExactlyOnceThroughCrashesAndAborts(t *testing.T) {
	for seed := range uint64(100 / scale) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				rng := rand.New(rand.NewPCG(seed, 0))
				takes := make([]time.Duration, 300)
				for i := range takes {
					takes[i] = oneOf(rng, 0, 0, 10*time.Millisecond, 200*time.Millisecond)
				}
				l := listen(shapes[oneOf(rng, "Each", "Async", "Batch", "FailedAt")](func(_ context.Context, m message) error {
					i, _ := strconv.Atoi(m.Value)
					time.Sleep(takes[i])
					echo(m)
					if i%41 == 0 {
						m.Send(hearken.Outgoing{Topic: "denied"})
					}
					if i%29 == 0 || i%13 == 0 && m.Attempt < 3 {
						return errBoom
					}
					return nil
				}))
				b.Partitions, l.ExactlyOnce, l.Order = oneOf(rng, 1, 3), true, oneOf(rng, hearken.ByPartition, hearken.ByKey, hearken.Unordered)
				l.Policy = hearken.Policy{Attempts: 2, Later: oneOf(rng, nil, []time.Duration{time.Second}), Crashes: hearken.Never}
				l.Workers, l.Buffer.Records, l.Commit.EachRecord, l.Grace = oneOf(rng, 0, 4), oneOf(rng, 0, 40), rng.IntN(6) == 0, time.Hour
				b.FailPublish("denied", hearken.ErrRefused)
				for i := range takes {
					b.Publish(keyed(strconv.Itoa(rng.IntN(20)), strconv.Itoa(i)))
				}

				run := b.Start(t, l)
				for range 10 {
					elapse(time.Duration(rng.IntN(1500)) * time.Millisecond)
					b.FailPublish("out", oneOf(rng, nil, nil, errBoom))
					if rng.IntN(2) == 0 {
						run.Rebalance()
					} else {
						run.Crash()
						run = b.Start(t, l)
					}
				}
				b.FailPublish("out", nil)
				elapse(2 * time.Hour)

				endings := slices.Concat(bodies(b.Records("out")), bodies(b.Records(dlt)))
				want := bodies(b.Records(topic))
				slices.Sort(endings)
				slices.Sort(want)
				equal(t, "outputs and dead letters", endings, want)
			})
		})
	}
}

// More records wait than a checkpoint can list, so some that are done cannot be stored
// as done. Their outputs must wait too (I10).
func TestAnOutputJoinsOnlyACommitThatCoversItsInput(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		ready := time.Now().Add(time.Hour)
		l := each(func(_ context.Context, m message) error {
			if m.Offset%2 == 0 && time.Now().Before(ready) {
				return errNotNow
			}
			echo(m)
			return nil
		})
		l.ExactlyOnce, l.Order = true, hearken.Unordered
		b.Publish(numbered(10_000)...)
		run := b.Start(t, l)
		elapse(time.Minute)
		if early := len(b.Records("out")); early < 1000 || early == 5000 {
			t.Errorf("%d of 5000 outputs are out, want as many as the checkpoint covers", early)
		}
		run.Crash()
		b.Start(t, l)
		elapse(2 * time.Hour)
		equal(t, "outputs", len(b.Records("out")), 10_000)
	})
}

func TestARefusedOutputAbortsAndItsInputIsDeadLetteredOnTheReplay(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var calls journal[string]
		l := each(func(_ context.Context, m message) error {
			calls.add(label(m))
			if echo(m); m.Value == "b" {
				m.Send(hearken.Outgoing{})
			}
			return nil
		})
		l.ExactlyOnce = true
		run := b.Start(t, l)
		run.Deliver(records("a", "b", "c")...)
		equal(t, "calls", calls.all(), []string{"a1", "b1", "c1", "a1", "c1"})
		equal(t, "outputs and dead letters", fmt.Sprint(bodies(b.Records("out")), bodies(b.Records(dlt))), "[a c] [b]")
		equal(t, "aborts", len(eventsOf(run, hearken.EventAborted)), 1)
	})
}

func publisherOn(t *testing.T, b *hearkentest.Broker) *hearken.Publisher {
	p, err := hearken.NewPublisher(t.Context(), b)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

func TestTransactCommitsOnNilAlone(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		transact := func(body string, end func() error) (err error) {
			defer func() {
				if recover() != nil {
					err = errBoom
				}
			}()
			return publisherOn(t, b).Transact(t.Context(), func(tx *hearken.Tx) error {
				tx.Send(keyed("k", body))
				return end()
			})
		}
		equal(t, "an error", transact("failed", func() error { return errBoom }), errBoom)
		equal(t, "a panic", transact("panicked", func() error { panic("oops") }), errBoom)
		equal(t, "nil", transact("done", func() error { return nil }), nil)
		equal(t, "records", bodies(b.Records(topic)), []string{"done"})
	})
}

func TestARequestIsAnsweredWhateverBecomesOfIt(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(func(_ context.Context, m message) error {
			if m.Value != "ignored" {
				m.Reply(hearken.Outgoing{Body: []byte(label(m))})
			}
			return map[string]error{"late1": errBoom, "bad1": errBoom, "bad2": errBoom}[label(m)]
		})
		l.Policy = hearken.Policy{Attempts: 1, Later: []time.Duration{time.Second}, Decide: func(_ context.Context, f hearken.Failure) hearken.Action {
			if f.Final {
				f.Reply(hearken.Outgoing{Body: []byte("sorry")})
			}
			return hearken.Action{}
		}}
		run, p := b.Start(t, l), publisherOn(t, b)

		for request, want := range map[string]string{"good": "good1", "late": "late2", "bad": "sorry", "ignored": ""} {
			reply, err := p.Request(t.Context(), keyed("k", request))
			equal(t, "the reply to "+request, string(reply.Body), want)
			equal(t, "timed out", errors.Is(err, context.DeadlineExceeded), want == "")
		}
		run.Deliver(records("no address")...)
		equal(t, "dead letters", bodies(b.Records(dlt)), []string{"bad", "no address"})
	})
}

// A hastyBroker's consumers return from a failed transaction only once they have assigned
// the partitions anew, and those have been fetched.
type hastyBroker struct{ *hearkentest.Broker }

type transactingConsumer interface {
	driver.Consumer
	driver.Transactor
}

type hastyConsumer struct{ transactingConsumer }

func (b hastyBroker) Subscribe(ctx context.Context, sub driver.Subscription) (driver.Consumer, error) {
	c, err := b.Broker.Subscribe(ctx, sub)
	if err != nil {
		return nil, err
	}
	return hastyConsumer{c.(transactingConsumer)}, nil
}

func (c hastyConsumer) Transact(ctx context.Context, writes []driver.Write, commits []driver.Commit) ([]error, error) {
	defer time.Sleep(time.Second) // virtual: all else runs until it blocks
	return c.transactingConsumer.Transact(ctx, writes, commits)
}

func TestAnAssignmentThatOvertakesTheNewsOfAnAbortIsKept(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var calls journal[string]
		l := each(func(_ context.Context, m message) error {
			calls.add(label(m))
			if echo(m); m.Value == "b" {
				m.Send(hearken.Outgoing{})
			}
			return nil
		})
		l.ExactlyOnce, l.Policy.Crashes = true, hearken.Never
		b.Publish(records("a", "b")...)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		equal(t, "Run", l.Run(ctx, hastyBroker{b}), nil)
		equal(t, "calls", calls.all(), []string{"a1", "b1", "a1"})
		equal(t, "outputs and dead letters", fmt.Sprint(bodies(b.Records("out")), bodies(b.Records(dlt))), "[a] [b]")
	})
}

// The test kit observes every record, which takes a listener off its fastest path.
func TestExactlyOnceWithNoObserver(t *testing.T) {
	for seed := range uint64(20) {
		bubble(t, func(t *testing.T, b *hearkentest.Broker) {
			rng := rand.New(rand.NewPCG(seed, 0))
			l := each(func(_ context.Context, m message) error {
				time.Sleep(time.Duration(m.Offset%3) * 10 * time.Millisecond)
				switch {
				case m.Offset%7 == 6:
					return nil
				case m.Offset == 50:
					m.Send(hearken.Outgoing{Topic: "denied"})
				case m.Offset == 99:
					return hearken.Permanent(errBoom)
				}
				echo(m)
				return nil
			})
			l.ExactlyOnce, l.Buffer.Bytes = true, oneOf(rng, 0, 4000)
			b.FailPublish("denied", hearken.ErrRefused)
			var want []string
			for _, r := range b.Publish(numbered(500)...) {
				if r.Offset%7 != 6 && r.Offset != 50 && r.Offset != 99 {
					want = append(want, string(r.Body))
				}
			}
			for i := range 10 {
				b.FailPublish("out", oneOf(rng, nil, nil, errBoom))
				span := time.Duration(1+rng.IntN(900)) * time.Millisecond
				if i == 9 {
					b.FailPublish("out", nil)
					span = time.Minute
				}
				ctx, cancel := context.WithTimeout(t.Context(), span)
				equal(t, "Run", l.Run(ctx, b), nil)
				cancel()
			}
			equal(t, "outputs", bodies(b.Records("out")), want)
			equal(t, "dead letters", bodies(b.Records(dlt)), []string{"50", "99"})
		})
	}
}
