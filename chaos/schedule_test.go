package main

import (
	"maps"
	"slices"
	"testing"
)

func TestAScheduleFollowsItsSeedAndTheWeights(t *testing.T) {
	p := phase{kinds: kinds, records: 1_000_000, faults: 100}
	faults := schedule(1, p)
	if !slices.Equal(faults, schedule(1, p)) || slices.Equal(faults, schedule(2, p)) {
		t.Error("the seed does not decide the schedule")
	}
	got, fed := map[kind]int{}, 0
	for _, f := range faults {
		if f.end <= fed {
			t.Errorf("%+v has no records", f)
		}
		got[f.kind]++
		fed = f.end
	}
	if want := map[kind]int{kill: 35, freeze: 15, deploy: 15, cut: 30, restart: 5}; !maps.Equal(got, want) || fed != p.records {
		t.Errorf("got %v over %d records, want %v over %d", got, fed, want, p.records)
	}
}
