// Hearken triages the dead letters of Kafka and RabbitMQ, and sends them back.
//
//	hearken demo
//	hearken dlt causes --brokers host:9092 orders-dlt
//	hearken dlt redrive --brokers host:9092 --cause 3f2a orders-dlt
//	hearken console --brokers host:9092
//
// Its manual is docs/dead-letters.md.
package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/hearken-go/hearken/deadletter/cli"
)

func main() { cli.Main(newCommand()) }

func newCommand() *cobra.Command {
	var conn connection
	root := cli.New("hearken", conn.broker, conn.declare)
	root.AddCommand(demoCommand())
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	return root
}
