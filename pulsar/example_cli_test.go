package pulsar_test

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter/cli"
	"github.com/hearken-go/hearken/pulsar"
)

// This is the whole of a program that serves the "dlt" commands and the console on Pulsar.
func Example_deadLetterCommand() {
	var broker pulsar.Broker
	cli.Main(cli.New("hearken-pulsar",
		func(context.Context) (hearken.Broker, error) { return &broker, nil },
		func(flags *pflag.FlagSet) {
			flags.StringVar(&broker.URL, "url", "pulsar://localhost:6650", "the cluster's address")
		}))
}
