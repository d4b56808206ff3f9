package deadletter_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/hearkentest"
)

var (
	all       deadletter.Filter
	patiently = deadletter.RedriveOptions{Wait: time.Hour}
)

func redrive(t *testing.T, x *deadletter.Index, filter deadletter.Filter, options deadletter.RedriveOptions) (deadletter.Progress, error) {
	return must(x.PlanRedrive(t.Context(), filter, options)).Run(t.Context(), nil)
}

// A scene is a billing service that has failed on some orders, in virtual time.
type scene struct {
	broker  *hearkentest.Broker
	billing *service
	run     *hearkentest.Run
	index   *deadletter.Index
}

// catchUp indexes all that the listener has written.
func (s scene) catchUp(t *testing.T) {
	synctest.Wait()
	expect(t, "refresh", s.index.Refresh(t.Context()), nil)
}

func withLetters(t *testing.T, n int, tune func(*hearken.Listener), test func(*testing.T, scene)) {
	synctest.Test(t, func(t *testing.T) {
		s := scene{broker: new(hearkentest.Broker), billing: newService("billing")}
		if tune != nil {
			tune(s.billing.Listener)
		}
		s.run = s.broker.Start(t, s.billing.Listener)
		s.run.Deliver(numbered("order", n)...)
		s.index = load(t, s.broker)
		test(t, s)
	})
}

var listenerKinds = map[string]func(*hearken.Listener){
	"plain":        func(*hearken.Listener) {},
	"by key":       func(l *hearken.Listener) { l.Order = hearken.ByKey },
	"later":        func(l *hearken.Listener) { l.Policy.Later = []time.Duration{time.Second, 2 * time.Second} },
	"exactly once": func(l *hearken.Listener) { l.ExactlyOnce = true },
	"exactly once, later": func(l *hearken.Listener) {
		l.ExactlyOnce, l.Policy.Later = true, []time.Duration{time.Second}
	},
}

func TestOneCauseGoesBackToOneGroup(t *testing.T) {
	for name, tune := range listenerKinds {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				broker, billing, audit := &hearkentest.Broker{Partitions: 3}, newService("billing"), newService("audit")
				tune(billing.Listener)
				audit.fixed.Store(true)
				broker.Start(t, audit.Listener)
				originals := broker.Start(t, billing.Listener).Deliver(append(numbered("order", 60), numbered("card", 5)...)...)

				x := load(t, broker)
				causes := must(x.Causes(t.Context(), all)).Causes
				expect(t, "causes", len(causes), 2)
				expect(t, "the commonest", causes[0].Text, "order <n> not found")

				billing.fixed.Store(true)
				got := must(redrive(t, x, deadletter.Filter{Cause: causes[0].ID}, patiently))
				expect(t, "progress", got, deadletter.Progress{Total: 60, Sent: 60, Succeeded: 60})
				expect(t, "states after a fresh load", load(t, broker).Counts(), deadletter.Counts{Open: 5, Succeeded: 60})
				expect(t, "calls of the other group", len(audit.received(false))+len(audit.received(true)), 65)

				byKey := map[string]hearken.Record{}
				for _, original := range originals {
					byKey[string(original.Key)] = original.Record
				}
				expect(t, "redriven calls", len(billing.received(true)), 60)
				for _, m := range billing.received(true) {
					if want := byKey[string(m.Key)]; m.Attempt != 1 || !reflect.DeepEqual(m.Record, want) {
						t.Fatalf("attempt %d of %+v, want the first of %+v", m.Attempt, m.Record, want)
					}
				}
			})
		})
	}
}

func TestFailingAgainMakesANewOpenLetter(t *testing.T) {
	for name, tune := range listenerKinds {
		t.Run(name, func(t *testing.T) {
			withLetters(t, 1, tune, func(t *testing.T, s scene) {
				expect(t, "progress", must(redrive(t, s.index, all, patiently)), deadletter.Progress{Total: 1, Sent: 1, FailedAgain: 1})
				s.catchUp(t)
				expect(t, "states", s.index.Counts(), deadletter.Counts{Open: 1, FailedAgain: 1})

				s.billing.fixed.Store(true)
				must(redrive(t, s.index, all, patiently))
				for offset := range int64(2) {
					expect(t, "story", storyOf(t, s.index, deadletter.ID{Offset: offset}),
						"0:0 died, 0:0 redriven, 0:0 failed-again, 0:1 died, 0:1 redriven, 0:1 succeeded")
				}
			})
		})
	}
}

