package kafka_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/internal/wire"
	"github.com/hearken-go/hearken/kafka"
)

// A desk is where one topic's dead letters are triaged.
type desk struct {
	*deadletter.Index
	t *testing.T
}

func openDesk(t *testing.T, broker *kafka.Broker, dlt string) desk {
	t.Helper()
	client, err := deadletter.Open(t.Context(), broker)
	must(t, err)
	t.Cleanup(func() { client.Close() })
	index, err := client.Load(t.Context(), dlt)
	must(t, err)
	return desk{index, t}
}

func (d desk) plan(opts deadletter.RedriveOptions) *deadletter.Plan {
	d.t.Helper()
	plan, err := d.PlanRedrive(d.t.Context(), deadletter.Filter{}, opts)
	must(d.t, err)
	return plan
}

// redrive sends the open letters back, and checks how many those are.
func (d desk) redrive(opts deadletter.RedriveOptions, want int) {
	d.t.Helper()
	progress, err := d.plan(opts).Run(d.t.Context(), nil)
	if err != nil || progress.Sent != want {
		d.t.Fatalf("sent %d letters, want %d: %v", progress.Sent, want, err)
	}
}

func (d desk) await(want deadletter.Counts) {
	d.t.Helper()
	kafkatest.Eventually(d.t, fmt.Sprintf("the states %+v", want), func() bool {
		must(d.t, d.Refresh(d.t.Context()))
		return d.Counts() == want
	})
}

// withLetters returns a group and a topic, whose dead-letter topic has n letters of that group.
func withLetters(t *testing.T, c *cluster, n int) (group, topic string) {
	t.Helper()
	group, topic = newGroup(), c.Topic(t, 2)
	c.DeleteLater(t, wire.RedriveTopic(group, topic), wire.LedgerTopic(topic+"-dlt"))
	c.Create(t, topic+"-dlt", 2)
	var letters []*kgo.Record
	for i := range n {
		failed := &kgo.Record{Topic: topic, Partition: 1, Offset: int64(i), Key: fmt.Append(nil, i), Value: []byte("body")}
		letters = append(letters, kafka.DeadLetter(failed, group, errBad))
	}
	c.Produce(t, letters...)
	return group, topic
}

func awaitTopic(t *testing.T, c *cluster, topic string, partitions int) {
	t.Helper()
	kafkatest.Eventually(t, "the topic "+topic, func() bool {
		ends, _ := c.Admin.ListEndOffsets(t.Context(), topic)
		return ends.Error() == nil && len(ends[topic]) == partitions
	})
}

// wantEachKeyOnce checks that the records are those of withLetters, in order.
func wantEachKeyOnce(t *testing.T, records []*kgo.Record, n int) {
	t.Helper()
	if !slices.EqualFunc(records, span(0, int64(n)), func(r *kgo.Record, i int64) bool { return string(r.Key) == fmt.Sprint(i) }) {
		t.Errorf("%d records were sent, want each of %d once and in order", len(records), n)
	}
}

// wantBlocked checks that no letter can be redriven, and why.
func (d desk) wantBlocked(parts ...string) {
	d.t.Helper()
	plan := d.plan(deadletter.RedriveOptions{})
	if plan.Letters != 0 || plan.Blocked == 0 {
		d.t.Fatalf("the plan is %+v, want all of it blocked", plan)
	}
	wantError(d.t, errors.New(plan.Routes[0].Problem), parts...)
}
