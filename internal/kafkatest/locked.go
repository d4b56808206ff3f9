package kafkatest

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/hearken-go/hearken/internal/scripttest"
)

// A Locked is a cluster of one test's own, with TLS, SCRAM and an authorizer. Its
// [Cluster] is a superuser's.
type Locked struct {
	*Cluster

	// Trust is the option that accepts its certificate.
	Trust kgo.Opt
}

// An ACL allows one operation on the resources with a name, or a prefix.
type ACL struct {
	Resource  kmsg.ACLResourceType
	Name      string
	Prefix    bool
	Operation kmsg.ACLOperation
}

// EachLocked is [Each] for a locked cluster. It starts the real one itself.
func EachLocked(t *testing.T, test func(*testing.T, *Locked)) {
	t.Helper()
	t.Run("kfake", func(t *testing.T) { test(t, LockedFake(t)) })
	if realKafka {
		t.Run("kafka", func(t *testing.T) { test(t, lockedReal(t)) })
	}
}

// LockedFake starts one fake broker.
func LockedFake(t testing.TB, opts ...kfake.Opt) *Locked {
	t.Helper()
	keystore, trust := selfSigned(t)
	certificate, err := tls.X509KeyPair(keystore, keystore)
	if err != nil {
		t.Fatalf("read the certificate: %v", err)
	}
	password := rand.Text()
	defaults := []kfake.Opt{
		kfake.NumBrokers(1), kfake.TLS(&tls.Config{Certificates: []tls.Certificate{certificate}}),
		kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("SCRAM-SHA-512", "admin", password),
	}
	return &Locked{SecureFake(t, []kgo.Opt{trust, Login("admin", password)}, append(defaults, opts...)...), trust}
}

func lockedReal(t *testing.T) *Locked {
	t.Helper()
	keystore, trust := selfSigned(t)
	file, password := filepath.Join(t.TempDir(), "keystore.pem"), rand.Text()
	if err := os.WriteFile(file, keystore, 0o600); err != nil {
		t.Fatal(err)
	}
	// A fixed port is the shared broker's.
	process := scripttest.Start(t, "kafka", "KAFKA_PORT=", "KAFKA_KEYSTORE="+file, "KAFKA_PASSWORD="+password)
	return &Locked{connect(t, []string{process.Address}, trust, Login("admin", password)), trust}
}

// Login is the option that presents a password to a locked cluster.
func Login(user, password string) kgo.Opt {
	return kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha512Mechanism())
}

// User adds a user who has the ACLs and no others. It returns once they are in force.
func (l *Locked) User(t testing.TB, password string, acls ...ACL) (name string) {
	t.Helper()
	name = Name("user")
	credential := kadm.UpsertSCRAM{User: name, Mechanism: kadm.ScramSha512, Iterations: 4096, Password: password}
	added, err := l.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{credential})
	if err = errors.Join(err, added.Error()); err != nil {
		t.Fatalf("add a user: %v", err)
	}
	if len(acls) > 0 {
		l.grant(t, "User:"+name, acls)
	}
	Eventually(t, "the user's password", func() bool {
		client, err := kgo.NewClient(kgo.SeedBrokers(l.Seeds...), l.Trust, Login(name, password))
		if err != nil {
			t.Fatalf("open a client: %v", err)
		}
		defer client.Close()
		return client.Ping(t.Context()) == nil
	})
	return name
}

func (l *Locked) grant(t testing.TB, principal string, acls []ACL) {
	t.Helper()
	create := kmsg.NewPtrCreateACLsRequest()
	for _, acl := range acls {
		pattern := kmsg.ACLResourcePatternTypeLiteral
		if acl.Prefix {
			pattern = kmsg.ACLResourcePatternTypePrefixed
		}
		create.Creations = append(create.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: acl.Resource, ResourceName: acl.Name, ResourcePatternType: pattern,
			Principal: principal, Host: "*", Operation: acl.Operation, PermissionType: kmsg.ACLPermissionTypeAllow,
		})
	}
	created, err := create.RequestWith(t.Context(), l.client)
	if err != nil {
		t.Fatalf("create ACLs: %v", err)
	}
	for i, result := range created.Results {
		if err := kerr.ErrorForCode(result.ErrorCode); err != nil {
			t.Fatalf("create the ACL %+v: %v", acls[i], err)
		}
	}

	describe := &kmsg.DescribeACLsRequest{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Principal: &principal, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
	Eventually(t, "the ACLs of "+principal, func() bool {
		found, err := describe.RequestWith(t.Context(), l.client)
		if err != nil {
			return false
		}
		n := 0
		for _, resource := range found.Resources {
			n += len(resource.ACLs)
		}
		return n == len(acls)
	})
}
