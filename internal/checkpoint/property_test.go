package checkpoint

import (
	"flag"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hearken-go/hearken/driver"
)

// TestMain makes the properties repeatable. A -rapid.seed flag still wins.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var (
	// Gaps cluster where a varint grows by a digit.
	gaps = rapid.OneOf(rapid.Int64Range(0, 2), rapid.Int64Range(29, 34), rapid.Int64Range(1021, 1026), rapid.Int64Range(0, 1<<50))

	counts = rapid.OneOf(rapid.IntRange(0, 5), rapid.IntRange(0, maxCount))

	// Most limits are small, so that short lists overflow them.
	limits = rapid.OneOf(rapid.IntRange(-1, maxFrame), rapid.IntRange(maxFrame, maxFrame+100), rapid.Just(DefaultLimit))

	markers = rapid.Custom(func(t *rapid.T) driver.Marker {
		m := driver.Marker{
			Caution:   rapid.SampledFrom([]driver.Caution{driver.Trust, driver.Watch, driver.Isolate}).Draw(t, "caution"),
			Runs:      counts.Draw(t, "runs"),
			Convicted: rapid.Bool().Draw(t, "convicted"),
		}
		if m.Runs > 0 {
			m.Suspect = rapid.Int64Min(0).Draw(t, "suspect")
		}
		return m
	})

	progresses = rapid.Custom(func(t *rapid.T) driver.Progress {
		p := driver.At(rapid.Int64Range(0, math.MaxInt64/2).Draw(t, "offset"))
		p.Marker = markers.Draw(t, "marker")
		grow(t, &p)
		return p
	})
)

// grow adds pending records from the horizon on.
func grow(t *rapid.T, p *driver.Progress) {
	for range rapid.IntRange(0, 80).Draw(t, "records") {
		p.Pending = append(p.Pending, driver.Pending{Offset: p.Horizon, Attempts: counts.Draw(t, "attempts")})
		p.Horizon += 1 + gaps.Draw(t, "gap")
	}
}

func roundTrip(t *rapid.T, p driver.Progress, limit int) driver.Progress {
	metadata := Encode(p, topicID, 1<<30, limit)
	if len(metadata) > max(limit, 0) || strings.ContainsFunc(metadata, func(r rune) bool { return r <= ' ' || r > '~' }) {
		t.Fatalf("%q is not printable ASCII within %d bytes", metadata, limit)
	}
	stored, _, err := Decode(metadata, p.Offset, topicID)
	if err != nil || !wellFormed(stored) {
		t.Fatalf("Decode(%q) = %+v, %v", metadata, stored, err)
	}
	return stored
}

func TestWhatFitsComesBackWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := progresses.Draw(t, "progress")
		if got := roundTrip(t, p, DefaultLimit); !reflect.DeepEqual(got, p) {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestWhatDoesNotFitClaimsLess(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, limit := progresses.Draw(t, "progress"), limits.Draw(t, "limit")
		got := roundTrip(t, p, limit)

		horizon := p.Horizon
		if len(got.Pending) < len(p.Pending) {
			horizon = p.Pending[len(got.Pending)].Offset
		}
		if got.Horizon != horizon || Covers(p, limit) != horizon {
			t.Fatalf("Horizon = %d and Covers = %d, want %d", got.Horizon, Covers(p, limit), horizon)
		}
		if limit >= maxFrame && got.Marker != p.Marker {
			t.Fatalf("Marker = %+v", got.Marker)
		}

		dropping := false // once one count is dropped, so are all later ones
		for i, pending := range got.Pending {
			want := p.Pending[i]
			if dropping = dropping || pending.Attempts < want.Attempts; dropping {
				want.Attempts = 0
			}
			if pending != want {
				t.Fatalf("Pending[%d] = %+v, want %+v", i, pending, want)
			}
		}
	})
}

func TestCoverageNeverShrinks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, limit := progresses.Draw(t, "progress"), limits.Draw(t, "limit")
		covered := roundTrip(t, p, limit).Horizon

		later := driver.Progress{Offset: p.Horizon, Horizon: p.Horizon, Marker: markers.Draw(t, "later marker")}
		later.Pending = slices.DeleteFunc(slices.Clone(p.Pending), func(driver.Pending) bool {
			return rapid.IntRange(0, 9).Draw(t, "finishes at 9") == 9
		})
		for i := range later.Pending {
			later.Pending[i].Attempts = counts.Draw(t, "later attempts")
		}
		grow(t, &later)
		if len(later.Pending) > 0 {
			later.Offset = later.Pending[0].Offset
		}

		if got := roundTrip(t, later, limit).Horizon; got < covered {
			t.Fatalf("the horizon fell from %d to %d", covered, got)
		}
	})
}

func TestAChangedByteIsNeverBelieved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := progresses.Draw(t, "progress")
		p.Marker.Caution = driver.Watch
		text := []byte(Encode(p, topicID, 1<<30, DefaultLimit))
		text[rapid.IntRange(0, len(text)-1).Draw(t, "at")] ^= rapid.ByteMin(1).Draw(t, "flip")
		if got, _, _ := Decode(string(text), p.Offset, topicID); !reflect.DeepEqual(got, driver.At(p.Offset)) {
			t.Fatalf("Decode(%q) = %+v", text, got)
		}
	})
}
