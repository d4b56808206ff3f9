//go:build !brokers

package amqptest

const realBrokers = false
