package kafka

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
	"github.com/hearken-go/hearken/internal/wire"
)

// DeadLetter builds the dead letter that a listener in the group would write for
// a record that failed with err. It is for programs that use a plain client or a
// stream processor.
//
// The result has Spring's headers and shares the record's key and value. Its
// topic is the record's with "-dlt" added. Its partition is the record's too,
// which a client heeds only with [kgo.ManualPartitioner].
func DeadLetter(rec *kgo.Record, group string, err error) *kgo.Record {
	if err == nil {
		err = errors.New("DeadLetter was given a nil error")
	}
	var source driver.Record
	readRecord(rec, &source)
	out := wire.DeadLetter(&source, fault.Describe(err, group, 1), timestampTypeName(rec.Attrs.TimestampType()))
	return &kgo.Record{
		Topic:     out.Topic,
		Partition: rec.Partition,
		Key:       out.Key,
		Value:     out.Body,
		Headers:   appendHeaders(nil, out.Headers),
	}
}

// DeadLetter implements [driver.Dialect].
func (c *consumer) DeadLetter(rec *driver.Record, fault *driver.Fault) driver.Outgoing {
	return c.set.spring.chain(c.sub, rec.Topic).DeadLetter(rec, fault, c.timestampType(rec.Topic))
}

func (c *consumer) timestampType(topic string) string {
	var code int8
	if source := c.sources.named(topic); source != nil {
		code = int8(source.timestampType.Load())
	}
	return timestampTypeName(code)
}

func timestampTypeName(code int8) string {
	switch code {
	case 0:
		return wire.CreateTime
	case 1:
		return wire.LogAppendTime
	}
	return wire.NoTimestampType
}
