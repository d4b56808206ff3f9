package kafka_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

// A relay is a topic of numbered records, and one for their copies.
type relay struct {
	*cluster
	t              *testing.T
	group, in, out string
}

func newRelay(t *testing.T, c *cluster, records int, outConfigs ...string) *relay {
	r := &relay{c, t, newGroup(), c.Topic(t, 1), c.Topic(t, 1, outConfigs...)}
	c.Fill(t, r.in, 0, records)
	return r
}

// member copies each record exactly once, after edit has had its say.
func (r *relay) member(edit func(message, *hearken.Outgoing)) *member {
	m := newMember(r.t, r.group, r.in, func(_ context.Context, msg message) error {
		out := hearken.Outgoing{Topic: r.out, Key: msg.Key, Body: msg.Value}
		if edit != nil {
			edit(msg, &out)
		}
		msg.Send(out)
		return nil
	})
	m.ExactlyOnce = true
	return m
}

// want waits until n inputs are committed, and checks that each has one copy or, if dead, one dead letter.
func (r *relay) want(n int64, dead ...int64) {
	r.t.Helper()
	r.AwaitCommitted(r.t, r.group, r.in, 0, n)
	copied := slices.DeleteFunc(span(0, n), func(i int64) bool { return slices.Contains(dead, i) })
	wantKeys(r.t, r.cluster, r.out, copied)
	wantKeys(r.t, r.cluster, r.in+"-dlt", dead)
}

func wantKeys(t *testing.T, c *cluster, topic string, want []int64) {
	t.Helper()
	var got []int64
	for _, record := range c.ReadAll(t, topic) {
		key, err := strconv.ParseInt(string(record.Key), 10, 64)
		must(t, err)
		got = append(got, key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s has keys %v, want %v", topic, got, want)
	}
}

// hasOutputs is false for the requests of a transaction that holds offsets alone.
func hasOutputs(req kmsg.Request) bool {
	var id string
	switch req := req.(type) {
	case *kmsg.TxnOffsetCommitRequest:
		id = req.TransactionalID
	case *kmsg.EndTxnRequest:
		id = req.TransactionalID
	}
	return !strings.HasSuffix(id, ":offsets")
}

func wantAborts(m *member, n int) {
	m.t.Helper()
	if got := len(m.eventsOf(hearken.EventAborted)); got != n {
		m.t.Errorf("%d transactions aborted, want %d", got, n)
	}
}

func TestOutputThatCannotBeWrittenDeadLettersItsInputAlone(t *testing.T) {
	for name, spoil := range map[string]func(*hearken.Outgoing){
		"oversize":              func(out *hearken.Outgoing) { out.Body = noise(2 << 20) },
		"large for its topic":   func(out *hearken.Outgoing) { out.Body = noise(200_000) },
		"refused by the broker": func(out *hearken.Outgoing) { out.Key = nil },
	} {
		t.Run(name, func(t *testing.T) {
			kafkatest.Each(t, func(t *testing.T, c *cluster) {
				r := newRelay(t, c, 100, "max.message.bytes=100000", "cleanup.policy=compact")
				if c.Fake != nil && name == "refused by the broker" {
					t.Skip("kfake admits a record with no key")
				}
				r.member(func(msg message, out *hearken.Outgoing) {
					if msg.Offset == 40 {
						spoil(out)
					}
				}).start(brokerOf(c))
				r.want(100, 40)
			})
		})
	}
}

func TestOutputThatFitsOnlyCompressedJoinsItsTransaction(t *testing.T) {
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		r := newRelay(t, c, 10, "max.message.bytes=100000")
		r.member(func(msg message, out *hearken.Outgoing) {
			if msg.Offset == 4 {
				out.Body = bytes.Repeat([]byte("compressible"), 50_000)
			}
		}).start(brokerOf(c))
		r.want(10)
	})
}

func TestFailedTransactionIsReadAgainFromTheBrokersOffsets(t *testing.T) {
	for name, fault := range map[string]kfake.Fault{
		"fenced at the end":     {Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.ProducerFenced},
		"fenced by the group":   {Keys: []kmsg.Key{kmsg.TxnOffsetCommit}, Err: kerr.UnknownMemberID},
		"fenced while it wrote": {Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidProducerEpoch},
	} {
		fault.When = hasOutputs
		t.Run(name, func(t *testing.T) {
			r := newRelay(t, kafkatest.Fake(t), 10)
			r.Fake.Fault(fault)
			m := r.member(nil).start(brokerOf(r.cluster))
			r.want(10)
			wantAborts(m, 1)
		})
		t.Run(name+" and set to stop", func(t *testing.T) {
			r := newRelay(t, kafkatest.Fake(t), 10)
			r.Fake.Fault(fault)
			broker := brokerOf(r.cluster, kgo.TransactionTimeout(2*time.Second)) // a feigned fence aborts nothing
			broker.StopWhenFenced = true
			wantError(t, r.member(nil).start(broker).wait(), "fenced", "StopWhenFenced")
			if offset, _ := r.Committed(t, r.group, r.in, 0); offset > 0 {
				t.Errorf("offset %d is committed", offset)
			}
			r.member(nil).start(brokerOf(r.cluster))
			r.want(10)
		})
	}
}

