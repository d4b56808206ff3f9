package pause_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hearken-go/hearken/internal/pause"
)

func TestForEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		began := time.Now()
		first, second := pause.For(ctx, 2*time.Second), pause.For(ctx, time.Hour)
		if took := time.Since(began); !first || second || took != 3*time.Second {
			t.Errorf("got %t and %t after %v, want true and false after 3s", first, second, took)
		}
	})
}

func TestDoublingStaysWithinItsLimit(t *testing.T) {
	for doublings, want := range map[int]time.Duration{-1: time.Second, 0: time.Second, 3: 8 * time.Second, 1000: time.Minute} {
		if got := pause.Doubling(time.Second, doublings, time.Minute); got > want || got <= want*3/4 {
			t.Errorf("after %d doublings: got %v, want a little under %v", doublings, got, want)
		}
	}
}
