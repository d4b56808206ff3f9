package kafka

import (
	"regexp"
	"strings"

	"github.com/hearken-go/hearken/driver"
)

// patternNeeds covers every topic that the pattern can match. It plans for two that differ as
// early as they can, and what their names share is then the prefix to grant.
func (s *settings) patternNeeds(sub driver.Subscription) []driver.Need {
	prefix, complete := literalPrefix(sub.Pattern)
	if complete {
		return s.needs(withTopics(sub, prefix))
	}
	// Neither is a legal name, so neither can be a declared topic's, or a dead letter's.
	needs, others := s.needs(withTopics(sub, prefix+"a?")), s.needs(withTopics(sub, prefix+"b?"))
	for i, need := range needs {
		role, _, _ := strings.Cut(need.Purpose, layoutMark)
		switch shared := commonPrefix(need.Name, others[i].Name); {
		case shared != need.Name:
			needs[i] = driver.Need{Kind: need.Kind, Name: shared, Prefix: true, Operations: need.Operations, Purpose: role + "s of the pattern"}
			if shared == "" {
				needs[i].Name, needs[i].Prefix = "*", false // Kafka has no empty prefix
			}
		case need.Purpose != others[i].Purpose:
			needs[i].Purpose = role + " of the pattern"
		}
	}
	return needs
}

// literalPrefix sees past a leading anchor, which adds nothing to a match of whole names.
func literalPrefix(pattern *regexp.Regexp) (prefix string, complete bool) {
	if bare, err := regexp.Compile(strings.TrimPrefix(pattern.String(), "^")); err == nil {
		pattern = bare
	}
	return pattern.LiteralPrefix()
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}
