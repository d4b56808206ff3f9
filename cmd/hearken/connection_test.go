package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/hearken-go/hearken/deadletter/cli"
	"github.com/hearken-go/hearken/kafka"
	"github.com/hearken-go/hearken/rabbitmq"
)

const secret = "s3cret"

func TestMutualTLSAndPasswords(t *testing.T) {
	identity, config := selfSigned(t)
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			cleanEnvironment(t)
			cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.TLS(config), kfake.EnableSASL(),
				kfake.Superuser(mechanism, "ops", secret), kfake.SeedTopics(1, ordersDLT))
			if err != nil {
				t.Fatal(err)
			}
			defer cluster.Close()
			t.Setenv("KAFKA_BROKERS", cluster.ListenAddrs()[0])
			t.Setenv("HEARKEN_TLS_CA", identity)
			t.Setenv("HEARKEN_USERNAME", "overridden")
			t.Setenv("HEARKEN_PASSWORD", "not-"+secret)
			args := []string{"dlt", "ls", "--tls-cert", identity, "--sasl", mechanism, "--username", "ops"}

			if stdout, _ := run(t, cli.ExitOK, append(args, "--password-file", tempFile(t, []byte(secret+"\n")))...); !strings.Contains(stdout, ordersDLT) {
				t.Errorf("ls printed %q", stdout)
			}
			if _, stderr := run(t, cli.ExitError, append(args, "--connect-timeout", "300ms")...); strings.Contains(stderr, secret) {
				t.Errorf("the password was printed: %s", stderr)
			}
		})
	}
}

func TestTokensReachTheHandshake(t *testing.T) {
	cleanEnvironment(t)
	t.Setenv("HEARKEN_OAUTH_TOKEN", secret)
	t.Setenv("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", tempFile(t, nil))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", tempFile(t, nil))
	for name, want := range map[string]string{"OAuthBearer": "auth=Bearer " + secret, "AWS_MSK_IAM": "AKIDEXAMPLE/"} {
		mechanism, err := (&loginFlags{sasl: name}).mechanism(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		// This only builds the first message: nothing is dialled.
		if _, first, err := mechanism.Authenticate(t.Context(), "127.0.0.1:9098"); err != nil || !strings.Contains(string(first), want) {
			t.Errorf("%s begins with %q, %v; want %q in it", name, first, err, want)
		}
	}
}

func TestWhichBroker(t *testing.T) {
	cleanEnvironment(t)
	t.Setenv("KAFKA_BROKERS", "standard:9092")
	t.Setenv("AMQP_URL", "amqp://standard")
	t.Setenv("HEARKEN_BROKERS", "ours:9092")
	t.Setenv("HEARKEN_PASSWORD", "p/w")
	for args, want := range map[string]string{
		"":                             "ours:9092",
		"--brokers flag:9092":          "flag:9092",
		"--amqp host:5672":             "amqp://host:5672",
		"--amqp amqp://u:own@host/%2F": "amqp://u:own@host/%2F",
		"--amqp AMQP://u@host/v --tls": "amqps://u:p%2Fw@host/v",
	} {
		var conn connection
		flags := pflag.NewFlagSet("", pflag.PanicOnError)
		conn.declare(flags)
		if err := flags.Parse(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		broker, err := conn.broker(t.Context())
		var got string
		switch broker := broker.(type) {
		case *kafka.Broker:
			got = broker.Seeds[0]
		case *rabbitmq.Broker:
			got = broker.URL
		}
		if got != want {
			t.Errorf("%q chose %q, %v; want %q", args, got, err, want)
		}
	}
}

func TestBadConnectionFlags(t *testing.T) {
	cleanEnvironment(t)
	for args, want := range map[string]string{
		"":                                  "no broker",
		"-b k --amqp q":                     "both",
		"-b k --sasl kerberos":              "want plain",
		"-b k --username u":                 "needs --sasl",
		"-b k --sasl plain":                 "needs --username",
		"-b k --sasl plain --username u":    "HEARKEN_PASSWORD",
		"-b k --tls-key key.pem":            "needs --tls-cert",
		"-b k --tls-ca main.go":             "no PEM",
		"--amqp amqp://u:" + secret + "%@q": "not a URL",
		"-b k --sasl oauthbearer --oauth-token-file " + secret: "no such file",
	} {
		_, stderr := run(t, cli.ExitUsage, append([]string{"dlt", "ls"}, strings.Fields(args)...)...)
		if !strings.Contains(stderr, want) || strings.Contains(stderr, secret) {
			t.Errorf("%q printed %q, want %q and no secret", args, stderr, want)
		}
	}
}

// selfSigned returns a file with a certificate and its key, and a server that shows and demands it.
func selfSigned(t *testing.T) (file string, server *tls.Config) {
	key := ed25519.NewKeyFromSeed([]byte(strings.Repeat("k", ed25519.SeedSize)))
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	both := slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	server = &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certDER}, PrivateKey: key}},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
	}
	server.ClientCAs.AppendCertsFromPEM(both)
	return tempFile(t, both), server
}
