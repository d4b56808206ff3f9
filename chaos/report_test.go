package main

import (
	"strings"
	"testing"
)

func TestTheVerdictNamesWhatWasBroken(t *testing.T) {
	one := []int{7}
	for name, test := range map[string]struct {
		result result
		want   string // empty for a pass
	}{
		"a loss":                    {result{counts: counts{lost: one}}, "1 lost"},
		"a reordering":              {result{counts: counts{outOfOrder: one}}, "1 out of order"},
		"a wrong dead letter":       {result{counts: counts{wrongDead: one}}, "1 wrongly dead-lettered"},
		"a failed attempt's output": {result{counts: counts{unearned: one}}, "1 with an output"},
		"a duplicate after kills":   {result{counts: counts{duplicated: one}, phase: phase{kinds: kinds}}, ""},
		"a duplicate after deploys": {result{counts: counts{duplicated: one}, phase: phase{kinds: []kind{deploy}}}, "1 duplicated"},
		"a duplicate, exactly once": {result{counts: counts{duplicated: one}, target: target{exactlyOnce: true}}, "1 duplicated"},
		"a fault that met no call":  {result{complete: true, phase: phase{faults: 2}, struck: map[kind]int{cut: 1}}, "only 1 of 2"},
		"a peer's loss":             {result{counts: counts{lost: one}, target: target{peer: true}}, ""},
	} {
		err := test.result.verdict()
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}
