package wire

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hearken-go/hearken/driver"
)

// A Pattern picks the topics that a listener reads beside those that it names.
type Pattern struct {
	sub    driver.Subscription
	spring *SpringNames
	whole  *regexp.Regexp
	own    *regexp.Regexp // the listener's retry topics with Hearken's names
}

// anyRedrive matches another group's redrive topic too, which must reach that group alone.
var anyRedrive = regexp.MustCompile(`^.+\..+\.redrive$`)

// NewPattern returns the subscription's pattern, or nil if it has none. spring is nil for
// Hearken's own names.
func NewPattern(sub driver.Subscription, spring *SpringNames) *Pattern {
	if sub.Pattern == nil {
		return nil
	}
	whole := *sub.Pattern // Longest would change the user's
	whole.Longest()
	stem := regexp.QuoteMeta(strings.Map(legalInTopic, sub.Group))
	return &Pattern{sub: sub, spring: spring, whole: &whole, own: regexp.MustCompile(`^` + stem + `\..+\.retry\..+$`)}
}

// Adds reports whether the pattern makes the topic a source. A nil pattern adds none.
func (p *Pattern) Adds(topic string) bool {
	const kafkasOwn = "__"
	return p != nil && p.matches(topic) && !strings.HasPrefix(topic, kafkasOwn) && !slices.Contains(p.sub.Topics, topic) && !p.holdsFailures(topic)
}

func (p *Pattern) matches(topic string) bool {
	return topic != "" && p.whole.FindString(topic) == topic
}

// holdsFailures reports whether the listener writes to the topic, or did under earlier
// settings. It goes by names alone, so that every member agrees whatever else it sees.
func (p *Pattern) holdsFailures(topic string) bool {
	if topic == p.sub.DeadLetter || p.own.MatchString(topic) || anyRedrive.MatchString(topic) {
		return true
	}
	if dlt, isLedger := strings.CutSuffix(topic, LedgerTopic("")); isLedger && p.holdsFailures(dlt) {
		return true
	}
	for end := 1; end < len(topic); end++ {
		if source := topic[:end]; p.derives(topic, source) && (p.matches(source) || slices.Contains(p.sub.Topics, source)) {
			return true
		}
	}
	return false
}

// derives reports whether the topic is named as a dead-letter or retry topic of the source.
func (p *Pattern) derives(topic, source string) bool {
	return slices.ContainsFunc([]*SpringNames{nil, p.spring}, func(names *SpringNames) bool {
		chain := Chain{Group: p.sub.Group, Topic: source, Spring: names} // with no delays, every retry topic is a stray
		_, isRetry := chain.Stray(topic)
		return isRetry || topic == chain.DeadLetterTopic()
	})
}
