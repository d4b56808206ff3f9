package kafka_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

// withoutTopicIDs poses as a cluster whose requests could carry ids, but whose topics have none.
func withoutTopicIDs(versions *kversion.Versions) *kversion.Versions {
	versions.SetMaxKeyVersion(kmsg.Metadata.Int16(), 9)
	return versions
}

func TestOlderBrokers(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string]*kversion.Versions{
		"2.5":                   kversion.V2_5_0(),
		"2.8":                   kversion.V2_8_0(),
		"3.9":                   kversion.V3_9_0(),
		"3.9 without topic ids": withoutTopicIDs(kversion.V3_9_0()),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := kafkatest.Fake(t, kfake.MaxVersions(versions))
			r := newRelay(t, c, 3)
			r.member(nil).start(brokerOf(c))
			r.want(3)
			deadLetterFixed(t, c)
		})
	}
}

// deadLetterFixed sends the requests that the client does not build itself, outside transactions.
func deadLetterFixed(t *testing.T, c *cluster) {
	t.Helper()
	topic, group := c.Topic(t, 1), newGroup()
	must(t, newPublisher(t, brokerOf(c)).Publish(t.Context(), hearken.Outgoing{Topic: topic, Body: []byte("bad")}))
	m := newMember(t, group, topic, poison)
	m.Topics, m.Partitions = nil, []hearken.Partition{{Topic: topic}}
	m.start(brokerOf(c))
	c.AwaitCommitted(t, group, topic, 0, 1)
	wantScan(t, openArchive(t, brokerOf(c)), topic+"-dlt", nil, "bad")
}

func TestABrokerThatCannotFenceGetsAllButExactlyOnce(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t, kfake.MaxVersions(kversion.V2_4_0()))
	deadLetterFixed(t, c)
	r := newRelay(t, c, 3)
	wantError(t, r.member(nil).start(brokerOf(c)).wait(), "ExactlyOnce needs Kafka 2.5")
	wantKeys(t, c, r.out, nil)
}

func TestExactlyOnceKeepsToTheClustersTransactionVersion(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	_, err := c.Admin.UpdateFeatures(t.Context(), false, kadm.FeatureUpdate{Feature: "transaction.version", UpgradeType: 2})
	must(t, err)
	tooNew := c.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.EndTxn, kmsg.TxnOffsetCommit}, Err: kerr.UnsupportedVersion, Count: -1,
		When: func(req kmsg.Request) bool { return req.GetVersion() > 4 },
	})
	r := newRelay(t, c, 3)
	noOutputs := newMember(t, newGroup(), r.in, succeed)
	noOutputs.ExactlyOnce = true
	noOutputs.start(brokerOf(c))
	r.member(nil).start(brokerOf(c))
	r.want(3)
	c.AwaitCommitted(t, noOutputs.Name, r.in, 0, 3)
	if n := tooNew.Hits(); n > 0 {
		t.Errorf("%d requests were of a protocol that is turned off", n)
	}
}

func TestATopicThatGainsAnIDIsNotTakenForDeleted(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t, kfake.MaxVersions(kversion.V3_9_0()))
	topic, group := c.Topic(t, 1), newGroup()
	old, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), c.Client(t))
	must(t, err)
	old.Topics[0].TopicID = [16]byte{}
	upgraded := make(chan struct{})
	c.Fake.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		select {
		case <-upgraded:
			return nil, nil, false
		default:
			return old, nil, true
		}
	})
	m := newMember(t, group, topic, succeed)
	m.Policy.DeadLetter = hearken.NoDeadLetter
	m.start(brokerOf(c)).awaitOwning(1)

	close(upgraded)
	// The listener asks after its group only once it has found its topics sound.
	checks := c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, TopLevel: true, Observe: true, Count: -1})
	kafkatest.Eventually(t, "a check of the topics", func() bool {
		select {
		case <-m.done:
			return true
		default:
			return checks.Hits() > 0
		}
	})
	m.finish()
}