func TestOtherEndingsHaveReceipts(t *testing.T) {
	for outcome, tune := range map[hearken.Outcome]func(*hearken.Listener){
		hearken.Skipped: func(l *hearken.Listener) {
			l.Policy.Decide = func(context.Context, hearken.Failure) hearken.Action { return hearken.Skip() }
		},
		hearken.Recovered: func(l *hearken.Listener) {
			l.Policy.Decide = func(context.Context, hearken.Failure) hearken.Action {
				return hearken.Recover(func(context.Context) error { return nil })
			}
		},
		hearken.Filtered: func(l *hearken.Listener) { l.Filter = func(hearken.Record) bool { return false } },
		hearken.Succeeded: func(l *hearken.Listener) {
			l.Handler = hearken.Batch(hearken.JSON, hearken.BatchLimits{}, func(context.Context, []message) error { return nil })
		},
	} {
		for _, exactlyOnce := range []bool{false, true} {
			t.Run(fmt.Sprint(outcome, " ", exactlyOnce), func(t *testing.T) {
				withLetters(t, 3, nil, func(t *testing.T, s scene) {
					expect(t, "stop", s.run.Stop(), nil)
					s.billing.ExactlyOnce = exactlyOnce
					tune(s.billing.Listener)
					s.broker.Start(t, s.billing.Listener)
					expect(t, "succeeded", must(redrive(t, s.index, all, patiently)).Succeeded, 3)
					story := must(s.index.Show(t.Context(), deadletter.ID{})).Story
					expect(t, "outcome", story[len(story)-1].Detail, string(outcome))
				})
			})
		}
	}
}

func TestRefusedReceiptsDoNotStopTheListener(t *testing.T) {
	for name, tune := range listenerKinds {
		t.Run(name, func(t *testing.T) {
			withLetters(t, 3, tune, func(t *testing.T, s scene) {
				expect(t, "stop", s.run.Stop(), nil)
				must(redrive(t, s.index, all, deadletter.RedriveOptions{}))
				s.broker.FailPublish("billing.orders.redrive", hearken.ErrRefused)
				run := s.broker.Start(t, s.billing.Listener)
				time.Sleep(time.Hour)
				expect(t, "unfinished", len(s.broker.Unfinished("billing", "billing.orders.redrive")), 0)
				expect(t, "stop", run.Stop(), nil)
				expect(t, "states", load(t, s.broker).Counts(), deadletter.Counts{Open: 3, FailedAgain: 3})
			})
		})
	}
}

func TestRedriveStopsWhenRecordsFailAgain(t *testing.T) {
	withLetters(t, 200, nil, func(t *testing.T, s scene) {
		got, err := redrive(t, s.index, all, patiently)
		expect(t, "stopped itself", errors.Is(err, deadletter.ErrFailingAgain), true)
		expect(t, "progress", got, deadletter.Progress{Total: 200, Sent: 20, FailedAgain: 20})
		s.catchUp(t)

		got = must(redrive(t, s.index, all, deadletter.RedriveOptions{MaxFailures: -1, Wait: time.Hour}))
		expect(t, "told not to stop", got, deadletter.Progress{Total: 200, Sent: 200, FailedAgain: 200})
	})
}

func TestInterruptedRedriveResumesInOrder(t *testing.T) {
	withLetters(t, 700, nil, func(t *testing.T, s scene) {
		s.billing.fixed.Store(true)
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		plan := must(s.index.PlanRedrive(ctx, all, patiently))
		first, err := plan.Run(ctx, func(p deadletter.Progress) {
			if p.Sent > 50 {
				interrupt()
			}
		})
		expect(t, "error", err, context.Canceled)
		expect(t, "open", s.index.Counts().Open, 700-first.Sent)

		expect(t, "resumed", must(redrive(t, load(t, s.broker), all, patiently)).Sent, 700-first.Sent)
		expect(t, "the stale plan", must(plan.Run(t.Context(), nil)), deadletter.Progress{Total: 700, Skipped: 700})
		expect(t, "calls", len(s.billing.received(true)), 700)
		for i, m := range s.billing.received(true) {
			expect(t, "offset", m.Offset, int64(i))
		}
	})
}

