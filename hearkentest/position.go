package hearkentest

import (
	"context"
	"fmt"
	"slices"

	"github.com/hearken-go/hearken/driver"
)

// Locate implements [driver.Seeker].
func (c *consumer) Locate(ctx context.Context, assignments []*driver.Assignment, to driver.Position) ([]int64, error) {
	b := c.broker
	b.lock()
	defer b.mu.Unlock()
	if err := c.check(ctx); err != nil {
		return nil, err
	}
	offsets := make([]int64, len(assignments))
	for i, a := range assignments {
		var err error
		if offsets[i], err = b.logs(a.Topic)[a.Partition].locate(to); err != nil {
			return nil, err
		}
	}
	return offsets, nil
}

func (l *partitionLog) locate(to driver.Position) (int64, error) {
	switch to.Kind {
	case driver.Latest:
		return l.end(), nil
	case driver.AtOffset:
		if to.Offset < 0 || to.Offset > l.end() {
			return 0, fmt.Errorf("%s partition %d has offsets 0 to %d, not %d", l.topic, l.partition, l.end(), to.Offset)
		}
		return to.Offset, nil
	case driver.AtTime:
		if i := slices.IndexFunc(l.records, func(r driver.Record) bool { return !r.Time.Before(to.Time) }); i >= 0 {
			return int64(i), nil
		}
		return l.end(), nil
	case driver.RequireStored:
		return 0, fmt.Errorf("%s partition %d has no stored offset, and Start is RequireStored", l.topic, l.partition)
	default:
		return 0, nil
	}
}
