package kafka

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hearken-go/hearken/driver"
)

// An archive reads dead letters in no group, and sends them back.
type archive struct {
	producer *producer // it creates no topic
	admin    *admin    // it may create ledgers
	spring   *SpringRetry

	noTransactions atomic.Bool // one has been denied
}

var _ driver.Archivist = (*Broker)(nil)

// OpenArchive implements [driver.Archivist]. Programs call deadletter.Open instead.
func (b *Broker) OpenArchive(ctx context.Context) (driver.Archive, error) {
	set, err := b.settings()
	if err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	set.declared, set.noCreate = nil, true
	p, err := openProducer(ctx, set)
	if err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	admin := *p.destinations.admin
	admin.noCreate = b.NoCreate
	return &archive{producer: p, admin: &admin, spring: set.spring}, nil
}

// Close implements [driver.Archive].
func (a *archive) Close() error { return a.producer.Close() }

var (
	deadLetterName = regexp.MustCompile(`(?i)(^|[-._])(dlt|dlq|dead[-._]?letters?)($|[-._])`)
	companionName  = regexp.MustCompile(`\.(ledger|redrive|retry\.\d+)$`)
)

func (a *archive) holdsDeadLetters(topic string) bool {
	if a.spring != nil && a.spring.DeadLetterSuffix != "" && strings.HasSuffix(topic, a.spring.DeadLetterSuffix) {
		return true
	}
	return deadLetterName.MatchString(topic) && !companionName.MatchString(topic)
}

// Topics implements [driver.Archive].
func (a *archive) Topics(ctx context.Context) ([]driver.ArchiveTopic, error) {
	names, err := a.admin.list(ctx)
	if err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !a.holdsDeadLetters(name) })
	topics, err := a.admin.locate(ctx, false, names...)
	if err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	var partitions []topicPartition
	for _, topic := range topics {
		partitions = append(partitions, topic.allPartitions()...)
	}
	logs, _ := listBounds(ctx, a.admin.client, partitions) // a leader that is down only lowers a count
	letters := map[string]int64{}
	for tp, log := range logs {
		letters[tp.topic] += log.end - log.start
	}
	var found []driver.ArchiveTopic
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		found = append(found, driver.ArchiveTopic{Name: name, Letters: letters[name]})
	}
	return found, ctx.Err()
}

func (t *topicInfo) allPartitions() []topicPartition {
	partitions := make([]topicPartition, t.partitions)
	for i := range partitions {
		partitions[i] = topicPartition{t.name, int32(i)}
	}
	return partitions
}
