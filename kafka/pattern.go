package kafka

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A pattern picks the topics that a listener reads beside those that it names.
type pattern struct {
	sub    driver.Subscription
	spring *SpringRetry
	whole  *regexp.Regexp
	own    *regexp.Regexp // the listener's retry topics with Hearken's names
}

var (
	notInTopicName = regexp.MustCompile(`[^a-zA-Z0-9._-]`)
	anyRedrive     = regexp.MustCompile(`^.+\..+\.redrive$`) // another group's must reach that group alone
)

func newPattern(sub driver.Subscription, spring *SpringRetry) *pattern {
	whole := *sub.Pattern // Longest would change the user's
	whole.Longest()
	stem := regexp.QuoteMeta(notInTopicName.ReplaceAllString(sub.Group, "-"))
	return &pattern{sub: sub, spring: spring, whole: &whole, own: regexp.MustCompile(`^` + stem + `\..+\.retry\..+$`)}
}

// among returns the topics that the pattern adds.
func (p *pattern) among(topics []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(topics)), func(topic string) bool {
		const kafkasOwn = "__"
		return !p.matches(topic) || strings.HasPrefix(topic, kafkasOwn) || slices.Contains(p.sub.Topics, topic) || p.holdsFailures(topic)
	})
}

func (p *pattern) matches(topic string) bool { return p.whole.FindString(topic) == topic }

// holdsFailures reports whether the listener writes to the topic, or did under earlier
// settings. It goes by names alone, so that every member agrees whatever else it sees.
func (p *pattern) holdsFailures(topic string) bool {
	if topic == p.sub.DeadLetter || p.own.MatchString(topic) || anyRedrive.MatchString(topic) {
		return true
	}
	if dlt, isLedger := strings.CutSuffix(topic, wire.LedgerTopic("")); isLedger && p.holdsFailures(dlt) {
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
func (p *pattern) derives(topic, source string) bool {
	noDelays := driver.Subscription{Group: p.sub.Group} // so that every retry topic is a stray
	return slices.ContainsFunc([]*SpringRetry{nil, p.spring}, func(scheme *SpringRetry) bool {
		chain := scheme.chain(noDelays, source)
		_, isRetry := chain.Stray(topic)
		return isRetry || topic == chain.DeadLetterTopic()
	})
}
