package wire

import (
	"strconv"
	"strings"
	"time"
)

// partitionInfix is reserved: Pulsar takes any topic whose name has it for a partition.
const partitionInfix = "-partition-"

// PulsarFullName spells out the domain, tenant and namespace that a topic's name may omit.
func PulsarFullName(topic string) string {
	switch {
	case strings.Contains(topic, "://"):
		return topic
	case strings.Contains(topic, "/"):
		return "persistent://" + topic
	}
	return "persistent://public/default/" + topic
}

// PulsarNamespace parts a topic's name after its last slash, if it has one.
func PulsarNamespace(topic string) (namespace, local string) {
	at := strings.LastIndexByte(topic, '/') + 1
	return topic[:at], topic[at:]
}

// PulsarDeadLetterTopic is [DeadLetterTopic] for a topic or for one of its partitions.
func PulsarDeadLetterTopic(topic string) string {
	return DeadLetterTopic(durable(PulsarWholeTopic(topic)))
}

// PulsarWholeTopic names the topic that a partition is part of, and leaves any other name as it is.
func PulsarWholeTopic(name string) string {
	topic, _ := cutPartition(name)
	return topic
}

// PulsarRetryTopic names the topic in which a group's records of a topic wait for one delay.
// Delays cannot share a topic, since the broker looks only so far ahead for what is due.
func PulsarRetryTopic(group, topic string, delay time.Duration) string {
	return PulsarRetryPrefix(group, topic) + strconv.FormatInt(millis(delay), 10)
}

// PulsarRetryPrefix is [PulsarRetryTopic] without the delay's milliseconds.
func PulsarRetryPrefix(group, topic string) string { return pulsarOwnTopic(group, topic, retryInfix) }

// PulsarRedriveTopic is [RedriveTopic] in the topic's own namespace.
func PulsarRedriveTopic(group, topic string) string { return pulsarOwnTopic(group, topic, ".redrive") }

func pulsarOwnTopic(group, topic, suffix string) string {
	namespace, local := PulsarNamespace(durable(topic))
	return namespace + strings.ReplaceAll(Chain{Group: group, Topic: local}.stem(), partitionInfix, "-partition_") + suffix
}

// durable keeps what has failed out of a topic that stores nothing.
func durable(topic string) string {
	if rest, ok := strings.CutPrefix(topic, "non-persistent://"); ok {
		return "persistent://" + rest
	}
	return topic
}

// cutPartition gives -1 for a name that is not a partition's.
func cutPartition(name string) (topic string, partition int32) {
	topic, digits, _ := strings.Cut(name, partitionInfix)
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return name, -1
	}
	return topic, int32(n)
}
