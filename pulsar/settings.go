package pulsar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
)

const (
	// dialTimeout bounds an attempt to connect. The client's default is no bound.
	dialTimeout = 5 * time.Second

	// operationTimeout bounds a request. The client tries an unreachable broker for all of it.
	operationTimeout = 10 * time.Second

	// keepAlive is shorter than a broker's, so that a member which is cut off knows it
	// before its partitions go to another.
	keepAlive = 10 * time.Second

	// probeTopic is looked up to see that a broker answers. It need not exist.
	probeTopic = "non-persistent://public/default/hearken-probe"
)

// settings are a Broker's, checked and with the defaults filled in.
type settings struct{ Broker }

func (b *Broker) settings() (*settings, error) {
	s := &settings{*b}
	s.URL = cmp.Or(b.URL, b.Options.URL)
	scheme, _, _ := strings.Cut(s.URL, "://")
	// No error quotes the URL before it is known to hold no password.
	switch {
	case s.URL == "":
		return nil, errors.New(`pulsar: Broker.URL is empty: set it to an address such as "pulsar://localhost:6650"`)
	case b.Options.URL != "" && b.Options.URL != s.URL:
		return nil, errors.New("pulsar: Broker.URL and Broker.Options.URL differ: set only one")
	case !slices.Contains([]string{"pulsar", "pulsar+ssl", "http", "https"}, scheme):
		return nil, errors.New("pulsar: Broker.URL must start with pulsar://, pulsar+ssl://, http:// or https://")
	case strings.ContainsAny(s.URL, "@?"):
		return nil, errors.New("pulsar: Broker.URL cannot hold credentials or parameters: use Broker.Options.Authentication")
	case wantsTLS(&b.Options) && scheme != "pulsar+ssl" && scheme != "https": // the client would send credentials in the clear
		return nil, errors.New("pulsar: this Broker.URL would ignore the TLS settings in Broker.Options: use pulsar+ssl:// or https://")
	}
	s.Options.URL = s.URL
	s.Options.ConnectionTimeout = cmp.Or(s.Options.ConnectionTimeout, dialTimeout)
	s.Options.OperationTimeout = cmp.Or(s.Options.OperationTimeout, operationTimeout)
	s.Options.KeepAliveInterval = cmp.Or(s.Options.KeepAliveInterval, keepAlive)
	if s.Options.Logger == nil {
		s.Options.Logger = log.DefaultNopLogger()
	}
	s.Options.Logger = mendLog{s.Options.Logger}
	return s, nil
}

func wantsTLS(o *pulsar.ClientOptions) bool {
	return o.TLSConfig != nil || o.TLSTrustCertsFilePath != "" || o.TLSCertificateFile != ""
}

// connect returns a client that a broker has answered.
func (s *settings) connect(ctx context.Context) (pulsar.Client, error) {
	client, err := acquire(ctx, s.dial, pulsar.Client.Close)
	if err != nil {
		return nil, fmt.Errorf("pulsar: connecting to %s: %w", s.URL, err)
	}
	return client, nil
}

func (s *settings) dial() (pulsar.Client, error) {
	client, err := pulsar.NewClient(s.Options)
	if err != nil {
		return nil, err
	}
	if _, err := client.TopicPartitions(probeTopic); err != nil && !saysAny(err, "TopicNotFound", "AuthorizationError", "MetadataError", "Code: 403", "Code: 404") {
		client.Close()
		return nil, err
	}
	return &guardedClient{Client: client}, nil
}

// saysAny reports whether an error holds one of the texts. The client passes on the
// broker's error codes in no other form.
func saysAny(err error, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(err.Error(), text) })
}
