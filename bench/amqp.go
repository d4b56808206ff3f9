package main

var (
	// RabbitMQ's queue is filled again for every run, so it is short.
	queued     = dataset{divisor: 125, customers: 100_000}
	queuedSlow = dataset{divisor: 200, customers: 100_000}

	bestPeersRate = []target{{rate, bestRival, 1}, {rate, "bare", 1}}
)

var amqpWorkloads = map[string]workload{
	// The handler does nothing.
	"amqp-drain": {task: "drain", prepare: consumeQueue, data: queued, byKey: true, targets: bestPeersRate},
	// The handler fails the faulty orders for good.
	"amqp-poison": {task: "poison", prepare: consumeQueue, data: queued, byKey: true, targets: bestPeersRate},
	// The handler sleeps.
	"amqp-slow": {
		task: "sleep", prepare: consumeQueue, data: queuedSlow,
		byKey: true, sleep: handlerTime, workers: 1000,
		targets: []target{{rate, bestRival, 2}},
	},
}

// A rival keeps key order only with one consumer. Spring may give order up where the handler is quick.
var amqpContenders = map[string]contender{
	subject: {
		build:     goProgram("./contenders/amqp-hearken"),
		workloads: map[string][]int{"amqp-drain": nil, "amqp-poison": nil, "amqp-slow": nil},
	},
	"bare": {
		build:     goProgram("./contenders/amqp-bare"),
		workloads: map[string][]int{"amqp-drain": nil, "amqp-poison": nil, "amqp-slow": nil},
	},
	"watermill": {
		build:     goProgram("./contenders/amqp-watermill"),
		workloads: map[string][]int{"amqp-drain": {1}, "amqp-poison": {1}, "amqp-slow": {1}},
	},
	"spring": {
		build:     jvmProgram("SpringAmqp"),
		workloads: map[string][]int{"amqp-drain": {1}, "amqp-poison": {1, 4}, "amqp-slow": {1}},
	},
}
