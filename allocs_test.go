//go:build !race

package hearken_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

// scale divides the size of the largest tests.
const scale = 1

// It runs in virtual time, because records that wait for seconds are copied.
func TestAllocsOfASuccessAreNone(t *testing.T) {
	const n = 200_000
	for name, order := range orders {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				b.Partitions = 4
				b.Publish(numbered(n)...)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var handled atomic.Int64
				l := listen(hearken.Each(hearken.Bytes, func(context.Context, hearken.Message[[]byte]) error {
					if handled.Add(1) == n {
						cancel()
					}
					return nil
				}))
				l.Order = order

				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				equal(t, "Run", l.Run(ctx, b), nil)
				runtime.ReadMemStats(&after)
				if each := float64(after.Mallocs-before.Mallocs) / n; each > 0.05 {
					t.Errorf("%.2f allocations for each record", each)
				}
			})
		})
	}
}
