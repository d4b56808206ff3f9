package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/internal/pause"
)

// A txnIdentity is what the broker fences a transaction's requests by.
type txnIdentity struct {
	id         string
	producerID int64
	epoch      int16
}

// A bareTxn runs the transactions that hold offsets alone, one at a time.
//
// The client does not end a transaction in which it produced nothing, and would not learn
// of the new epoch if we ended one for it. So these have an id of their own, and use the
// client only to carry requests.
type bareTxn struct {
	txnIdentity
	started bool // the identity is known
	open    bool // a transaction has begun, and is not known to have committed
}

// ready makes the broker finish or abort what was left, and fence what is still in flight.
func (b *bareTxn) ready(ctx context.Context, client *kgo.Client) error {
	if b.started && !b.open {
		return nil
	}
	req := kmsg.NewPtrInitProducerIDRequest()
	req.TransactionalID = &b.id
	req.TransactionTimeoutMillis = int32(timeoutOf(client).Milliseconds())
	for failures := 0; ; failures++ {
		resp, err := req.RequestWith(ctx, client)
		if err == nil {
			err = kerr.ErrorForCode(resp.ErrorCode)
		}
		if err == nil {
			b.producerID, b.epoch, b.started, b.open = resp.ProducerID, resp.ProducerEpoch, true, false
			return nil
		}
		if !isAny(err, kerr.ConcurrentTransactions) || !pause.For(ctx, backoff(min(failures, 2))) {
			return startError(b.id, err)
		}
	}
}

// commit stores the shares in one transaction.
func (b *bareTxn) commit(ctx context.Context, client *kgo.Client, shares []share) error {
	b.open = true
	for _, share := range shares {
		if err := share.send(ctx, client, b.txnIdentity); err != nil {
			return err
		}
	}
	req := kmsg.NewPtrEndTxnRequest()
	req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Commit = b.id, b.producerID, b.epoch, true
	resp, err := req.RequestWith(ctx, client)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("commit: %w", explain(err))
	}
	if resp.Version > lastBeforeEpochBumps && resp.ProducerID >= 0 {
		b.producerID, b.epoch = resp.ProducerID, resp.ProducerEpoch
	}
	b.open = false
	return nil
}

// abort tries to spare the partitions' next owner a wait for the time-out.
func (b *bareTxn) abort(ctx context.Context, client *kgo.Client) {
	if b.open {
		ctx, cancel := context.WithTimeout(ctx, abortPatience)
		defer cancel()
		_ = b.ready(ctx, client) // see abortPatience
	}
}
