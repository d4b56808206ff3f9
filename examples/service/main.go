// Service is the shape of a process in production: three listeners that start and stop
// together, Kubernetes probes and Prometheus metrics.
//
//	go run ./examples/service -brokers localhost:9092
//	curl localhost:8080/readyz localhost:8080/metrics
//
// It serves on the loopback interface alone unless told otherwise. In a pod, pass -listen :8080.
package main

import (
	"context"
	"flag"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/hearken-go/hearken/kafka"
)

func main() {
	brokers := flag.String("brokers", "localhost:9092", "Kafka's `host:port` list")
	address := flag.String("listen", "127.0.0.1:8080", "the `address` for /readyz, /livez and /metrics")
	flag.Parse()
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))

	if err := run(*brokers, *address); err != nil {
		slog.Error("the service failed", "error", err)
		os.Exit(1)
	}
}

func run(brokers, address string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal does not wait for the drain

	socket, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer socket.Close()
	slog.Info("serving", "address", socket.Addr().String())

	// Where topics are provisioned for you, drop Topics and set NoCreate.
	broker := &kafka.Broker{
		Seeds:  []string{brokers},
		Topics: []kafka.Topic{{Name: ordersTopic}, {Name: shipmentsTopic}, {Name: heartbeatsTopic}},
	}
	return serve(ctx, socket, broker, shipping(), audit(), heartbeats())
}
