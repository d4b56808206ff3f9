package hearkentest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// declare creates the topics that the subscription names, and finds those that it matches.
func (c *consumer) declare() (created []driver.Event, err error) {
	if c.sub.Partitions != nil && c.sub.ExactlyOnce {
		return nil, fmt.Errorf("with Partitions there is no group, which ExactlyOnce rests on: use Listener.Topics: %w", errors.ErrUnsupported)
	}
	names := slices.Clone(c.sub.Topics)
	for _, p := range c.sub.Partitions {
		names = append(names, p.Topic)
		if have := max(c.broker.Partitions, 1); int(p.ID) >= have {
			err = errors.Join(err, fmt.Errorf("topic %q has no partition %d, only %d from 0: raise Broker.Partitions", p.Topic, p.ID, have))
		}
	}
	created, problem := c.addSources(append(names, c.newMatches()...))
	return created, errors.Join(err, problem)
}

// addSources has the consumer read the topics. Like the Kafka driver, it announces the
// dead-letter and retry topics that it creates for them.
func (c *consumer) addSources(names []string) (created []driver.Event, err error) {
	b := c.broker
	create := func(kind, name, source string) {
		if b.topics[name] != nil {
			return
		}
		if _, problem := b.ensureTopic(name); problem != nil {
			err = errors.Join(err, fmt.Errorf("the %s topic of %q: %w", kind, source, problem))
			return
		}
		created = append(created, driver.NewEvent(driver.TopicCreated, "created the "+kind+" topic", nil).At(name, -1, -1))
	}

	for _, source := range names {
		if slices.Contains(c.sources, source) {
			continue
		}
		if _, problem := b.ensureTopic(source); problem != nil {
			err = errors.Join(err, problem)
			continue
		}
		c.sources = append(c.sources, source)
		chain := c.chainOf(source)
		c.redrives[wire.RedriveTopic(chain.Group, source)], c.group.sources[source] = &chain, true
		if !c.sub.NoDeadLetter {
			create("dead-letter", cmp.Or(c.sub.DeadLetter, chain.DeadLetterTopic()), source)
		}
		for _, retry := range slices.Concat(chain.Topics(), b.strays(chain)) {
			create("retry", retry.Name, source)
			c.retries[retry.Name] = &retrySource{chain: chain, topic: retry}
		}
	}
	return created, err
}

// behind reports whether there are topics that the pattern has not been tried on.
func (c *consumer) behind() bool { return c.pattern != nil && c.tried < len(c.broker.names) }

// newMatches tries the pattern on the topics that have appeared since the last call.
func (c *consumer) newMatches() []string {
	names := slices.Clone(c.broker.names[c.tried:])
	c.tried += len(names)
	return slices.DeleteFunc(names, func(name string) bool { return !c.pattern.Adds(name) })
}

// discover takes on the new topics that the pattern matches.
func (c *consumer) discover() {
	matches := c.newMatches()
	c.late = append(c.late, matches...)
	created, err := c.addSources(matches)
	c.group.share()
	c.unlocked(func() {
		c.report(created)
		if err != nil {
			c.sub.Fail(err)
		}
	})
}

// reads reports whether a partition is among the consumer's. With fixed partitions it reads the
// same ones of its retry topics, since a retry keeps its partition.
func (c *consumer) reads(log *partitionLog) bool {
	if c.redrives[log.topic] != nil {
		return true
	}
	source := log.topic
	if retry := c.retries[log.topic]; retry != nil {
		source = retry.chain.Topic
	}
	if c.sub.Partitions != nil {
		return slices.Contains(c.sub.Partitions, driver.Partition{Topic: source, ID: log.partition})
	}
	return slices.Contains(c.sources, source)
}
