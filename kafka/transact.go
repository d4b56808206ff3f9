package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/checkpoint"
)

// A transactor adds transactions to the members of a listener (I10). It writes on a
// client of its own, so that a failure costs no member its place in the group.
type transactor struct {
	seekingConsumer
	members        []*consumer
	stopWhenFenced bool

	turn   chan struct{} // holds a token while the writer is in use
	writer *txnWriter
	bare   bareTxn // uses the writer's client

	aborted    chan struct{} // asks for a recovery
	unsettled  chan struct{} // asks only that the last transaction be ended
	life       context.Context
	end        context.CancelFunc
	recovering sync.WaitGroup
}

var _ driver.Transactor = (*transactor)(nil)

func transactionalID(prefix, unique string) string { return prefix + ":" + unique }

// newTransactor takes members that have not started, the listener's own group first.
// On an error the caller closes base.
func newTransactor(ctx context.Context, base seekingConsumer, members []*consumer, stopWhenFenced bool) (driver.Consumer, error) {
	first := members[0]
	if first.set.isolation == readUncommitted {
		return nil, errors.New("ExactlyOnce would handle records of aborted transactions: remove kgo.FetchIsolationLevel from Broker.Options")
	}
	ctx, cancel := context.WithTimeout(ctx, setupPatience)
	defer cancel()
	set, err := writerSettings(ctx, first.set, first.conn.Client)
	if err != nil {
		return nil, err
	}
	id := transactionalID(first.sub.Group, cmp.Or(option[string](first.conn.Client, kgo.InstanceID), rand.Text()))
	t := &transactor{
		seekingConsumer: base,
		members:         members,
		stopWhenFenced:  stopWhenFenced,
		turn:            make(chan struct{}, 1),
		writer:          &txnWriter{set: set, id: id, report: first.sub.Report},
		bare:            bareTxn{txnIdentity: txnIdentity{id: transactionalID(id, "offsets")}},
		aborted:         make(chan struct{}, 1),
		unsettled:       make(chan struct{}, 1),
	}
	if err := persist(ctx, func() error { return t.settle(ctx) }); err != nil {
		t.writer.close(ctx)
		return nil, err
	}
	for _, c := range members {
		c.member.startOver = t.startOver
	}
	t.life, t.end = context.WithCancel(context.Background())
	t.recovering.Go(t.recoverAlways)
	return t, nil
}

// Covers implements [driver.Transactor].
func (t *transactor) Covers(p driver.Progress) int64 {
	// A checkpoint must claim neither more nor less, whichever member stores it.
	limit := checkpoint.DefaultLimit
	for _, c := range t.members {
		limit = min(limit, c.metadataLimit)
	}
	for _, c := range t.members {
		c.metadataLimit = limit
	}
	return checkpoint.Covers(p, limit)
}

// Commit implements [driver.Consumer], with a transaction. No epoch fences a plain commit,
// so a late one could overwrite the offsets of a later transaction. It would also wait
// out a rebalance, and all outputs with it.
func (t *transactor) Commit(ctx context.Context, commits []driver.Commit) error {
	err := t.withWriter(ctx, func() error {
		shares, _ := t.share(commits)
		if len(shares) == 0 {
			return nil
		}
		if err := t.ready(ctx); err != nil {
			return err
		}
		if err := t.bare.commit(ctx, t.writer.client.conn.Client, shares); err != nil {
			return err
		}
		notePublished(shares)
		return nil
	})
	if err != nil {
		signal(t.unsettled) // the partitions' next owner would wait for it
		return fmt.Errorf("kafka: %w", err)
	}
	return nil
}

// Transact implements [driver.Transactor]. It leaves recovery to another goroutine,
// because a revoke may be waiting for it to return.
func (t *transactor) Transact(ctx context.Context, writes []driver.Write, commits []driver.Commit) (atFault []error, err error) {
	err = t.withWriter(ctx, func() (err error) {
		atFault, err = t.transact(ctx, writes, commits)
		return err
	})
	switch {
	case err == nil:
		return nil, nil
	case errors.Is(err, kerr.TransactionalIDAuthorizationFailed) && !errors.Is(err, driver.ErrRefused):
		err = idDenied(t.writer.id, err)
	case t.stopWhenFenced && isFenced(err):
		err = refused(fmt.Errorf("the listener was fenced, and Broker.StopWhenFenced is set: %w", err))
	}
	if !errors.Is(err, driver.ErrRefused) {
		t.startOver()
	}
	return atFault, fmt.Errorf("kafka: %w", err)
}

func (t *transactor) transact(ctx context.Context, writes []driver.Write, commits []driver.Commit) (atFault []error, err error) {
	shares, all := t.share(commits)
	if !all {
		return nil, errAssignmentEnded // and the transaction holds its outputs
	}
	if err := t.ready(ctx); err != nil {
		return nil, err
	}
	timeout, began := timeoutOf(t.writer.client.conn.Client), time.Now()
	atFault, err = t.publish(ctx, writes, shares)
	if took := time.Since(began); err != nil && took > timeout && !slices.ContainsFunc(atFault, isRefused) {
		err = fmt.Errorf("the transaction took %v, and kgo.TransactionTimeout is %v: raise that if this repeats: %w", took.Round(time.Millisecond), timeout, err)
	}
	return atFault, err
}

func (t *transactor) publish(ctx context.Context, writes []driver.Write, shares []share) (atFault []error, err error) {
	errs, err := t.writer.write(ctx, len(writes), func(i int) driver.Write { return writes[i] })
	if err != nil {
		return nil, err
	}
	if errs != nil {
		return errs, failureOf(errs)
	}
	client, txn := t.writer.client.conn.Client, txnIdentity{id: t.writer.id}
	if txn.producerID, txn.epoch, err = client.ProducerID(ctx); err != nil {
		return nil, err
	}
	for _, share := range shares {
		if err := share.send(ctx, client, txn); err != nil {
			return nil, err
		}
	}
	if err := t.writer.commit(ctx); err != nil {
		return nil, err
	}
	notePublished(shares)
	return nil, nil
}

// failureOf is the error of a transaction in which writes failed.
func failureOf(errs []error) error {
	_, err := firstFailure(errs)
	if errors.Is(err, driver.ErrRefused) {
		return errors.New(err.Error()) // a refused write does not end the listener
	}
	return err
}

func isFenced(err error) bool {
	return errors.Is(err, errEvicted) || isStaleGeneration(err) ||
		isAny(err, kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.UnknownMemberID, kerr.FencedInstanceID, kerr.FencedMemberEpoch)
}

func (t *transactor) withWriter(ctx context.Context, use func() error) error {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
		return use()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close implements [driver.Consumer].
func (t *transactor) Close(ctx context.Context) error {
	t.end()
	t.recovering.Wait()
	t.turn <- struct{}{} // a transaction under way ends with its own context
	t.bare.abort(ctx, t.members[0].conn.Client)
	t.writer.close(ctx)
	<-t.turn
	return t.seekingConsumer.Close(ctx)
}
