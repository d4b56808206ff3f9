package main

import (
	"strings"
	"testing"
)

func TestOnlyTheBrokersInUseAreNeeded(t *testing.T) {
	for args, want := range map[string]string{
		"":                              "kafka pulsar rabbitmq",
		"-workloads amqp-slow":          "rabbitmq",
		"-workloads drain,pulsar-drain": "kafka pulsar",
		"-contenders watermill":         "kafka rabbitmq",
	} {
		s, err := parseFlags(strings.Fields("-needs " + args))
		if got := strings.Join(s.neededBrokers(), " "); err != nil || got != want {
			t.Errorf("%q needs %q (error: %v), want %q", args, got, err, want)
		}
	}
}
