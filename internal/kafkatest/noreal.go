//go:build !brokers

package kafkatest

const realKafka = false
