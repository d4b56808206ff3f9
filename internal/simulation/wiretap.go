package simulation

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/internal/checkpoint"
)

// An exchange is a request on its way, from which the history learns of commits,
// writes and the offsets that a member was told.
type exchange struct {
	*link
	frame   []byte
	key     kmsg.Key
	request kmsg.Request // nil if it is of no interest
	sent    moment
}

// must ends a simulation that cannot go on for reasons of its own.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (l *link) overhear(frame []byte) *exchange {
	r := kbin.Reader{Src: frame[4:]}
	x := &exchange{link: l, frame: frame, key: kmsg.Key(r.Int16())}
	l.note(func(h *history, now moment) { x.sent, h.runs[l.run].lastRequest = now, now })
	switch x.key {
	case kmsg.Produce, kmsg.OffsetCommit, kmsg.TxnOffsetCommit, kmsg.OffsetFetch:
	default:
		return x
	}
	x.request = x.key.Request()
	x.request.SetVersion(r.Int16())
	r.Int32()          // the correlation id
	r.NullableString() // the client id
	kmsg.SkipTags(&r)
	must(x.request.ReadFrom(r.Src))

	var commits []report
	switch req := x.request.(type) {
	case *kmsg.OffsetCommitRequest:
		for _, t := range req.Topics {
			for _, p := range t.Partitions {
				commits = append(commits, x.report(t.Topic, t.TopicID, p.Partition, p.Offset, p.Metadata))
			}
		}
	case *kmsg.TxnOffsetCommitRequest:
		for _, t := range req.Topics {
			for _, p := range t.Partitions {
				commit := x.report(t.Topic, t.TopicID, p.Partition, p.Offset, p.Metadata)
				commit.txn = txn{req.ProducerID, req.ProducerEpoch}
				commits = append(commits, commit)
			}
		}
		l.mu.Lock()
		l.txnID = req.TransactionalID
		l.mu.Unlock()
	}
	l.noteOf(l.run, func(h *history, _ moment) { h.commits = append(h.commits, commits...) })
	return x
}

func (x *exchange) topicOf(name string, id [16]byte) *kfake.TopicInfo {
	if name != "" {
		return x.cluster.TopicInfo(name)
	}
	return x.cluster.TopicIDInfo(id)
}

func (x *exchange) report(name string, id [16]byte, partition int32, offset int64, metadata *string) report {
	topic := x.topicOf(name, id)
	progress, _, err := checkpoint.Decode(*cmp.Or(metadata, new("")), offset, topic.TopicID)
	must(err)
	return report{run: x.run, place: place{topic.Topic, partition}, Progress: progress, moment: x.sent}
}

// answered notes what the broker has done, and returns a function to call if the member hears of it.
func (x *exchange) answered(frame []byte) (heard func()) {
	var writes []*write
	var fetches []report
	switch req := x.request.(type) {
	case *kmsg.ProduceRequest:
		writes = x.appended(req, decode[*kmsg.ProduceResponse](req, frame))
		x.note(func(h *history, _ moment) { h.writes = append(h.writes, writes...) })
	case *kmsg.OffsetFetchRequest:
		fetches = x.told(decode[*kmsg.OffsetFetchResponse](req, frame))
	default:
		return func() {}
	}
	return func() {
		x.noteOf(x.run, func(h *history, now moment) {
			for _, w := range writes {
				w.confirmed = now
			}
			for _, fetch := range fetches {
				fetch.moment = now
				h.fetches = append(h.fetches, fetch)
			}
		})
	}
}

func decode[Response kmsg.Response](req kmsg.Request, frame []byte) Response {
	r := kbin.Reader{Src: frame[8:]} // past the size and the correlation id
	kmsg.SkipTags(&r)
	resp := req.ResponseKind()
	must(resp.ReadFrom(r.Src))
	return resp.(Response)
}

func (x *exchange) told(resp *kmsg.OffsetFetchResponse) (fetches []report) {
	for _, g := range resp.Groups {
		for _, t := range g.Topics {
			for _, p := range t.Partitions {
				if g.ErrorCode == 0 && p.ErrorCode == 0 && p.Offset >= 0 {
					fetches = append(fetches, x.report(t.Topic, t.TopicID, p.Partition, p.Offset, p.Metadata))
				}
			}
		}
	}
	return fetches
}

func (x *exchange) appended(req *kmsg.ProduceRequest, resp *kmsg.ProduceResponse) (writes []*write) {
	accepted := map[place]bool{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			accepted[place{x.topicOf(t.Topic, t.TopicID).Topic, p.Partition}] = p.ErrorCode == 0
		}
	}
	for _, t := range req.Topics {
		topic := x.topicOf(t.Topic, t.TopicID).Topic
		for _, p := range t.Partitions {
			if accepted[place{topic, p.Partition}] {
				writes = append(writes, x.unpack(topic, p.Records)...)
			}
		}
	}
	return writes
}

func (x *exchange) unpack(topic string, raw []byte) (writes []*write) {
	var batch kmsg.RecordBatch
	must(batch.ReadFrom(raw))
	records, err := kfake.BatchRecords(batch)
	must(err)
	for _, r := range records {
		record := &kgo.Record{Key: r.Key, Value: r.Value}
		for _, header := range r.Headers {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: header.Key, Value: header.Value})
		}
		w := &write{
			run: x.run, id: number(headerOf(record, idHeader)), invocation: number(headerOf(record, invocationHeader)),
			topic: topic, record: record, sent: x.sent, confirmed: never,
		}
		const transactional = 1 << 4
		if batch.Attributes&transactional != 0 {
			w.txn = txn{batch.ProducerID, batch.ProducerEpoch}
		}
		writes = append(writes, w)
	}
	return writes
}

func headerOf(r *kgo.Record, key string) []byte {
	for _, header := range r.Headers {
		if header.Key == key {
			return header.Value
		}
	}
	return nil
}
