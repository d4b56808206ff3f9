package hearken

import (
	"time"

	"github.com/hearken-go/hearken/driver"
)

// A Header is a record's header. Keys may repeat.
type Header = struct {
	Key   string
	Value []byte
}

// A Record is a message as it was first received. Its bytes are read-only, and
// stay valid if they are kept. Kept bytes may hold their whole fetch in memory,
// so clone a small part that must live long.
type Record struct {
	Topic     string
	Partition int32
	Offset    int64  // no identity on RabbitMQ
	Key, Body []byte // a nil Body is a tombstone
	Headers   []Header
	Time      time.Time
}

// Header returns the value of the last header with the key, or nil.
func (r Record) Header(key string) []byte { return driver.LastHeader(r.Headers, key) }

// Outgoing is a record to publish.
type Outgoing struct {
	Topic     string // a topic or a queue
	Key, Body []byte // a nil Body is a tombstone
	Headers   []Header
	Partition *int32 // nil: chosen by Key
	Exchange  string // AMQP, instead of Topic; Key is the routing key
	Optional  bool   // AMQP: an unroutable record is not an error
}

// A Broker is where records come from and go: a *kafka.Broker, a *rabbitmq.Broker, or a
// *hearkentest.Broker in tests.
type Broker interface {
	driver.Broker
}
