package kafka_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/internal/wire"
)

// echoing returns a topic whose requests get their own body back.
func echoing(t *testing.T, c *cluster) string {
	topic := c.Topic(t, 1)
	c.DeleteLater(t, topic+"-replies")
	newMember(t, newGroup(), topic, func(_ context.Context, m message) error {
		m.Reply(hearken.Outgoing{Body: m.Body})
		return nil
	}).start(brokerOf(c)).awaitOwning(1)
	return topic
}

func wantEcho(t *testing.T, p *hearken.Publisher, topic, body string) {
	t.Helper()
	if reply, err := p.Request(t.Context(), hearken.Outgoing{Topic: topic, Body: []byte(body)}); err != nil || string(reply.Body) != body {
		t.Errorf("the reply to %q is %q, %v", body, reply.Body, err)
	}
}

// ask makes a request, and returns it as written and a channel for its outcome.
func ask(t *testing.T, c *cluster, p *hearken.Publisher) (*kgo.Record, <-chan error) {
	topic, outcome := c.Topic(t, 1), make(chan error, 1)
	c.DeleteLater(t, topic+"-replies")
	go func() {
		_, err := p.Request(t.Context(), hearken.Outgoing{Topic: topic})
		outcome <- err
	}()
	return awaitRecords(t, c, topic, 1)[0], outcome
}

func replyTo(request *kgo.Record, partition int32) *kgo.Record {
	others := func(h kgo.RecordHeader) bool { return h.Key != wire.CorrelationHeader }
	return &kgo.Record{Topic: request.Topic + "-replies", Partition: partition, Headers: slices.DeleteFunc(request.Headers, others)}
}

func TestRequestCreatesItsReplyTopicAndWaitsForNoFetch(t *testing.T) {
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		const fetchWait = 10 * time.Second
		topic := echoing(t, c)
		p := newPublisher(t, brokerOf(c, kgo.FetchMaxWait(fetchWait), kgo.FetchMinBytes(megabyte), kgo.DisableAutoCommit()))
		var took []time.Duration
		for i := range 21 {
			began := time.Now()
			wantEcho(t, p, topic, strconv.Itoa(i))
			took = append(took, time.Since(began))
		}
		slices.Sort(took)
		t.Logf("the median round trip took %v", took[10])
		if took[10] > fetchWait/2 {
			t.Error("replies wait out the fetch")
		}
		if got := configOf(t, c, topic+"-replies", "retention.ms"); got != "3600000" {
			t.Errorf("the reply topic has retention.ms=%s, want an hour", got)
		}
	})
}

func TestPublishersShareAReplyTopic(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, broker := echoing(t, c), brokerOf(c)
		broker.ReplyTopic, broker.NoCreate = c.Topic(t, 3), true
		publishers := []*hearken.Publisher{newPublisher(t, broker), newPublisher(t, broker)}
		var asking sync.WaitGroup
		for i := range 100 {
			asking.Go(func() { wantEcho(t, publishers[i%2], topic, strconv.Itoa(i)) })
		}
		asking.Wait()
	})
}

func TestFirstReplySurvivesASlowOffsetLookUp(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic := echoing(t, c)
	c.Fake.ControlKey(kmsg.ListOffsets.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		if asked := req.(*kmsg.ListOffsetsRequest).Topics; len(asked) > 0 && asked[0].Topic == topic+"-replies" {
			c.Fake.SleepControl(func() { time.Sleep(time.Second) })
		}
		return nil, nil, false
	})
	wantEcho(t, newPublisher(t, brokerOf(c)), topic, "first")
}

func TestReplyOnAPartitionAddedLater(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		const partitions = 20
		request, outcome := ask(t, c, newPublisher(t, brokerOf(c)))
		reply := replyTo(request, partitions-1)
		_, err := c.Admin.UpdatePartitions(t.Context(), partitions, reply.Topic)
		must(t, err)
		awaitPartitions(t, c, reply.Topic, partitions)
		must(t, c.Client(t).ProduceSync(t.Context(), reply).FirstErr())
		must(t, receive(t, outcome))
	})
}

func TestReplyOnATopicThatWasDeleted(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, p := echoing(t, c), newPublisher(t, brokerOf(c))
		wantEcho(t, p, topic, "before")
		_, err := c.Admin.DeleteTopic(t.Context(), topic+"-replies")
		must(t, err)
		wantEcho(t, p, topic, "after")
	})
}

func TestCloseEndsAPendingRequest(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		p := newPublisher(t, brokerOf(c))
		request, outcome := ask(t, c, p)
		must(t, p.Close())
		_, later := p.Request(t.Context(), hearken.Outgoing{Topic: request.Topic})
		for _, err := range []error{receive(t, outcome), later} {
			if !errors.Is(err, kgo.ErrClientClosed) {
				t.Errorf("got %v, want the error of a closed client", err)
			}
		}
	})
}

func TestRequestWithNowhereForItsReplyIsNotSent(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic := c.Topic(t, 1)
		for replyTopic, want := range map[string]string{"": topic + `-replies" does not exist`, topic: "its own reply"} {
			broker := brokerOf(c)
			broker.ReplyTopic, broker.NoCreate = replyTopic, true
			_, err := newPublisher(t, broker).Request(t.Context(), hearken.Outgoing{Topic: topic})
			wantError(t, err, want)
		}
		if sent := c.ReadAll(t, topic); len(sent) > 0 {
			t.Errorf("%d requests were sent", len(sent))
		}
	})
}
