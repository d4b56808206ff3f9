package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// setupPatience bounds the checking and creating of topics at the start.
const setupPatience = 15 * time.Second

// A connection is a client that can be closed without the broker's help.
type connection struct {
	*kgo.Client
	abort context.CancelFunc
}

// newConnection does no I/O. The user's options win over defaults, and lose to fixed.
func newConnection(set *settings, defaults, fixed []kgo.Opt) (*connection, error) {
	life, abort := context.WithCancel(context.Background())
	client, err := newClient(slices.Concat(tuning(), defaults, set.options, []kgo.Opt{
		kgo.SeedBrokers(set.seeds...),
		kgo.WithContext(life),
		kgo.RecordPartitioner(pinningPartitioner{rest: set.partitioner}),
	}, fixed)...)
	if err != nil {
		abort()
		return nil, fmt.Errorf("in Broker.Seeds or Broker.Options: %w", err)
	}
	return &connection{client, abort}, nil
}

// building is held over kgo.NewClient, which writes to the slice inside a
// ProducerBatchCompression option. Listeners that share a Broker would race on it.
var building sync.Mutex

func newClient(opts ...kgo.Opt) (*kgo.Client, error) {
	building.Lock()
	defer building.Unlock()
	return kgo.NewClient(opts...)
}

// greet makes first contact, with no retries: most faults here are in the settings.
func (c *connection) greet(ctx context.Context) error {
	seeds := option[[]string](c.Client, kgo.SeedBrokers)
	patience := time.Duration(len(seeds))*option[time.Duration](c.Client, kgo.DialTimeout) + 2*time.Second
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := c.Ping(bounded)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("cannot connect to %s: %w: %s", strings.Join(seeds, ", "), err, c.connectAdvice(err))
}

func (c *connection) connectAdvice(err error) string {
	usesTLS := option[bool](c.Client, kgo.DialTLS)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || failedTo("read", err)
	_, kgoAdvises := errors.AsType[*kgo.ErrFirstReadEOF](err)

	switch {
	case failedTo("dial", err):
		return "check Broker.Seeds, and that the broker is running"
	case badCertificate:
		return "give kgo.DialTLSConfig the broker's CA in RootCAs, and use a host name that its certificate has"
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return "give kgo.SASL a mechanism that this port offers, or none if it has no SASL"
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return "check the user name and password given to kgo.SASL"
	case notTLS:
		return "this port does not speak TLS: use the broker's TLS port, or remove TLS from Broker.Options"
	case usesTLS && (hungUp || kgoAdvises || errors.Is(err, context.DeadlineExceeded)):
		return "check that this port speaks TLS, whether it wants a client certificate, and the credentials given to kgo.SASL"
	}
	return "check that this is a Kafka port, and that TLS (kgo.DialTLSConfig) and credentials (kgo.SASL) in Broker.Options are as it expects"
}

// explain adds the likely fix to the error of a request that follows a good greeting.
func explain(err error) error {
	if failedTo("dial", err) {
		return fmt.Errorf("%w: the cluster gave out this address; check that broker, and its advertised.listeners", err)
	}
	return err
}

func failedTo(op string, err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == op
}

// shut closes the client in good order, or abruptly once ctx ends.
func (c *connection) shut(ctx context.Context) {
	defer c.abort()
	defer context.AfterFunc(ctx, c.abort)()
	c.Close()
}

// drop closes the client without a word to the broker.
func (c *connection) drop() {
	c.abort()
	c.Close()
}
