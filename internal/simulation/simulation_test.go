package simulation

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hearken-go/hearken"
)

const defaultSeeds = 200

var (
	seeds = flag.Uint64("seeds", defaultSeeds, "how many seeds to simulate")
	first = flag.Uint64("first", 1, "the first seed")
)

func TestSeeds(t *testing.T) {
	if !slices.Contains(strings.Split(buildSetting("-tags"), ","), "synctests") {
		rebuildWithTag(t)
		return
	}
	debug.SetGCPercent(800) // the live heap is tiny, and each seed makes megabytes of garbage
	var mu sync.Mutex
	tally := map[string]int{}
	t.Cleanup(func() { review(t, tally) })
	t.Run("an overtaken commit", func(t *testing.T) {
		if h := simulate(t, overtakenCommit()); len(h.violations()) > 0 {
			t.Errorf("%v\n%s", h.violations(), h.story(noRecord))
		}
	})
	for seed := *first; seed < *first+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			h := simulate(t, draw(seed))
			if violations := h.violations(); len(violations) > 0 {
				t.Errorf("%v (of %d violations)\ngo test -tags synctests ./internal/simulation -run TestSeeds -first %d -seeds 1 -count 20\n%v%s",
					violations[0], len(violations), seed, h.scenario, h.story(violations[0].id))
			}
			mu.Lock()
			defer mu.Unlock()
			for what, n := range h.tally {
				tally[what] += n
			}
		})
	}
}

// overtakenCommit is too rare to leave to the dice: a partition's last commit lands before an earlier one.
func overtakenCommit() *scenario {
	return &scenario{
		settings: settings{
			shape: each, protocol: serverSide, partitions: 2, members: 1, attempts: 1,
			grace: 1000 * ms, commit: hearken.Commit{Every: 20 * ms},
		},
		inputs: []input{{at: 500 * ms, fate: sound}, {at: 1500 * ms, fate: sound}, {at: 4000 * ms, partition: 1, fate: sound}},
		faults: []fault{{kind: commitDelayed, at: 400 * ms, lasts: 2500 * ms}, {kind: dropped, at: 700 * ms}},
	}
}

// review prints what took effect, and fails a simulation that has grown too tame.
func review(t *testing.T, tally map[string]int) {
	for _, what := range slices.Sorted(maps.Keys(tally)) {
		fmt.Printf("%8d  %s\n", tally[what], what)
	}
	if *seeds < defaultSeeds {
		return
	}
	wanted := slices.Concat(
		labelled("fault", faultKinds...),
		labelled("handler", "panic", "hang", "deaf", "ack after Timeout"),
		labelled("outcome", hearken.Succeeded, hearken.DeadLettered, hearken.Delayed, hearken.Recovered, hearken.Skipped),
		labelled("event", hearken.EventRevoked, hearken.EventLost, hearken.EventAborted, hearken.EventCommitFailed,
			hearken.EventWriteFailed, hearken.EventBrokerDown, hearken.EventBreakerOpened, hearken.EventRecordsLost),
	)
	for _, what := range wanted {
		if tally[what] == 0 {
			t.Errorf("no seed had %q", what)
		}
	}
}

func labelled[T ~string](label string, kinds ...T) (all []string) {
	for _, kind := range kinds {
		all = append(all, label+": "+string(kind))
	}
	return all
}

func buildSetting(key string) string {
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// rebuildWithTag runs the seeds in a build where franz-go's locks are channels. It holds
// some over I/O, and virtual time stands still while a goroutine waits for a sync.Mutex.
func rebuildWithTag(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "go", "test", "-tags=synctests", "-count=1", "-run=^TestSeeds$",
		fmt.Sprint("-race=", buildSetting("-race") == "true"), fmt.Sprint("-timeout=", flag.Lookup("test.timeout").Value),
		fmt.Sprint("-first=", *first), fmt.Sprint("-seeds=", *seeds))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v: %v", cmd, err)
	}
}
