package kafka_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

const password = "correct horse"

func login(password string) kgo.Opt {
	return kgo.SASL(scram.Auth{User: "app", Pass: password}.AsSha256Mechanism())
}

func allow(resource kmsg.ACLResourceType, name string, op kmsg.ACLOperation) kfake.ACL {
	return kfake.ACL{Resource: resource, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: op, Allow: true}
}

// All that the group "billing" needs to read "orders".
var (
	readGroup       = allow(kmsg.ACLResourceTypeGroup, "billing", kmsg.ACLOperationRead)
	readTopic       = allow(kmsg.ACLResourceTypeTopic, "orders", kmsg.ACLOperationRead)
	writeDeadLetter = allow(kmsg.ACLResourceTypeTopic, "orders-dlt", kmsg.ACLOperationWrite)

	describeGroup      = allow(kmsg.ACLResourceTypeGroup, "billing", kmsg.ACLOperationDescribe)
	describeTopic      = allow(kmsg.ACLResourceTypeTopic, "orders", kmsg.ACLOperationDescribe)
	describeDeadLetter = allow(kmsg.ACLResourceTypeTopic, "orders-dlt", kmsg.ACLOperationDescribe)
)

// lockedDown starts a cluster with TLS, SCRAM, one record in "orders" and a user
// "app" who has the ACLs. The option trusts its certificate.
func lockedDown(t *testing.T, acls ...kfake.ACL) (*cluster, kgo.Opt) {
	t.Helper()
	c := kafkatest.LockedFake(t, kfake.User("SCRAM-SHA-256", "app", password, acls...))
	c.Create(t, "orders", 1)
	c.Fill(t, "orders", 0, 1)
	return c.Cluster, c.Trust
}

func TestTLSAndSCRAMWithTheFewestACLs(t *testing.T) {
	t.Parallel()
	c, trust := lockedDown(t, readGroup, readTopic, writeDeadLetter)
	c.Create(t, "orders-dlt", 1)
	// Too large for a shared batch, so the second client must have the options too.
	c.Produce(t, &kgo.Record{Topic: "orders", Value: noise(1_040_000)})
	m := newMember(t, "billing", "orders", poison).start(brokerOf(c, trust, login(password)))

	c.AwaitCommitted(t, "billing", "orders", 0, 2)
	if got := len(c.ReadAll(t, "orders-dlt")); got != 2 {
		t.Errorf("%d dead letters, want 2", got)
	}
	if risk := m.awaitEvent(hearken.EventRiskySetting); !strings.Contains(risk.Message, "DESCRIBE_CONFIGS") {
		t.Errorf("reported %q, want the unchecked configs", risk.Message)
	}
}

func TestWrongTLSOrCredentials(t *testing.T) {
	t.Parallel()
	c, trust := lockedDown(t)
	for name, tt := range map[string]struct {
		opts []kgo.Opt
		want string
	}{
		"no TLS":          {[]kgo.Opt{login(password)}, "kgo.DialTLSConfig"},
		"unknown CA":      {[]kgo.Opt{kgo.DialTLSConfig(&tls.Config{RootCAs: x509.NewCertPool()}), login(password)}, "RootCAs"},
		"no credentials":  {[]kgo.Opt{trust}, "kgo.SASL"},
		"wrong password":  {[]kgo.Opt{trust, login("hunter2")}, "kgo.SASL"},
		"wrong mechanism": {[]kgo.Opt{trust, kgo.SASL(scram.Auth{User: "app", Pass: "hunter2"}.AsSha512Mechanism())}, "kgo.SASL"},
	} {
		t.Run(name, func(t *testing.T) {
			err := refusal(t, newMember(t, "billing", "orders", succeed), brokerOf(c, tt.opts...))
			wantError(t, err, "cannot connect", tt.want)
			if text := err.Error(); strings.Contains(text, password) || strings.Contains(text, "hunter2") {
				t.Errorf("the error shows a password: %v", err)
			}
		})
	}
}

func TestMissingACLIsNamed(t *testing.T) {
	t.Parallel()
	const (
		group      = `group "billing" is denied: grant READ`
		topic      = `topic "orders" is denied: grant READ`
		deadLetter = `dead-letter topic "orders-dlt" is denied: grant WRITE`
	)
	for name, tt := range map[string]struct {
		acls []kfake.ACL
		want []string
	}{
		"all":                      {nil, []string{group, topic, deadLetter}},
		"group only visible":       {[]kfake.ACL{describeGroup, readTopic, writeDeadLetter}, []string{group}},
		"topic only visible":       {[]kfake.ACL{readGroup, describeTopic, writeDeadLetter}, []string{topic}},
		"dead letter only visible": {[]kfake.ACL{readGroup, readTopic, describeDeadLetter}, []string{deadLetter}},
	} {
		t.Run(name, func(t *testing.T) {
			c, trust := lockedDown(t, tt.acls...)
			c.Create(t, "orders-dlt", 1)
			wantError(t, refusal(t, newMember(t, "billing", "orders", succeed), brokerOf(c, trust, login(password))), tt.want...)
		})
	}
}

func TestDeniedCreationNamesAllThatIsMissing(t *testing.T) {
	t.Parallel()
	c, trust := lockedDown(t, readGroup, readTopic, writeDeadLetter, allow(kmsg.ACLResourceTypeTopic, "audit", kmsg.ACLOperationWrite))
	broker := brokerOf(c, trust, login(password))
	broker.Topics = []kafka.Topic{{Name: "audit"}}
	wantError(t, refusal(t, newMember(t, "billing", "orders", succeed), broker), `"audit" does not exist`, `"orders-dlt" does not exist`, "grant CREATE")
}

func TestPublishToADeniedTopicIsRefused(t *testing.T) {
	t.Parallel()
	c, trust := lockedDown(t, readTopic, writeDeadLetter)
	c.Create(t, "orders-dlt", 1)
	errs := publishEach(t, brokerOf(c, trust, login(password)), []outgoing{{Topic: "orders"}, {Topic: "orders-dlt"}, {Topic: "unseen"}})
	if got := refusedAmong(t, errs); !slices.Equal(got, []int{0, 2}) {
		t.Fatalf("refused %v, want 0 and 2", got)
	}
	wantError(t, errors.Join(errs...), `"orders" is denied: grant WRITE`, `"unseen" is denied`)
}
