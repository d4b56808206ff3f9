package wire

import (
	"math"
	"regexp"
	"strings"
	"testing"
	"time"
)

func ms(delays ...int) (list []time.Duration) {
	for _, delay := range delays {
		list = append(list, time.Duration(delay)*time.Millisecond)
	}
	return list
}

// route lists the topic of each stage, less a prefix.
func route(c Chain, prefix string) string {
	var names []string
	for i := range c.Delays {
		names = append(names, strings.TrimPrefix(c.topicFor(i).Name, prefix))
	}
	return strings.Join(names, " ")
}

func TestSpringsTopicNames(t *testing.T) {
	strategies := [...]SpringNames{{}, {ByIndex: true}, {MultipleTopics: true}, {ByIndex: true, MultipleTopics: true}}
	for _, c := range []struct {
		delays []time.Duration
		want   [len(strategies)]string // less "t-"
	}{
		{ms(1000), [...]string{"retry", "retry", "retry-1000", "retry-0"}},
		{ms(1, 1), [...]string{"retry retry", "retry retry", "retry-0 retry-1", "retry-0 retry-1"}},
		{ms(1137, 2410), [...]string{"retry-1137 retry-2410", "retry-0 retry-1", "retry-1137 retry-2410", "retry-0 retry-1"}},
		{ms(30, 60, 100, 100), [...]string{
			"retry-30 retry-60 retry-100 retry-100", "retry-0 retry-1 retry-2 retry-2",
			"retry-30 retry-60 retry-100-0 retry-100-1", "retry-0 retry-1 retry-2 retry-3",
		}},
	} {
		for i, names := range strategies {
			if got := route(Chain{Topic: "t", Delays: c.delays, Spring: &names}, "t-"); got != c.want[i] {
				t.Errorf("%v with %+v: got %s, want %s", c.delays, names, got, c.want[i])
			}
		}
	}
}

func TestSpringsSuffixesKeepChainsApart(t *testing.T) {
	names := &SpringNames{ByIndex: true, MultipleTopics: true, RetrySuffix: "-listener1", DeadLetterSuffix: "-listener1-dlt"}
	c := Chain{Group: "g", Topic: "t", Delays: ms(5, 5, 5), Spring: names}
	equal(t, "route", route(c, "t")+" "+c.DeadLetterTopic(), "-listener1-0 -listener1-1 -listener1-2 t-listener1-dlt")
	equal(t, "group", c.Topics()[2].Group, "g-listener1-2")
	for name, want := range map[string]bool{
		"t-listener1": true, "t-listener1-3": true, "t-listener1-100-1": true,
		"t-listener1-0": false, "t-listener1-dlt": false, "t-listener12": false, "t-listener2-0": false, "t-retry": false, "t": false,
	} {
		_, got := c.Stray(name)
		equal(t, name+" is stray", got, want)
	}
}

func TestOwnTopicNames(t *testing.T) {
	c := Chain{Group: "billing", Topic: "orders", Delays: []time.Duration{time.Second, 1500 * time.Microsecond, time.Second, 72 * time.Hour}}
	equal(t, "route", route(c, "billing.orders."), "retry.1000 retry.2 retry.1000 retry.259200000")
	equal(t, "topics", len(c.Topics()), 3)

	stray, _ := c.Stray("billing.orders.retry.60000")
	equal(t, "a stray", stray, RetryTopic{Name: "billing.orders.retry.60000", Group: "billing", Delay: time.Minute})
	for _, name := range []string{"billing.orders.retry.1000", "billing.orders.retry.07", "billing.orders.retry.-1", "billing.orders.retry.", "audit.orders.retry.7", "7"} {
		if _, ok := c.Stray(name); ok {
			t.Errorf("%s is taken for a stray", name)
		}
	}
}

func TestAwkwardNamesGiveLegalAndDistinctTopics(t *testing.T) {
	equal(t, "an altered name", route(Chain{Group: "a b", Topic: "t", Delays: ms(1)}, ""), "a-b.t-1569d2425a17.retry.1")

	legal, long := regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`), strings.Repeat("x", 245)
	seen := map[string]bool{}
	for _, group := range []string{"a b", "a/b", "a-b", "счёт", "\xff", long, long + "y"} {
		for _, topic := range []string{"t", long, long + "y"} {
			name := Chain{Group: group, Topic: topic, Delays: []time.Duration{math.MaxInt64}}.Topics()[0].Name
			if _, stray := (Chain{Group: group, Topic: topic}).Stray(name); !legal.MatchString(name) || seen[name] || !stray {
				t.Errorf("%q is illegal, taken, or not recognised later", name)
			}
			seen[name] = true
		}
	}
}

func TestDottedNamesShareNoRetryTopic(t *testing.T) {
	delays := []time.Duration{time.Second}
	one, other := Chain{Group: "a.b", Topic: "c", Delays: delays}, Chain{Group: "a", Topic: "b.c", Delays: delays}
	if name := one.Topics()[0].Name; name == other.Topics()[0].Name {
		t.Errorf("both groups retry through %q", name)
	}
}
