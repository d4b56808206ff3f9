package kafka_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

// A tenant is a listener on a locked cluster. Its one record fails in line and after each delay.
type tenant struct {
	cluster      *kafkatest.Locked
	group, topic string
	tenancy
}

type tenancy struct {
	exactlyOnce, creates, byPattern, byPartition bool
	spring                                       *kafka.SpringRetry
}

func newTenant(t *testing.T, c *kafkatest.Locked, how tenancy) (*tenant, []hearken.Need) {
	t.Helper()
	n := &tenant{c, newGroup(), kafkatest.Name("topic"), how}
	c.Create(t, n.topic, 1)
	c.Fill(t, n.topic, 0, 1)
	needs, err := n.member(t).Needs(n.broker("", ""))
	must(t, err)
	for _, need := range needs {
		if need.Kind == "topic" && need.Name != n.topic && !how.creates {
			var configs []string
			for key, value := range need.Configs {
				configs = append(configs, key+"="+value)
			}
			c.Create(t, need.Name, 1, configs...)
		}
	}
	return n, needs
}

func (n *tenant) member(t *testing.T) *member {
	m := newMember(t, n.group, n.topic, func(context.Context, message) error { return errBad })
	m.Policy = hearken.Policy{Attempts: 2, Backoff: hearken.Fixed(time.Millisecond), Later: []time.Duration{10 * time.Millisecond, 20 * time.Millisecond}}
	m.ExactlyOnce = n.exactlyOnce
	if n.byPattern {
		m.Topics, m.Pattern = nil, regexp.MustCompile(n.topic[:len(n.topic)-1]+".")
	}
	if n.byPartition {
		m.Topics, m.Partitions = nil, []hearken.Partition{{Topic: n.topic}}
	}
	return m
}

func (n *tenant) broker(user, password string) *kafka.Broker {
	broker := brokerOf(n.cluster.Cluster, n.cluster.Trust, kafkatest.Login(user, password))
	broker.NoCreate, broker.SpringRetry = !n.creates, n.spring
	return broker
}

// allowed returns the broker of a new user, who has only these ACLs.
func (n *tenant) allowed(t *testing.T, acls ...kafkatest.ACL) *kafka.Broker {
	t.Helper()
	return n.broker(n.cluster.User(t, password, acls...), password)
}

// wantDeadLetter checks that the record goes all the way, by a listener with only these ACLs.
func (n *tenant) wantDeadLetter(t *testing.T, acls []kafkatest.ACL) {
	t.Helper()
	m := n.member(t)
	finished := make(chan hearken.Outcome, len(m.Policy.Later)+1)
	m.Observer.Finished = func(r hearken.Result) { finished <- r.Outcome }
	m.start(n.allowed(t, acls...))
	for _, want := range []hearken.Outcome{hearken.Delayed, hearken.Delayed, hearken.DeadLettered} {
		if got := receive(t, finished); got != want {
			t.Fatalf("the record was %s, want %s", got, want)
		}
	}
	m.finish()
	n.cluster.AwaitCommitted(t, n.group, n.topic, 0, 1)
	kafkatest.Eventually(t, "the dead letter", func() bool { return len(n.cluster.ReadAll(t, n.topic+"-dlt")) == 1 })
}

func aclsOf(t *testing.T, needs []hearken.Need) []kafkatest.ACL {
	t.Helper()
	var acls []kafkatest.ACL
	for _, need := range needs {
		resource, err := kmsg.ParseACLResourceType(need.Kind)
		must(t, err)
		for _, name := range need.Operations {
			operation, err := kmsg.ParseACLOperation(name)
			must(t, err)
			acls = append(acls, kafkatest.ACL{Resource: resource, Name: need.Name, Prefix: need.Prefix, Operation: operation})
		}
	}
	return acls
}

// wantNamed checks that the error asks for the ACLs, and for none on another resource.
func wantNamed(t *testing.T, err error, acls ...kafkatest.ACL) {
	t.Helper()
	wantError(t, err)
	resources := map[string]bool{}
	for _, acl := range acls {
		resources[acl.Name] = true
		kind := strings.ReplaceAll(strings.ToLower(acl.Resource.String()), "_", " ")
		line := fmt.Sprintf(`%s "%s" is denied: grant (\w+ and )?%v`, kind, regexp.QuoteMeta(acl.Name), acl.Operation)
		if !regexp.MustCompile(line).MatchString(err.Error()) {
			t.Errorf("the error does not ask for %+v: %v", acl, err)
		}
	}
	if got := strings.Count(err.Error(), "is denied"); got != len(resources) {
		t.Errorf("the error names %d resources, want %d: %v", got, len(resources), err)
	}
}

func TestAListenerRunsOnExactlyTheACLsThatItLists(t *testing.T) {
	kafkatest.EachLocked(t, func(t *testing.T, c *kafkatest.Locked) {
		for name, how := range map[string]tenancy{
			"at least once":  {},
			"exactly once":   {exactlyOnce: true},
			"Spring's names": {spring: &kafka.SpringRetry{}},
		} {
			t.Run(name, func(t *testing.T) {
				n, needs := newTenant(t, c, how)
				acls := aclsOf(t, slices.DeleteFunc(needs, func(need hearken.Need) bool { return strings.HasPrefix(need.Purpose, "optional") }))
				n.wantDeadLetter(t, acls)
				wantNamed(t, refusal(t, n.member(t), n.allowed(t)), acls...)
				for i, acl := range acls {
					wantNamed(t, refusal(t, n.member(t), n.allowed(t, slices.Concat(acls[:i], acls[i+1:])...)), acl)
				}
			})
		}

		for name, how := range map[string]tenancy{
			"creating its topics": {creates: true},
			"by pattern":          {creates: true, byPattern: true},
			"by partition":        {byPartition: true},
		} {
			t.Run(name, func(t *testing.T) {
				n, needs := newTenant(t, c, how)
				n.wantDeadLetter(t, aclsOf(t, needs))
			})
		}

		t.Run("wrong password", func(t *testing.T) {
			n, needs := newTenant(t, c, tenancy{})
			err := refusal(t, n.member(t), n.broker(c.User(t, password, aclsOf(t, needs)...), "hunter2"))
			wantError(t, err, "cannot connect", "kgo.SASL")
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the error shows the password: %v", err)
			}
		})
	})
}
