package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A parcel is a record on its way.
type parcel struct {
	driver.Write
	index int // in the caller's slice
	dest  *destination

	alone       bool // it must have a batch to itself
	suspect     bool // it was in a batch that the broker refused
	cut         bool // its failure texts are as short as they can be
	readdressed bool // its topic has been looked up a second time
}

// address finds the parcel's topic and makes the parcel fit it.
func (p *producer) address(ctx context.Context, parcel *parcel) error {
	if parcel.Exchange != "" {
		return refused(fmt.Errorf("an exchange on Kafka: set Outgoing.Topic instead: %w", errors.ErrUnsupported))
	}
	if parcel.Topic = cmp.Or(parcel.Topic, p.set.defaultTopic); parcel.Topic == "" {
		return refused(errors.New("the record has no topic: set Outgoing.Topic"))
	}
	var err error
	if parcel.dest, err = p.destinations.find(ctx, parcel.Topic, parcel.Source); err != nil {
		return err
	}
	err = p.fit(parcel)
	if err != nil && time.Since(parcel.dest.checked) > recheckAfter {
		if parcel.dest, err = p.destinations.lookUp(ctx, parcel.Topic, parcel.Source); err != nil {
			return err
		}
		err = p.fit(parcel)
	}
	if err != nil {
		return refused(err)
	}
	return nil
}

// fit adapts a forwarded record to its destination, and checks any other against it.
func (p *producer) fit(parcel *parcel) error {
	out, dest, forwarded := &parcel.Outgoing, parcel.dest, parcel.Source != ""
	if out.Partition != nil && (*out.Partition < 0 || int(*out.Partition) >= dest.partitions) {
		if !forwarded {
			return fmt.Errorf("topic %q has partitions 0 to %d, not %d: leave Outgoing.Partition nil to choose by key",
				out.Topic, dest.partitions-1, *out.Partition)
		}
		out.Partition = nil
	}

	size, room := out.Size(), dest.room(out)
	// A record that is too large with no texts at all depends on compression, so
	// it keeps them until the broker objects.
	if forwarded && size > room && len(out.Key)+len(out.Body) < room {
		wire.Fit(out, room)
		size = out.Size()
	}
	const smallestBatchLimit = 512 // so most records need not ask for the real one
	if size <= room && size+framing(out) <= smallestBatchLimit {
		parcel.alone = false
		return nil
	}
	batchLimit := int(p.destinations.clientLimit(out.Topic))
	if !forwarded && dest.limit > 0 && size > max(dest.limit, batchLimit, defaultLimit) {
		return fmt.Errorf("a record of %d bytes is above the %d of topic %q: send less, or raise its max.message.bytes: %w",
			size, dest.limit, out.Topic, kerr.MessageTooLarge)
	}
	parcel.alone = size > room || size+framing(out) > batchLimit
	return nil
}
