// This program needs both modules, though its author has asked only for Pulsar's.
package main

import (
	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/pulsar"
)

var _ hearken.Broker = &pulsar.Broker{}

func main() {}
