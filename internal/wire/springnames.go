package wire

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// SpringNames holds the settings of Spring's @RetryableTopic that name topics. The
// zero value has Spring's defaults.
type SpringNames struct {
	ByIndex        bool // SUFFIX_WITH_INDEX_VALUE, rather than the delay
	MultipleTopics bool // MULTIPLE_TOPICS: repeats of the last delay share no topic

	RetrySuffix, DeadLetterSuffix string // empty: "-retry" and "-dlt"
}

func (n *SpringNames) retrySuffix() string { return cmp.Or(n.RetrySuffix, "-retry") }

// suffixFor returns the suffix of the topic for delays[i].
func (n *SpringNames) suffixFor(delays []time.Duration, i int) string {
	count := func(among []time.Duration) (equal int) {
		for _, delay := range among {
			if millis(delay) == millis(delays[i]) {
				equal++
			}
		}
		return equal
	}
	for last := len(delays) - 1; !n.MultipleTopics && last > 0 && millis(delays[last]) == millis(delays[last-1]); last-- {
		delays, i = delays[:last], min(i, last-1)
	}

	switch repeats := count(delays); {
	case len(delays) == 1 && !n.MultipleTopics:
		return n.retrySuffix()
	case n.ByIndex || repeats > 1 && repeats == len(delays):
		return fmt.Sprintf("%s-%d", n.retrySuffix(), i)
	case repeats > 1:
		return fmt.Sprintf("%s-%d-%d", n.retrySuffix(), millis(delays[i]), count(delays[:i]))
	}
	return fmt.Sprintf("%s-%d", n.retrySuffix(), millis(delays[i]))
}

// isRetrySuffix reports whether suffixFor returns the suffix for any delays.
func (n *SpringNames) isRetrySuffix(suffix string) bool {
	rest, ok := strings.CutPrefix(suffix, n.retrySuffix())
	parts := strings.Split(rest, "-")
	if !ok || parts[0] != "" || len(parts) > 3 {
		return false
	}
	return !slices.ContainsFunc(parts[1:], func(part string) bool {
		_, isNumber := parseNumber(part)
		return !isNumber
	})
}
