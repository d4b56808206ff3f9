package kafka_test

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

// listen opens a port that accepts connections and never answers.
func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func TestWrongSettingsAreNamedTogether(t *testing.T) {
	t.Parallel()
	broker := &kafka.Broker{Topics: []kafka.Topic{{Name: "a b"}, {Name: "a", Partitions: -1, Replication: 1 << 20}, {Name: "a"}}}
	err := refusal(t, newMember(t, "g", "no/such", succeed), broker)
	wantError(t, err, "no address in Broker.Seeds", `"a b" is not a topic name`, "Partitions", "Replication", "declared twice", `"no/such" is not a topic name`)
}

func TestWrongSettings(t *testing.T) {
	t.Parallel()
	seeds := []string{listen(t).Addr().String()}
	tests := map[string]struct {
		broker *kafka.Broker
		change func(*member)
		want   string
	}{
		"nil broker":       {want: "nil"},
		"nil option":       {broker: &kafka.Broker{Seeds: seeds, Options: []kgo.Opt{nil}}, want: "option 0 is nil"},
		"port is a word":   {broker: &kafka.Broker{Seeds: []string{"127.0.0.1:kafka"}}, want: "Broker.Seeds"},
		"password in seed": {broker: &kafka.Broker{Seeds: []string{"kafka://me:hunter2@" + seeds[0]}}, want: "kgo.SASL"},
		"long grace":       {&kafka.Broker{Seeds: seeds}, func(m *member) { m.Grace = 2 * time.Minute }, "kgo.RebalanceTimeout"},
		"short rebalance":  {broker: &kafka.Broker{Seeds: seeds, Options: []kgo.Opt{kgo.RebalanceTimeout(time.Second)}}, want: "Listener.Grace"},
		"long topic":       {&kafka.Broker{Seeds: seeds}, func(m *member) { m.Topics = []string{strings.Repeat("x", 249)} }, "Policy.DeadLetter"},
		"bad dead letter":  {&kafka.Broker{Seeds: seeds}, func(m *member) { m.Policy.DeadLetter = "a b" }, "Policy.DeadLetter"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			m := newMember(t, "g", "orders", succeed)
			if tt.change != nil {
				tt.change(m)
			}
			err := refusal(t, m, tt.broker)
			wantError(t, err, tt.want)
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error shows a password: %v", err)
			}
		})
	}
}

func TestOptionsThatBreakGuaranteesAreRefused(t *testing.T) {
	t.Parallel()
	seeds := []string{listen(t).Addr().String()}
	callback := func(context.Context, *kgo.Client, map[string][]int32) {}
	adjust := func(_ context.Context, o map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
		return o, nil
	}
	for want, opts := range map[string][]kgo.Opt{
		"kgo.ConsumerGroup":             {kgo.ConsumerGroup("mine")},
		"kgo.ConsumeTopics":             {kgo.ConsumeTopics("mine")},
		"kgo.ConsumeRegex":              {kgo.ConsumeRegex()},
		"direct-partition":              {kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{"mine": {0: kgo.NewOffset()}})},
		"ShareGroup":                    {kgo.ShareGroup("mine")},
		"kgo.GreedyAutoCommit":          {kgo.GreedyAutoCommit()},
		"kgo.AutoCommitMarks":           {kgo.AutoCommitMarks()},
		"kgo.OnPartitionsAssigned":      {kgo.OnPartitionsAssigned(callback)},
		"kgo.OnPartitionsRevoked":       {kgo.OnPartitionsRevoked(callback)},
		"kgo.OnPartitionsLost":          {kgo.OnPartitionsLost(callback)},
		"kgo.AdjustFetchOffsetsFn":      {kgo.AdjustFetchOffsetsFn(adjust)},
		"kgo.BlockRebalanceOnPoll":      {kgo.BlockRebalanceOnPoll()},
		"kgo.NoAck":                     {kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite()},
		"kgo.ManualFlushing":            {kgo.ManualFlushing()},
		"kgo.TransactionalID":           {kgo.TransactionalID("mine")},
		"kgo.DefaultProduceTopicAlways": {kgo.DefaultProduceTopic("mine"), kgo.DefaultProduceTopicAlways()},
		"kgo.ConsumeStartOffset":        {kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd().Relative(-5))},
	} {
		t.Run(want, func(t *testing.T) {
			wantError(t, refusal(t, newMember(t, "g", "orders", succeed), &kafka.Broker{Seeds: seeds, Options: opts}), "Broker.Options", want)
		})
	}
}

func TestUnreachableBroker(t *testing.T) {
	t.Parallel()
	l := listen(t)
	l.Close()
	broker := &kafka.Broker{Seeds: []string{l.Addr().String()}}
	wantError(t, refusal(t, newMember(t, "g", "orders", succeed), broker), l.Addr().String(), "refused", "Broker.Seeds")
	_, err := hearken.NewPublisher(t.Context(), broker)
	wantError(t, err, l.Addr().String(), "refused", "Broker.Seeds")
}

func TestSilentPort(t *testing.T) {
	t.Parallel()
	broker := &kafka.Broker{Seeds: []string{listen(t).Addr().String()}, Options: []kgo.Opt{kgo.DialTimeout(100 * time.Millisecond)}}
	wantError(t, refusal(t, newMember(t, "g", "orders", succeed), broker), "cannot connect", "Kafka port")
}

func TestSeedsAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		dead := listen(t)
		dead.Close()
		seed := c.Seeds[0]
		for _, typed := range []string{" " + seed + " ", "PLAINTEXT://" + seed + "/", dead.Addr().String() + ", " + seed + ","} {
			newPublisher(t, &kafka.Broker{Seeds: []string{typed}})
		}
	})
}

func TestMissingTopic(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic := kafkatest.Name("missing")
		m := newMember(t, newGroup(), topic, succeed)
		wantError(t, refusal(t, m, brokerOf(c)), topic, "does not exist", "Broker.Topics")
		if created := m.eventsOf(hearken.EventTopicCreated); len(created) > 0 {
			t.Errorf("a misspelt topic left %s behind", created[0].Topic)
		}
	})
}

func TestSessionTimeoutThatTheBrokerRefuses(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		m := newMember(t, newGroup(), c.Topic(t, 1), succeed)
		wantError(t, refusal(t, m, brokerOf(c, kgo.SessionTimeout(24*time.Hour))), "kgo.SessionTimeout")
	})
}

func TestTLSOnAPlainPort(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		broker := &kafka.Broker{Seeds: c.Seeds[:1], Options: []kgo.Opt{kgo.DialTLS(), kgo.DialTimeout(time.Second)}}
		wantError(t, refusal(t, newMember(t, "g", "orders", succeed), broker), "cannot connect", "speak", "TLS")
	})
}
