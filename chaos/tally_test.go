package main

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
	"time"
)

// In these journals the records 0 and 1024 share a key, and neither is doomed.
var testLoad = load{seed: 1, records: 10_000}

// tallyOf reads lines that are separated by semicolons.
func tallyOf(t *testing.T, lines string) *tally {
	t.Helper()
	tally := newTally(testLoad)
	if err := follow(strings.NewReader(strings.ReplaceAll(lines, ";", "\n") + "\n")).catchUp(tally.take); err != nil {
		t.Fatal(err)
	}
	return tally
}

func TestEachCountSeesItsFault(t *testing.T) {
	const (
		once  = "1 0 published 1; 1 1 began 0; 1 1 succeeded 0"
		twice = once + "; 1 2 began 0; 1 2 succeeded 0"
	)
	for name, test := range map[string]struct {
		journal     string
		written     written
		exactlyOnce bool
		want        counts
	}{
		"a success":           {journal: once},
		"a retry":             {journal: "1 0 published 1; 1 1 began 0; 1 1 failed 0; 1 1 began 0; 1 1 succeeded 0"},
		"never called":        {journal: "1 0 published 1", want: counts{lost: []int{0}}},
		"killed in its call":  {journal: "1 0 published 1; 1 1 began 0; 1 0 kill 1", want: counts{lost: []int{0}}},
		"given up, no letter": {journal: "1 0 published 1; 1 1 began 0; 1 1 gave-up 0", want: counts{lost: []int{0}}},
		"two successes":       {journal: twice, want: counts{duplicated: []int{0}, reruns: 1}},
		"a wrong dead letter": {
			journal: "1 0 published 1", written: written{deadLetters: []int{0}},
			want: counts{wrongDead: []int{0}, deadLetters: 1},
		},
		"overtaking a running call": {journal: "1 1 began 0; 1 1 began 1024", want: counts{outOfOrder: []int{1024}}},
		"overtaking a retry": {
			journal: "1 1 began 0; 1 1 failed 0; 1 2 began 1024; 1 2 failed 1024; 1 2 began 1024",
			want:    counts{outOfOrder: []int{1024}},
		},
		"overlapping a repeat in one worker": {
			journal: "1 1 began 0; 1 1 succeeded 0; 1 2 began 0; 1 2 began 1024",
			want:    counts{outOfOrder: []int{1024}},
		},
		"a late repeat is in order": {journal: "1 1 began 0; 1 1 succeeded 0; 1 1 began 1024; 1 2 began 0"},
		"a stall, but none for a repeat": {
			journal: "1000 0 published 1; 2000 1 began 0; 9000 2 began 0; 9500 2 succeeded 0; 99000 3 began 0",
			want:    counts{stall: 7 * time.Millisecond},
		},
		"exactly once, two calls": {journal: twice, written: written{outputs: []int{0}}, exactlyOnce: true, want: counts{reruns: 1}},
		"exactly once, no output": {journal: once, exactlyOnce: true, want: counts{lost: []int{0}}},
		"exactly once, two outputs": {
			journal: once, written: written{outputs: []int{0, 0}}, exactlyOnce: true,
			want: counts{duplicated: []int{0}},
		},
		"exactly once, the output of a failed attempt": {
			journal: "1 0 published 1; 1 1 began 0; 1 1 gave-up 0", written: written{outputs: []int{0}}, exactlyOnce: true,
			want: counts{unearned: []int{0}},
		},
		"exactly once, outputs swapped": {
			journal: once + "; 1 1 began 1024; 1 1 succeeded 1024", written: written{outputs: []int{1024, 0}}, exactlyOnce: true,
			want: counts{outOfOrder: []int{0}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := tallyOf(t, test.journal).count(test.written, test.exactlyOnce); !reflect.DeepEqual(got, test.want) {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestADoomedRecordNeedsOneDeadLetter(t *testing.T) {
	doomed := 0
	for !testLoad.job(doomed).doomed() {
		doomed++
	}
	tally := newTally(testLoad)
	tally.take(entry{event: published, number: doomed + 1})
	for number := range doomed {
		tally.take(entry{event: succeeded, number: number})
	}
	tally.take(entry{event: gaveUp, number: doomed})
	for letters, want := range []counts{
		{lost: []int{doomed}, dropped: 1},
		{deadLetters: 1},
		{deadLetters: 2, duplicated: []int{doomed}},
	} {
		if got := tally.count(written{deadLetters: []int{doomed, doomed}[:letters]}, false); !reflect.DeepEqual(got, want) {
			t.Errorf("with %d letters: got %+v, want %+v", letters, got, want)
		}
	}
}

func TestAFollowerWaitsForAWholeLine(t *testing.T) {
	var file bytes.Buffer
	var got []entry
	f := follow(&file)
	for _, text := range []string{"7 2 began 1", "23   \n"} {
		file.WriteString(text)
		if err := f.catchUp(func(e entry) { got = append(got, e) }); err != nil {
			t.Fatal(err)
		}
	}
	if want := []entry{{7, 2, began, 123}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
