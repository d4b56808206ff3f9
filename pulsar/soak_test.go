//go:build soak && brokers

package pulsar_test

import (
	"flag"
	"testing"
	"time"

	"github.com/hearken-go/hearken/driver/drivertest"
)

var endure = flag.Duration("endure", 20*time.Minute, "how long TestSoak runs")

func TestSoak(t *testing.T) {
	drivertest.Endure(t, drivertest.Harness{
		Has: drivertest.Partitions | drivertest.Keys | drivertest.Delays,
		Open: func(t *testing.T, setup drivertest.Setup) drivertest.Server {
			return &conformanceServer{sharedCluster(t), setup.Partitions}
		},
	}, *endure)
}
