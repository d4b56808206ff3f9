package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func (w *world) newClient(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts,
		kgo.SeedBrokers(w.cluster.ListenAddrs()...), kgo.Dialer(w.network.DialContext),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MetadataMinAge(10*ms), kgo.RetryBackoffFn(func(int) time.Duration { return 10 * ms }), kgo.DisableClientMetrics(),
	)...)
	must(err)
	return client
}

// feed writes each burst of inputs at its time.
func (w *world) feed() {
	ctx, client := context.Background(), w.client
	if w.gaps {
		client = w.newClient(kgo.TransactionalID("feeder"))
		defer client.Close()
	}
	var burst []*kgo.Record
	for id, in := range w.inputs {
		burst = append(burst, &kgo.Record{
			Topic: sourceTopic, Partition: in.partition, Key: in.key, Value: in.body,
			Headers: []kgo.RecordHeader{numbered(idHeader, id)},
		})
		if id+1 < len(w.inputs) && w.inputs[id+1].at == in.at {
			continue
		}
		w.sleepUntil(in.at)
		if w.gaps {
			must(client.BeginTransaction())
		}
		must(client.ProduceSync(ctx, burst...).FirstErr())
		if w.gaps {
			must(client.EndTransaction(ctx, kgo.TransactionEndTry(!in.aborted)))
		}
		w.note(func(h *history, _ moment) {
			for _, r := range burst {
				h.offsets[number(headerOf(r, idHeader))] = r.Offset
			}
		})
		burst = nil
	}
}

// readBack notes what a read_committed reader finds in the topics that the group wrote.
func (w *world) readBack() {
	time.Sleep(2 * transactionTimeout) // so that none is open
	ends, from := map[place]int64{}, map[string]map[int32]kgo.Offset{}
	for _, topic := range w.forwarded() {
		for _, log := range w.cluster.PartitionInfos(topic) {
			if log.HighWatermark == 0 {
				continue
			}
			if from[topic] == nil {
				from[topic] = map[int32]kgo.Offset{}
			}
			ends[place{topic, log.Partition}], from[topic][log.Partition] = log.HighWatermark, kgo.NewOffset().At(0)
		}
	}
	client := w.newClient(kgo.ConsumePartitions(from), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var logs []stored
	for len(ends) > 0 && ctx.Err() == nil {
		client.PollFetches(ctx).EachRecord(func(r *kgo.Record) {
			at := place{r.Topic, r.Partition}
			if r.Offset+1 == ends[at] {
				delete(ends, at)
			}
			if r.Attrs.IsControl() {
				return
			}
			s := stored{place: at, offset: r.Offset, id: number(headerOf(r, idHeader)), invocation: number(headerOf(r, invocationHeader))}
			if r.Attrs.IsTransactional() {
				s.txn = txn{r.ProducerID, r.ProducerEpoch}
			}
			logs = append(logs, s)
		})
	}
	w.note(func(h *history, _ moment) { h.logs = slices.Clip(logs) })
}
