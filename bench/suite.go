package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
)

// A suite is the workloads of one broker. An invocation runs one suite, so that
// no other broker has to be up and compete with it.
type suite struct {
	variable  string // of the environment, with the broker's address
	workloads map[string]workload
	// contenders have programs of their own for each broker, so that none links
	// another broker's client. Kafka's table says which are rivals and JVMs.
	contenders map[string]contender
}

// The brokers, as scripts/with-brokers names them.
const (
	onKafka    = "kafka"
	onRabbitMQ = "rabbitmq"
	onPulsar   = "pulsar"
)

var suites = map[string]suite{
	onKafka:    {"KAFKA_BROKERS", workloads, contenders},
	onRabbitMQ: {"AMQP_URL", amqpWorkloads, amqpContenders},
	onPulsar:   {"PULSAR_URL", pulsarWorkloads, pulsarContenders},
}

func workloadNames() []string {
	var names []string
	for _, s := range suites {
		names = slices.AppendSeq(names, maps.Keys(s.workloads))
	}
	slices.Sort(names)
	return names
}

// chooseBroker narrows the settings to the broker of -on, unless they only ask what is needed.
func (s *settings) chooseBroker() error {
	needed := s.neededBrokers()
	if len(needed) == 0 {
		return errors.New("none of these contenders has any of these workloads")
	}
	if s.needs {
		return nil
	}
	if err := checkNames("on", []string{s.broker}, needed); err != nil {
		return err
	}
	*s = s.on(s.broker)
	if s.address() == "" {
		return fmt.Errorf("no broker: use make bench or %s", s.suite.variable)
	}
	return nil
}

func (s settings) address() string {
	if s.broker == onKafka {
		return s.brokers[0] // which -brokers may have set
	}
	return os.Getenv(s.suite.variable)
}

// on returns the settings with only the workloads and contenders that meet on a broker.
func (s settings) on(broker string) settings {
	s.broker, s.suite = broker, suites[broker]
	meet := func(contender, workload string) bool {
		_, ok := s.suite.contenders[contender].workloads[workload]
		return ok
	}
	s.workloads = slices.DeleteFunc(slices.Clone(s.workloads), func(w string) bool {
		return !slices.ContainsFunc(s.contenders, func(c string) bool { return meet(c, w) })
	})
	s.contenders = slices.DeleteFunc(slices.Clone(s.contenders), func(c string) bool {
		return !slices.ContainsFunc(s.workloads, func(w string) bool { return meet(c, w) })
	})
	return s
}

// neededBrokers returns those on which the settings have something to run.
func (s settings) neededBrokers() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(suites)), func(broker string) bool {
		return len(s.on(broker).workloads) == 0
	})
}
