// Package pulsar runs Hearken's listeners and publishers on Apache Pulsar, through the
// pulsar-client-go client. A listener's Name is its subscription.
//
//	err := listener.Run(ctx, &pulsar.Broker{URL: "pulsar://localhost:6650"})
package pulsar

import (
	"context"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
)

// A Broker says how to reach a Pulsar cluster. It holds settings only, so any number
// of listeners and publishers may share one.
type Broker struct {
	// URL is the cluster's address, such as "pulsar+ssl://host:6651". Empty means Options.URL.
	URL string

	// Options go to every client that Hearken opens: TLS, authentication, time-outs,
	// metrics. With no Logger the client logs nothing.
	Options pulsar.ClientOptions

	// Consumer, if not nil, edits the options of each of a listener's consumers, after
	// Hearken has set its own. A change that would break a guarantee, such as one to
	// Type or DLQ, fails Run. It may be called concurrently.
	Consumer func(*pulsar.ConsumerOptions)

	// Producer is as Consumer, for each producer.
	Producer func(*pulsar.ProducerOptions)
}

// NewProducer connects for publishing. Programs call hearken.NewPublisher instead.
func (b *Broker) NewProducer(ctx context.Context) (driver.Producer, error) {
	set, err := b.settings()
	if err != nil {
		return nil, err
	}
	client, err := set.connect(ctx)
	if err != nil {
		return nil, err
	}
	return &producer{newPublisher(set, client), client}, nil
}

// A producer is a publisher with a client of its own.
type producer struct {
	*publisher
	client pulsar.Client
}

func (p *producer) Close() error {
	defer closeSoon(p.client.Close)
	return p.publisher.Close()
}
