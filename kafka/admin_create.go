package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
)

// spreadPatience is how long a change to a topic may take to show.
const spreadPatience = 10 * time.Second

// create makes a missing topic. Another member of the group may get there first.
func (a *admin) create(ctx context.Context, spec Topic, role string) (*topicInfo, error) {
	if a.noCreate {
		return nil, fmt.Errorf("%s %q does not exist, and Broker.NoCreate is set: create it", role, spec.Name)
	}
	configs := make(map[string]*string, len(spec.Configs))
	for key, value := range spec.Configs {
		configs[key] = &value
	}
	const clusterDefault = -1
	partitions, replication := int32(cmp.Or(spec.Partitions, clusterDefault)), int16(cmp.Or(spec.Replication, clusterDefault))
	var created kadm.CreateTopicResponse
	err := ofController(ctx, func() (err error) {
		created, err = kadm.NewClient(a.client).CreateTopic(ctx, partitions, replication, configs, spec.Name)
		return err
	})
	switch {
	case err == nil:
		a.report(driver.NewEvent(driver.TopicCreated, fmt.Sprintf("created %s %q", role, spec.Name), nil).At(spec.Name, -1, -1))
	case isDenied(err):
		return nil, fmt.Errorf("%s %q does not exist, and creating it was denied: create it, or grant CREATE on it: %w", role, spec.Name, err)
	case !errors.Is(err, kerr.TopicAlreadyExists):
		return nil, fmt.Errorf("%s %q does not exist, and creating it failed: %w", role, spec.Name, withDetail(explain(err), created.ErrMessage))
	}
	return a.await(ctx, spec.Name, 1, false, spreadPatience)
}

// grow adds partitions to a topic, up to the number wanted.
func (a *admin) grow(ctx context.Context, topic *topicInfo, want int) (*topicInfo, error) {
	short := fmt.Sprintf("topic %q has %d of its %d declared partitions", topic.name, topic.partitions, want)
	if a.noCreate {
		return nil, errors.New(short + ", and Broker.NoCreate is set: add the rest")
	}
	var grown kadm.CreatePartitionsResponses
	err := ofController(ctx, func() (err error) {
		grown, err = kadm.NewClient(a.client).UpdatePartitions(ctx, want, topic.name)
		return cmp.Or(err, grown[topic.name].Err)
	})
	switch {
	case isDenied(err):
		return nil, fmt.Errorf("%s, and adding the rest was denied: add them, or grant ALTER on it: %w", short, err)
	case err != nil && !errors.Is(err, kerr.InvalidPartitions): // which another member causes by getting there first
		return nil, fmt.Errorf("%s, and adding the rest failed: %w", short, withDetail(explain(err), grown[topic.name].ErrMessage))
	}
	now, awaitErr := a.await(ctx, topic.name, want, false, spreadPatience)
	if awaitErr == nil && now.partitions < want {
		return nil, fmt.Errorf("%s, and the rest did not appear: %w", short, cmp.Or(err, context.DeadlineExceeded))
	}
	return now, awaitErr
}

// ofController repeats a request that the controller is too busy for, or that is over the client's quota.
func ofController(ctx context.Context, request func() error) error {
	for failures := 0; ; failures++ {
		if err := request(); !kerr.IsRetriable(err) || !pause.For(ctx, backoff(failures)) {
			return err
		}
	}
}

func withDetail(err error, detail string) error {
	if detail == "" {
		return err
	}
	return fmt.Errorf("%w (%s)", err, detail)
}
