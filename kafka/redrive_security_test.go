package kafka_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/internal/wire"
	"github.com/hearken-go/hearken/kafka"
)

const (
	mayRead     = kmsg.ACLOperationRead
	mayWrite    = kmsg.ACLOperationWrite
	mayDescribe = kmsg.ACLOperationDescribe
)

func onTopic(name string, op kmsg.ACLOperation) kafkatest.ACL {
	return kafkatest.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: name, Operation: op}
}

// brokerWith is that of a new user, who has only these ACLs.
func brokerWith(t *testing.T, c *kafkatest.Locked, acls ...kafkatest.ACL) *kafka.Broker {
	t.Helper()
	return brokerOf(c.Cluster, c.Trust, kafkatest.Login(c.User(t, password, acls...), password))
}

func TestTriageWithFewACLs(t *testing.T) {
	t.Parallel()
	c := kafkatest.LockedFake(t)
	group, topic := withLetters(t, c.Cluster, 3)
	dlt, redrive := topic+"-dlt", wire.RedriveTopic(group, topic)
	ledger := wire.LedgerTopic(dlt)
	c.Create(t, redrive, 1)
	c.Create(t, ledger, 1)
	look := onTopic(dlt, mayRead)

	openDesk(t, brokerWith(t, c, look, onTopic(redrive, mayWrite)), dlt).wantBlocked(redrive + `" is denied: grant READ on it`)
	openDesk(t, brokerWith(t, c, look, onTopic(redrive, mayRead), onTopic(redrive, mayWrite)), dlt).wantBlocked(ledger + `" is denied: grant READ on it`)
	sender := brokerWith(t, c, look, onTopic(redrive, mayRead), onTopic(redrive, mayWrite), onTopic(ledger, mayRead))
	openDesk(t, sender, dlt).redrive(deadletter.RedriveOptions{Limit: 1}, 1)

	noTransactions := brokerWith(t, c, look, onTopic(redrive, mayRead), onTopic(topic, mayWrite), onTopic(ledger, mayRead), onTopic(ledger, mayWrite))
	openDesk(t, noTransactions, dlt).redrive(deadletter.RedriveOptions{Limit: 1, ToSource: true}, 1)
	if got := len(c.ReadAll(t, topic)); got != 1 {
		t.Errorf("the source has %d records, want 1", got)
	}

	reader := brokerWith(t, c, look, onTopic(redrive, mayRead), onTopic(ledger, mayRead))
	openDesk(t, reader, dlt).await(deadletter.Counts{Open: 1, Redriven: 2})

	onlooker := brokerWith(t, c, look)
	d := openDesk(t, onlooker, dlt)
	d.await(deadletter.Counts{Open: 3})
	d.wantBlocked(redrive+`" is denied: grant READ and WRITE`, "Spring group")
	_, err := d.Dismiss(t.Context(), deadletter.Filter{})
	wantError(t, err, ledger+`" is denied`)
	errs := openArchive(t, onlooker).Redrive(t.Context(), dlt, []driver.Letter{{Route: driver.Route{Group: group, Topic: topic}}}, false)
	if err := errors.Join(errs...); !errors.Is(err, driver.ErrRefused) {
		t.Errorf("Redrive returned %v, want a refusal", err)
	}
}

func TestADeniedRedriveTopicDoesNotEndRun(t *testing.T) {
	t.Parallel()
	c := kafkatest.LockedFake(t)
	group, topic := withLetters(t, c.Cluster, 1)
	dlt, redrive := topic+"-dlt", wire.RedriveTopic(group, topic)
	c.Create(t, redrive, 1)
	d := openDesk(t, brokerWith(t, c, onTopic(dlt, mayRead), onTopic(redrive, mayRead), onTopic(redrive, mayWrite), onTopic(wire.LedgerTopic(dlt), mayRead)), dlt)
	d.redrive(deadletter.RedriveOptions{}, 1)
	listen := func(acls ...kafkatest.ACL) *member {
		inGroup := kafkatest.ACL{Resource: kmsg.ACLResourceTypeGroup, Name: group, Operation: mayRead}
		return newMember(t, group, topic, succeed).start(brokerWith(t, c, append(acls, inGroup, onTopic(topic, mayRead), onTopic(dlt, mayWrite))...))
	}

	m := listen(onTopic(redrive, mayDescribe))
	kafkatest.Eventually(t, "a word of the waiting records", func() bool {
		risks := m.eventsOf(hearken.EventRiskySetting)
		return len(risks) > 0 && risks[len(risks)-1].Topic == redrive
	})
	m.finish()

	m = listen(onTopic(redrive, mayRead), onTopic(redrive, mayWrite))
	c.AwaitCommitted(t, group, redrive, 0, 2)
	_, err := c.Admin.DeleteACLs(t.Context(), kadm.NewACLs().Topics(redrive).ResourcePatternType(kadm.ACLPatternLiteral).Allow().AllowHosts().Operations(kadm.OpAny))
	must(t, err)
	if lost := m.awaitEvent(hearken.EventLost); lost.Topic != redrive {
		t.Errorf("lost %s, want the redrive topic", lost.Topic)
	}
	c.Fill(t, topic, 0, 1)
	c.AwaitCommitted(t, group, topic, 0, 1)
	m.finish()
}
