package rabbitmq

import (
	"testing"
	"time"
)

func TestWindowResizes(t *testing.T) {
	tests := []struct {
		name                    string
		prefetch, size, settled int
		demand                  demand
		want                    int
	}{
		{"busy workers", 4, 100, 4, demand{held: 4, full: true, appetite: 4}, 0},
		{"an empty queue", 4, 100, 0, demand{held: 1, appetite: 4}, 0},
		{"idle workers", 4, 100, 0, demand{held: 4, full: true, appetite: 7}, 4},
		{"a pile behind a stuck key", 4, 100, 0, demand{held: 800, full: true, appetite: 803}, 104},
		{"a fast handler", 4, 100, 500, demand{held: 2}, 504},
		{"a fast handler of large messages", 4, 1 << 20, 500, demand{held: 2}, 62},
		{"a full buffer", 4, 1 << 20, 0, demand{held: 64, full: true, appetite: 67}, 0},
		{"a handler that has slowed", 2000, 100, 0, demand{held: 2000, full: true, appetite: 4}, 4},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			now := time.Now()
			w := window{prefetch: test.prefetch, width: 4, records: 250_000, bytes: 64 << 20}
			for range 30 {
				w.arrived(test.size)
			}
			w.settled(test.settled, now)
			if got := w.resize(test.demand, now); got != test.want {
				t.Errorf("got %d more, want %d", got, test.want)
			}
		})
	}
}
