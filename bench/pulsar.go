package main

var pulsarWorkloads = map[string]workload{
	// The handler does nothing.
	"pulsar-drain": {
		task: "drain", prepare: consumePulsar, data: dataset{divisor: 10, customers: 100_000}, byKey: true,
		targets: []target{{rate, "bare", 1}},
	},
}

var pulsarContenders = map[string]contender{
	subject: {build: goProgram("./contenders/pulsar-hearken"), workloads: map[string][]int{"pulsar-drain": nil}},
	"bare":  {build: goProgram("./contenders/pulsar-bare"), workloads: map[string][]int{"pulsar-drain": nil}},
}
