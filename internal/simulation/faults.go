package simulation

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
)

type faultKind string

const (
	joins            faultKind = "a member joins"
	leaves           faultKind = "a member stops"
	crashes          faultKind = "a member crashes"
	pauses           faultKind = "the user pauses"
	cutOff           faultKind = "a member is cut off"
	dropped          faultKind = "connections drop"
	producerFenced   faultKind = "a producer is fenced"
	leadersMove      faultKind = "leaders move"
	coordinatorsMove faultKind = "coordinators move"
	retention        faultKind = "retention deletes records"
	commitFails      faultKind = "commits fail"
	lastCommitFails  faultKind = "a revoke's last commit fails"
	commitDelayed    faultKind = "a commit is delayed"
	commitLost       faultKind = "a commit or its answer is lost"
	produceFails     faultKind = "produces fail"
	produceDelayed   faultKind = "a produce is delayed"
	produceLost      faultKind = "a produce or its answer is lost"
)

var faultKinds = []faultKind{
	joins, leaves, crashes, pauses, cutOff, dropped, producerFenced, leadersMove, coordinatorsMove, retention,
	commitFails, lastCommitFails, commitDelayed, commitLost, produceFails, produceDelayed, produceLost,
}

type fault struct {
	kind      faultKind
	at, lasts time.Duration
	seed      uint64 // for the choices that depend on how things stand by then
}

func (s *scenario) drawFaults(d dice) {
	kinds := append([]faultKind{joins, joins, leaves, leaves, lastCommitFails, lastCommitFails}, faultKinds...)
	if s.gentle {
		kinds = []faultKind{joins, leaves, pauses} // a sound broker excuses nothing
	}
	for range 2 + d.IntN(7) {
		f := fault{kind: pick(d, kinds...), at: d.upTo(stormLength), lasts: pick(d, 50*ms, 600*ms, 2500*ms, 5*time.Second), seed: d.Uint64()}
		if d.oneIn(2) { // into the thick of a burst
			f.at = pick(d, s.inputs...).at + d.upTo(pick(d, 10*ms, 300*ms))
		}
		s.faults = append(s.faults, f)
	}
	slices.SortFunc(s.faults, func(a, b fault) int { return cmp.Compare(a.at, b.at) })
}

// inflict starts a fault, and counts it if it takes effect.
func (w *world) inflict(f fault) {
	d := dice{rand.New(rand.NewPCG(f.seed, 0))}
	if f.kind != joins && f.kind != leaves && f.kind != pauses {
		w.trouble()
	}
	commits := pick(d, []kmsg.Key{kmsg.OffsetCommit, kmsg.TxnOffsetCommit}, []kmsg.Key{kmsg.OffsetCommit, kmsg.EndTxn})
	produces, early := []kmsg.Key{kmsg.Produce}, d.oneIn(2)
	switch f.kind {
	case joins:
		w.join()
		w.took(f)
	case leadersMove:
		w.cluster.ShufflePartitionLeaders()
		w.took(f)
	case coordinatorsMove:
		w.cluster.RehashCoordinators()
		w.took(f)
	case retention:
		w.trim(f, d)
	case commitFails:
		err := pick(d, kerr.CoordinatorNotAvailable, kerr.RequestTimedOut, kerr.UnknownServerError, kerr.RebalanceInProgress)
		w.refuse(f, kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit, kmsg.TxnOffsetCommit}, Err: err})
	case lastCommitFails:
		w.revokeIsDoomed.Store(true)
		w.join()
	case produceFails:
		err := pick(d, kerr.NotEnoughReplicas, kerr.NotEnoughReplicasAfterAppend, kerr.RequestTimedOut, kerr.UnknownServerError)
		w.refuse(f, kfake.Fault{Keys: produces, Topic: pick(d, w.forwarded()...), Err: err})
	case commitDelayed:
		w.snags.add(snag{kind: f.kind, keys: commits, delay: f.lasts})
	case produceDelayed:
		w.snags.add(snag{kind: f.kind, keys: produces, delay: f.lasts})
	case commitLost:
		w.snags.add(snag{kind: f.kind, keys: commits, losesRequest: early, losesResponse: !early})
	case produceLost:
		w.snags.add(snag{kind: f.kind, keys: produces, losesRequest: early, losesResponse: !early})
	default:
		if alive := w.alive(); len(alive) > 0 {
			pick(d, alive...).suffer(f, d)
		}
	}
}

func (w *world) took(f fault) { w.count("fault: " + string(f.kind)) }

// after runs end when the fault is over.
func (w *world) after(f fault, end func()) {
	w.storm.Go(func() {
		time.Sleep(f.lasts)
		end()
	})
}

func (w *world) refuse(f fault, refusal kfake.Fault) {
	refusal.Count = -1
	handle := w.cluster.Fault(refusal)
	w.after(f, func() {
		if handle.Remove(); handle.Hits() > 0 {
			w.took(f)
		}
	})
}

// failLastCommit strikes during a revoke, when the driver cannot take partitions away, so
// that the engine alone must deal with an abort.
func (w *world) failLastCommit() {
	if w.revokeIsDoomed.Swap(false) {
		w.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit, kmsg.TxnOffsetCommit}, Err: kerr.UnknownServerError, Count: 1})
		w.took(fault{kind: lastCommitFails})
	}
}

func (w *world) trim(f fault, d dice) {
	log := w.cluster.PartitionInfo(sourceTopic, d.Int32N(w.partitions))
	// One record stays: of an empty log kfake says, unlike Kafka, that every earlier epoch ended at 0.
	start := log.LastStableOffset - 1 - d.Int64N(3)
	if start <= log.LogStartOffset {
		return
	}
	must(w.cluster.DeleteRecords(sourceTopic, log.Partition, start))
	w.note(func(h *history, _ moment) { h.trimmed[log.Partition] = start })
	w.took(f)
}

func (m *member) suffer(f fault, d dice) {
	switch f.kind {
	case leaves:
		m.stop()
	case crashes:
		m.crash()
	case dropped:
		m.link.drop()
	case cutOff:
		m.link.cut()
		m.note(func(h *history, now moment) { h.cuts = append(h.cuts, spell{m.run, -1, now.at, now.at + f.lasts}) })
		m.after(f, m.link.mend)
	case pauses:
		m.pause(f, d.Int32N(m.partitions+1)-1)
	case producerFenced:
		if !m.fence() {
			return
		}
	}
	m.took(f)
}

// pause pauses a partition, or with -1 the listener. Its end also ends the member's other pauses.
func (m *member) pause(f fault, partition int32) {
	if partition < 0 {
		m.listener.Pause()
	} else {
		m.listener.Pause(hearken.Partition{Topic: sourceTopic, ID: partition})
	}
	m.note(func(h *history, now moment) { h.pauses = append(h.pauses, spell{m.run, partition, now.at, never.at}) })
	m.after(f, func() {
		m.note(func(h *history, now moment) {
			for i, pause := range h.pauses {
				if pause.run == m.run {
					h.pauses[i].to = min(pause.to, now.at)
				}
			}
		})
		m.listener.Resume()
	})
}

// fence takes over the member's transactional id, if it has used one.
func (m *member) fence() bool {
	m.link.mu.Lock()
	id := m.link.txnID
	m.link.mu.Unlock()
	if id == "" {
		return false
	}
	req := kmsg.NewPtrInitProducerIDRequest()
	req.TransactionalID, req.TransactionTimeoutMillis = &id, int32(transactionTimeout.Milliseconds())
	resp, err := req.RequestWith(context.Background(), m.client)
	return err == nil && resp.ErrorCode == 0
}
