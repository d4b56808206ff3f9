package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/internal/pause"
)

const (
	partitions = 8
	// metadataMinAge lets a client see a new topic at once.
	metadataMinAge = 10 * time.Millisecond
)

// A cluster is Kafka as one invocation uses it.
type cluster struct {
	brokers []string
	admin   *kadm.Client
	prefix  string // of every topic and group that close deletes
	named   int
}

func connect(brokers []string) (*cluster, error) {
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(brokers...), kgo.MetadataMinAge(metadataMinAge))
	if err != nil {
		return nil, err
	}
	return &cluster{brokers: brokers, admin: admin, prefix: uniqueName()}, nil
}

func uniqueName() string { return "hearken-bench-" + strings.ToLower(rand.Text()[:10]) }

// newName returns an unused name for a temporary topic or group.
func (c *cluster) newName() string {
	c.named++
	return fmt.Sprintf("%s-%d", c.prefix, c.named)
}

func (c *cluster) createTopic(ctx context.Context, name string) error {
	if _, err := c.admin.CreateTopic(ctx, partitions, -1, map[string]*string{"retention.ms": new("-1")}, name); err != nil {
		return fmt.Errorf("create topic %s: %w", name, err)
	}
	return eventually(ctx, func() error { // its partitions have leaders only a moment later
		_, err := c.sizes(ctx, name)
		return err
	})
}

// eventually repeats a check of what the broker does in its own time.
func eventually(ctx context.Context, check func() error) error {
	for deadline := time.Now().Add(15 * time.Second); ; {
		if err := check(); err == nil || time.Now().After(deadline) || !pause.For(ctx, 50*time.Millisecond) {
			return err
		}
	}
}

// createTopics makes a temporary topic for each name, and first fills in those that are empty.
func (c *cluster) createTopics(ctx context.Context, names ...*string) error {
	for _, name := range names {
		*name = cmp.Or(*name, c.newName())
		if err := c.createTopic(ctx, *name); err != nil {
			return err
		}
	}
	return nil
}

// discard deletes a run's topics at once, since they are large enough to crowd the page cache.
func (c *cluster) discard(ctx context.Context, topics ...string) error {
	_, err := c.admin.DeleteTopics(ctx, topics...)
	return err
}

// sizes returns the number of records in each partition of a topic.
func (c *cluster) sizes(ctx context.Context, topic string) ([]int64, error) {
	ends, err := c.admin.ListEndOffsets(ctx, topic)
	if err = cmp.Or(err, ends.Error()); err != nil {
		return nil, fmt.Errorf("list the offsets of %s: %w", topic, err)
	}
	sizes := make([]int64, len(ends[topic]))
	for p, end := range ends[topic] {
		sizes[p] = end.Offset
	}
	return sizes, nil
}

// read calls visit with every record of a topic, but for those of aborted transactions.
func (c *cluster) read(ctx context.Context, topic string, visit func(*kgo.Record) error) error {
	sizes, err := c.sizes(ctx, topic)
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(c.brokers...), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer client.Close()

	for unread := sizes; sum(unread) > 0; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			if r.Offset+1 >= unread[r.Partition] {
				unread[r.Partition] = 0
			}
			if r.Attrs.IsControl() {
				continue
			}
			if err := visit(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// committed returns a group's offset in each partition of a topic, or 0 where it has none.
func (c *cluster) committed(ctx context.Context, group, topic string) ([]int64, error) {
	offsets, err := c.admin.FetchOffsets(kadm.RequireStable(ctx), group)
	if err = cmp.Or(err, offsets.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("fetch the offsets of %s: %w", group, err)
	}
	committed := make([]int64, partitions)
	for p, offset := range offsets[topic] {
		committed[p] = max(offset.At, 0)
	}
	return committed, nil
}

// close deletes the temporary topics and groups, after an interrupt too.
func (c *cluster) close(ctx context.Context) error {
	defer c.admin.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()

	ours := func(names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, c.prefix) })
	}
	groups, groupsErr := c.admin.ListGroups(ctx)
	if groupsErr == nil {
		_, groupsErr = c.admin.DeleteGroups(ctx, ours(groups.Groups())...)
	}
	topics, topicsErr := c.admin.ListTopics(ctx)
	if topicsErr == nil {
		_, topicsErr = c.admin.DeleteTopics(ctx, ours(topics.Names())...)
	}
	if err := errors.Join(groupsErr, topicsErr); err != nil {
		return fmt.Errorf("delete the topics and groups named %s-*: %w", c.prefix, err)
	}
	return nil
}

func sum(numbers []int64) int64 {
	var total int64
	for _, n := range numbers {
		total += n
	}
	return total
}
