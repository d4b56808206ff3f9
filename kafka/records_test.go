package kafka_test

import (
	"bytes"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/internal/kafkatest"
)

// bytesPool counts how often it is given bytes back.
type bytesPool struct{ returned atomic.Int64 }

func (*bytesPool) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return nil }
func (s *bytesPool) PutDecompressBytes([]byte)                                { s.returned.Add(1) }

func TestKeptBytesStayValid(t *testing.T) {
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, pool := c.Topic(t, 1), &bytesPool{}
		writer := c.Client(t, kgo.ProducerBatchCompression(kgo.SnappyCompression()))
		valueAt := func(offset int64) []byte { return bytes.Repeat([]byte{byte(offset + 1)}, 500) }
		groups := []string{newGroup(), newGroup()}
		members := []*member{
			newMember(t, groups[0], topic, succeed).start(brokerOf(c)),
			newMember(t, groups[1], topic, succeed).start(brokerOf(c, kgo.WithPools(pool))),
		}
		for offset := range int64(10) {
			headers := []kgo.RecordHeader{{Key: "copy", Value: valueAt(offset)}}
			must(t, writer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: valueAt(offset), Headers: headers}).FirstErr())
			for _, group := range groups {
				c.AwaitCommitted(t, group, topic, 0, offset+1)
			}
		}
		for _, m := range members {
			m.finish()
			for _, kept := range m.calls {
				if want := valueAt(kept.Offset); !bytes.Equal(kept.Body, want) || !bytes.Equal(kept.Header("copy"), want) {
					t.Errorf("the bytes of offset %d have changed", kept.Offset)
				}
			}
		}
		if n := pool.returned.Load(); n > 0 {
			t.Errorf("the user's pool got %d buffers back", n)
		}
	})
}
