//go:build soak

package kafka_test

import (
	"flag"
	"testing"
	"time"

	"github.com/hearken-go/hearken/driver/drivertest"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

var endure = flag.Duration("endure", 20*time.Minute, "how long TestSoak runs")

func TestSoak(t *testing.T) {
	kafkatest.OnReal(t, func(t *testing.T, c *cluster) {
		drivertest.Endure(t, conformanceHarness(func(*testing.T) *cluster { return c }), *endure)
	})
}