func TestLimitAndRate(t *testing.T) {
	withLetters(t, 50, nil, func(t *testing.T, s scene) {
		s.billing.fixed.Store(true)
		began := time.Now()
		expect(t, "sent", must(redrive(t, s.index, all, deadletter.RedriveOptions{Limit: 31, Rate: 3})).Sent, 31)
		expect(t, "time taken", time.Since(began).Round(time.Second), 10*time.Second)
	})
}

func TestLettersWaitForAListenerThatIsDown(t *testing.T) {
	withLetters(t, 100, nil, func(t *testing.T, s scene) {
		expect(t, "stop", s.run.Stop(), nil)
		expect(t, "progress", must(redrive(t, s.index, all, patiently)), deadletter.Progress{Total: 100, Sent: 100, Pending: 100})
		expect(t, "states", s.index.Counts(), deadletter.Counts{Redriven: 100})

		s.billing.fixed.Store(true)
		s.broker.Start(t, s.billing.Listener)
		synctest.Wait()
		expect(t, "states", load(t, s.broker).Counts(), deadletter.Counts{Succeeded: 100})
	})
}

func TestRedriveToSourceNamesTheOtherGroups(t *testing.T) {
	withLetters(t, 30, nil, func(t *testing.T, s scene) {
		audit := newService("audit")
		audit.fixed.Store(true)
		s.billing.fixed.Store(true)
		s.broker.Start(t, audit.Listener)

		plan := must(s.index.PlanRedrive(t.Context(), all, deadletter.RedriveOptions{ToSource: true}))
		expect(t, "routes", fmt.Sprint(plan.Routes), "[{billing orders 30 orders [audit] }]")
		expect(t, "records after the dry run", len(s.broker.Records("orders")), 30)
		expect(t, "progress", must(plan.Run(t.Context(), nil)), deadletter.Progress{Total: 30, Sent: 30, Pending: 30})
		synctest.Wait()
		expect(t, "calls of the other group", len(audit.received(false)), 60)
		expect(t, "states", s.index.Counts(), deadletter.Counts{Redriven: 30})
	})
}

func TestLettersThatCannotGoStayOpen(t *testing.T) {
	withLetters(t, 2, nil, func(t *testing.T, s scene) {
		s.billing.fixed.Store(true)
		s.broker.Publish(hearken.Outgoing{Topic: "orders-dlt"}, springLetter("legacy", "boom"))
		x := load(t, s.broker)

		denied := errors.New("denied")
		s.broker.FailPublish("billing.orders.redrive", denied)
		got, err := redrive(t, x, all, patiently)
		expect(t, "failed to send", errors.Is(err, denied) && got.Sent == 0, true)

		s.broker.FailPublish("billing.orders.redrive", nil)
		_, err = redrive(t, x, all, patiently)
		expect(t, "blocked", errors.Is(err, deadletter.ErrBlocked), true)
		expect(t, "states", x.Counts(), deadletter.Counts{Open: 2, Succeeded: 2})
	})
}

func TestDismissedLettersGoOnlyIfAskedFor(t *testing.T) {
	withLetters(t, 3, nil, func(t *testing.T, s scene) {
		s.billing.fixed.Store(true)
		first := deadletter.Filter{Key: "order-0"}
		expect(t, "dismissed", must(s.index.Dismiss(t.Context(), first)), 1)
		expect(t, "dismissed again", must(s.index.Dismiss(t.Context(), first)), 0)
		must(redrive(t, s.index, all, patiently))
		expect(t, "states", load(t, s.broker).Counts(), deadletter.Counts{Dismissed: 1, Succeeded: 2})

		must(redrive(t, s.index, deadletter.Filter{States: []deadletter.State{deadletter.StateDismissed}}, patiently))
		expect(t, "states", load(t, s.broker).Counts(), deadletter.Counts{Succeeded: 3})
		expect(t, "story", storyOf(t, s.index, deadletter.ID{}), "0:0 died, 0:0 dismissed, 0:0 redriven, 0:0 succeeded")
	})
}
