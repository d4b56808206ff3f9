package main

import "fmt"

// These stand in a target in place of a contender's name.
const (
	bestRival = "best rival" // whichever does best by the target's metric
	ideal     = "ideal"      // the rate of workers that lose no time between calls
)

// A target bounds the ratio of Hearken's median, or a variant's, to a peer's.
type target struct {
	metric *metric
	peer   string
	ratio  float64
}

func (t target) metBy(ratio float64) bool {
	if t.metric.higherIsBetter {
		return ratio >= t.ratio
	}
	return ratio <= t.ratio
}

func (t target) String() string {
	if t.metric.higherIsBetter {
		return fmt.Sprintf("at least %gx", t.ratio)
	}
	return fmt.Sprintf("at most %gx", t.ratio)
}

// reference returns the figure that the other is divided by, if the peer was run.
func (t target) reference(w workload, all results) (figure float64, ok bool) {
	if t.peer == ideal {
		return float64(w.workers) / w.sleep.Seconds(), true
	}
	for name, runs := range all {
		if name == t.peer || t.peer == bestRival && contenders[name].rival {
			if median := t.metric.over(runs).median; !ok || (median > figure) == t.metric.higherIsBetter {
				figure, ok = median, true
			}
		}
	}
	return figure, ok
}
