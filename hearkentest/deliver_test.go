package hearkentest_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func TestDeliverFollowsARecordThroughDelaysLongerThanPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := billing(func(_ context.Context, m message) error {
			if m.Attempt < 3 {
				return errBoom
			}
			m.Send(hearken.Outgoing{Topic: "invoices"})
			return nil
		})
		l.Policy = hearken.Policy{Attempts: 1, Later: []time.Duration{time.Hour, time.Hour}}
		l.Policy.Decide = func(_ context.Context, f hearken.Failure) hearken.Action {
			f.Send(hearken.Outgoing{Topic: "warnings"})
			return hearken.Action{}
		}
		b := &hearkentest.Broker{Patience: time.Minute}

		got := b.Start(t, l).Deliver(orders("a")...)[0]
		if got.Outcome != hearken.Succeeded || len(got.Errs) != 2 || len(got.Sent) != 3 || got.Destination != "" {
			t.Errorf("got %+v", got)
		}
		if committed := b.Committed("billing", "billing.orders.retry.3600000", 0); committed != 2 {
			t.Errorf("the retry topic is committed up to %d, want 2", committed)
		}
	})
}
