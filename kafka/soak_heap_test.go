//go:build soak && !race

package kafka_test

import (
	"testing"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

// The first calls get stuck all at once, and keep a buffer of fetches while the other partitions fill it anew.
func TestHeapOfAThousandPartitionsStaysWithinTwoBuffers(t *testing.T) {
	kafkatest.OnReal(t, func(t *testing.T, c *cluster) {
		const partitions, each = 1000, 300
		topic := c.Topic(t, partitions)
		fillEvenly(t, c, topic, partitions, each, noise(1000))
		jam{topic: topic, partitions: partitions, buffer: 64 * megabyte, pinned: 64 * megabyte, end: each}.wantWithinBuffer(t, c)
	})
}

// The first million keys finish, and must leave nothing behind. Each of the rest waits in a lane of its own.
func TestHeapOfAMillionKeysStaysWithinTheBuffer(t *testing.T) {
	kafkatest.OnReal(t, func(t *testing.T, c *cluster) {
		const partitions, finished, each = 8, 125_000, 175_000
		topic := c.Topic(t, partitions)
		fillEvenly(t, c, topic, partitions, each, noise(20))
		jam{topic: topic, partitions: partitions, buffer: 64 * megabyte, stuckAt: finished, end: each, order: hearken.ByKey, retries: true}.wantWithinBuffer(t, c)
	})
}