func TestNewGenerationAbortsNothing(t *testing.T) {
	r := newRelay(t, kafkatest.Fake(t), 10)
	r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.TxnOffsetCommit}, Err: kerr.IllegalGeneration, Count: 2, When: hasOutputs})
	m := r.member(nil).start(brokerOf(r.cluster))
	r.want(10)
	wantAborts(m, 0)
}

func TestLostAnswerToACommitRepeatsNothing(t *testing.T) {
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		r := newRelay(t, c, 10)
		var produced, lost atomic.Bool
		m := r.member(nil).start(brokerOf(c, kgo.RequestRetries(0), intercept(func(key kmsg.Key) error {
			if key == kmsg.Produce {
				produced.Store(true)
			}
			if key == kmsg.EndTxn && produced.Load() && !lost.Swap(true) {
				return io.ErrUnexpectedEOF
			}
			return nil
		})))
		wantError(t, m.awaitEvent(hearken.EventAborted).Err, "outcome", "unknown")
		c.Produce(t, &kgo.Record{Topic: r.in, Key: []byte("10")})
		r.want(11)
	})
}

func TestCheckpointsShrinkUnderTransactions(t *testing.T) {
	const records = 1000
	r := newRelay(t, kafkatest.Fake(t), records)
	run := func() (*member, <-chan delivery) {
		m, held := r.member(nil), make(chan delivery, 10*records)
		m.Order, m.Workers = hearken.Unordered, records
		m.Handler = hearken.Async(hearken.Bytes, func(_ context.Context, msg message, ack hearken.Ack) {
			msg.Send(hearken.Outgoing{Topic: r.out, Key: msg.Key})
			if msg.Offset%2 == 0 {
				held <- delivery{msg.Record, ack}
			} else {
				ack.Done(nil)
			}
		})
		m.Grace = time.Millisecond
		return m.start(brokerOf(r.cluster)), held
	}
	abandon := func(m *member) {
		m.stop()
		_ = m.wait() // it reports the records that are still held
	}
	m, _ := run()
	kafkatest.Eventually(t, "the odd records' outputs", func() bool { return len(r.ReadAll(t, r.out)) == records/2 })
	abandon(m)

	// One refusal lowers the next member's limit below what its inherited checkpoint needs.
	r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.TxnOffsetCommit, kmsg.OffsetCommit}, Err: kerr.OffsetMetadataTooLarge})
	m, held := run()
	kafkatest.Eventually(t, "a commit", func() bool {
		select {
		case d := <-held:
			if d.Offset == 0 {
				d.ack.Done(nil)
			}
		default:
		}
		offset, _ := r.Committed(t, r.group, r.in, 0)
		return offset > 0
	})
	abandon(m)

	r.member(nil).start(brokerOf(r.cluster))
	r.AwaitCommitted(t, r.group, r.in, 0, records)
	if got := len(r.ReadAll(t, r.out)); got != records {
		t.Errorf("%d outputs of %d inputs", got, records)
	}
}

func TestExactlyOnceNamesWhatItLacks(t *testing.T) {
	r := newRelay(t, kafkatest.Fake(t), 1)
	wantError(t, refusal(t, r.member(nil), brokerOf(r.cluster, kgo.FetchIsolationLevel(kgo.ReadUncommitted()))), "remove kgo.FetchIsolationLevel")
	r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Err: kerr.TransactionalIDAuthorizationFailed, Count: -1})
	wantError(t, refusal(t, r.member(nil), brokerOf(r.cluster)), r.group+":", "grant WRITE")
}

func TestPublisherTransactsAllOrNothing(t *testing.T) {
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		const callers = 12
		topic, p := c.Topic(t, 1, "max.message.bytes=100000"), newPublisher(t, brokerOf(c))
		var calls sync.WaitGroup
		for i := range callers {
			calls.Go(func() {
				spoilt := i%3 == 0
				err := p.Transact(t.Context(), func(tx *hearken.Tx) error {
					tx.Send(hearken.Outgoing{Topic: topic, Key: fmt.Append(nil, i)})
					if spoilt {
						tx.Send(hearken.Outgoing{Topic: topic, Body: noise(200_000)})
					}
					tx.Send(hearken.Outgoing{Topic: topic, Key: fmt.Append(nil, i)})
					return nil
				})
				if spoilt != errors.Is(err, kerr.MessageTooLarge) || !spoilt && err != nil {
					t.Errorf("transaction %d: %v", i, err)
				}
			})
		}
		calls.Wait()
		copies := map[string]int{}
		for _, record := range c.ReadAll(t, topic) {
			copies[string(record.Key)]++
		}
		for i := range callers {
			if got, want := copies[strconv.Itoa(i)], 2*min(i%3, 1); got != want {
				t.Errorf("%d records of transaction %d, want %d", got, i, want)
			}
		}
	})
}
