package kafka_test

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

// searchOften has a listener look for new topics sooner than it would.
func searchOften() []kgo.Opt {
	return []kgo.Opt{kgo.MetadataMinAge(100 * time.Millisecond), kgo.MetadataMaxAge(500 * time.Millisecond)}
}

// matching is a member for the topics whose names hold the stem.
func matching(t *testing.T, group, stem string, h handle) *member {
	m := newMember(t, group, "", h)
	m.Topics, m.Pattern = nil, regexp.MustCompile(".*"+stem+".*")
	return m
}

// createFilled makes a topic of one partition with n records.
func createFilled(t *testing.T, c *cluster, topic string, n int) {
	c.DeleteLater(t, topic+"-dlt")
	c.Create(t, topic, 1)
	client := c.Client(t) // the cluster's own may remember a namesake
	for range n {
		must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).FirstErr())
	}
}

func TestPatternPicksUpTopicsWithTheirRetries(t *testing.T) {
	t.Parallel()
	for name, spring := range map[string]*kafka.SpringRetry{"own names": nil, "spring": {}} {
		eachAtOnce(t, name, func(t *testing.T, c *cluster) {
			group, stem, broker := newGroup(), kafkatest.Name("stem"), brokerOf(c, searchOften()...)
			broker.SpringRetry = spring
			m := matching(t, group, stem, failAlways)
			m.Start, m.Policy = hearken.Latest(), hearken.Policy{Attempts: 1, Later: []time.Duration{time.Millisecond}}
			m.start(broker).awaitEvent(hearken.EventStarted)

			for _, topic := range []string{stem + ".a", stem + ".b"} {
				c.DeleteLater(t, topic+"-retry", retryName(group, topic, time.Millisecond))
				createFilled(t, c, topic, 1)
				c.AwaitCommitted(t, group, topic, 0, 1)
				awaitRecords(t, c, topic+"-dlt", 1)
			}
			m.wantOffsets(0, []int64{0, 0, 0, 0})
			m.awaitOwning(4) // and none of a dead-letter topic
		})
	}
}

func TestPatternMatchesWholeNamesButNoneOfTheListenersOwn(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	for _, topic := range []string{
		"named", "named-dlt", "a", "ab", "abc", "xa", "__orders", "orders", "orders-dlt", "orders-retry-500", "orders-graveyard",
		"team-1.orders.redrive", "team-1.gone.orders.retry.5", "other.orders.redrive", "orders-dlt.ledger",
	} {
		c.Create(t, topic, 1)
	}
	m, broker := newMember(t, "team 1", "named", succeed), brokerOf(c)
	m.Pattern, m.Policy.DeadLetter = regexp.MustCompile("a|ab|named.*|.*orders.*"), "orders-graveyard"
	broker.SpringRetry = &kafka.SpringRetry{}
	m.start(broker).awaitEvent(hearken.EventStarted)
	var got []string
	for _, p := range m.Status().Partitions {
		got = append(got, p.Topic)
	}
	if want := []string{"a", "ab", "named", "orders"}; !slices.Equal(got, want) {
		t.Errorf("the listener reads %q, want %q", got, want)
	}
}

func TestPatternLetsADeletedTopicGoAndReadsItsNamesake(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) {
		group, topic := newGroup(), kafkatest.Name("stem")
		broker.Options = append(broker.Options, searchOften()...)
		createFilled(t, c, topic, 2)
		m := matching(t, group, topic, succeed).start(broker)
		c.AwaitCommitted(t, group, topic, 0, 2)

		_, err := c.Admin.DeleteTopic(t.Context(), topic)
		must(t, err)
		kafkatest.Eventually(t, "the topic to be let go", func() bool {
			return slices.ContainsFunc(m.eventsOf(hearken.EventRiskySetting), func(e hearken.Event) bool { return e.Topic == topic })
		})
		m.awaitOwning(0)
		createFilled(t, c, topic, 3)
		c.AwaitCommitted(t, group, topic, 0, 3)
		m.finish()
		m.wantOffsets(0, []int64{0, 1, 0, 1, 2})
	})
}

func TestMatchedTopicWaitsForItsDeadLetterTopic(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		group, topic, broker := newGroup(), kafkatest.Name("stem"), brokerOf(c, searchOften()...)
		broker.NoCreate = true
		m := matching(t, group, topic, succeed).start(broker)
		m.awaitEvent(hearken.EventStarted)
		createFilled(t, c, topic, 1)
		wantError(t, m.awaitEvent(hearken.EventRiskySetting).Err, topic+"-dlt", "NoCreate")
		m.wantOffsets(0, nil)
		c.Create(t, topic+"-dlt", 1)
		c.AwaitCommitted(t, group, topic, 0, 1)
	})
}

func TestMembersThatSeeDifferentTopicsSkipNothing(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		group, stem := newGroup(), kafkatest.Name("stem")
		start := func() *member {
			m := matching(t, group, stem, succeed)
			m.Start = hearken.Latest()
			return m.start(brokerOf(c))
		}
		createFilled(t, c, stem+".old", 5)
		a := start()
		c.AwaitCommitted(t, group, stem+".old", 0, 5)

		createFilled(t, c, stem+".new", 3)
		b := start() // it finds the topic at its start, before the other's next search
		c.AwaitCommitted(t, group, stem+".new", 0, 3)
		if got := append(a.offsets(0), b.offsets(0)...); !slices.Equal(got, span(0, 3)) {
			t.Errorf("handled offsets %v, want those of the new topic", got)
		}
	})
}
