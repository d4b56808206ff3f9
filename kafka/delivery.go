package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
	"github.com/hearken-go/hearken/internal/wire"
)

// A delivery is one call's records, sent in as few flights as their fate allows.
type delivery struct {
	*producer
	total int
	errs  []error // nil until one fails

	// blocked has the topics where a record has failed in a way that may pass.
	// Later ones fail with it, or a retry would be out of order.
	blocked map[string]error
}

// deliver sends parcels in order. When the broker refuses a batch, it halves the
// flights until the record at fault flies alone.
func (p *producer) deliver(ctx context.Context, parcels []parcel) []error {
	d := delivery{producer: p, total: len(parcels)}
	queue := d.addressAll(ctx, parcels)
	for width := len(queue); len(queue) > 0; {
		run := nextRun(queue, min(width, int(p.maxRecords/4)+1))
		alone := len(run) == 1 && (run[0].alone || run[0].suspect)
		results := d.send(ctx, run, alone)
		if results == nil {
			if !alone {
				run[0].dest.inClient.Store(true)
			}
			queue, width = queue[len(run):], min(2*width, d.total)
			continue
		}
		var again []parcel
		for i, err := range results {
			if err != nil && d.retries(ctx, &run[i], err, alone) {
				again = append(again, run[i])
			}
		}
		queue, width = slices.Concat(again, queue[len(run):]), max(len(run)/2, 1)
		queue = slices.DeleteFunc(queue, func(p parcel) bool { return d.isBlocked(&p) })
	}
	return d.errs
}

// addressAll returns the parcels that can be sent.
func (d *delivery) addressAll(ctx context.Context, parcels []parcel) []parcel {
	kept, missing := 0, d.missingReplyTopics(ctx, parcels)
	for i := range parcels {
		if parcels[i].Reply && missing[parcels[i].Topic] {
			d.fail(&parcels[i], replyTopicGone(parcels[i].Topic))
			continue
		}
		if d.isBlocked(&parcels[i]) {
			continue
		}
		if err := d.address(ctx, &parcels[i]); err != nil {
			d.fail(&parcels[i], err)
			continue
		}
		if kept != i {
			parcels[kept] = parcels[i]
		}
		kept++
	}
	return parcels[:kept]
}

// nextRun is the head of the queue that may be in flight together. The first
// record of a topic goes ahead: the client would queue the rest in its own time,
// unseen by [boarding].
func nextRun(queue []parcel, width int) []parcel {
	queue = queue[:min(width, len(queue))]
	for i := range queue {
		if queue[i].alone || !queue[i].dest.inClient.Load() {
			return queue[:max(i, 1)]
		}
	}
	return queue
}

func (d *delivery) send(ctx context.Context, run []parcel, alone bool) []error {
	if !alone {
		return d.fly(ctx, d.conn.Client, run)
	}
	client, err := d.soloClient()
	if err != nil {
		return []error{err}
	}
	// The solo client places no record while it is behind on a topic that has grown.
	began := time.Now()
	for {
		errs := d.fly(ctx, client, run)
		if errs == nil || errs[0] == nil || !isUnplaced(errs[0]) || time.Since(began) > answerPatience {
			return errs
		}
		client.ForceMetadataRefresh()
		pause.For(ctx, backoff(1))
	}
}

// retries reports whether a failed parcel goes again, and fails it if not.
func (d *delivery) retries(ctx context.Context, parcel *parcel, err error, wasAlone bool) bool {
	tooLarge := isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge)
	invalid := isAny(err, kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.CorruptMessage)
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case d.conn.Context().Err() != nil:
		err = kgo.ErrClientClosed
	case (tooLarge || invalid) && !wasAlone:
		parcel.suspect = true
		return true
	case tooLarge && parcel.Source != "" && !parcel.cut:
		wire.Fit(&parcel.Outgoing, 0)
		parcel.cut, parcel.alone = true, true
		return true
	case tooLarge:
		err = refused(fmt.Errorf("a record of %d bytes is too large for topic %q: raise its max.message.bytes: %w", parcel.Size(), parcel.Topic, err))
	case invalid:
		err = refused(fmt.Errorf("topic %q does not admit the record, as a compacted one admits none without a key: %w", parcel.Topic, err))
	case isDenied(err):
		err = refused(fmt.Errorf("topic %q is denied: grant WRITE on it: %w", parcel.Topic, err))
	case errors.Is(err, kerr.InvalidTopicException):
		err = refused(fmt.Errorf("topic %q cannot be written: %w", parcel.Topic, err))
	case !parcel.readdressed && (parcel.dest.deleted.Load() || isAny(err, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID)):
		if err = d.readdress(ctx, parcel); err == nil {
			return true
		}
	case errors.Is(err, errBystander):
		return true
	case parcel.Partition != nil && parcel.dest.grown && time.Since(parcel.dest.checked) < recheckAfter:
		pause.For(ctx, backoff(0)) // the client is still learning of the partition
		return true
	default:
		err = fmt.Errorf("write to topic %q: %w", parcel.Topic, err)
	}
	d.fail(parcel, err)
	return false
}

// readdress follows a topic that has been deleted, and perhaps created again.
func (d *delivery) readdress(ctx context.Context, parcel *parcel) error {
	parcel.readdressed = true
	if err := d.blocked[parcel.Topic]; err != nil {
		return err
	}
	if d.destinations.cached(parcel.Topic) == parcel.dest {
		if _, err := d.destinations.lookUp(ctx, parcel.Topic, parcel.Source); err != nil {
			return err
		}
	}
	return d.address(ctx, parcel)
}

func (d *delivery) isBlocked(parcel *parcel) bool {
	err := d.blocked[parcel.Topic]
	if err != nil {
		d.fail(parcel, err)
	}
	return err != nil
}

func (d *delivery) fail(parcel *parcel, err error) {
	if d.errs == nil {
		d.errs, d.blocked = make([]error, d.total), map[string]error{}
	}
	if lostReceipt(&parcel.Write, err) {
		err = refused(err)
	}
	d.errs[parcel.index] = fmt.Errorf("kafka: %w", err)
	if !errors.Is(err, driver.ErrRefused) {
		d.blocked[parcel.Topic] = err
	}
}
