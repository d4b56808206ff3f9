package main

import (
	"encoding/json"
	"fmt"
	"time"
)

// A tally follows a journal.
type tally struct {
	load    load
	records []history
	movedAt [keys]int64  // each key's last entry about a record that had not ended
	running map[int]int  // calls, by worker
	ready   map[int]bool // by worker
	inCall  map[lane]bool
	cuts    int // that broke a connection

	published, ended int
	calls            int
	outOfOrder       []int
	stall            time.Duration
}

// A lane is a key in one worker. Two workers may overlap on a key, when one is a zombie.
type lane struct{ worker, key int }

func (e entry) lane() lane { return lane{e.worker, e.number % keys} }

// A history is what the journal says of one record.
type history struct {
	publishedAt  int64
	successes    int
	begun, ended bool
}

func newTally(l load) *tally {
	return &tally{load: l, records: make([]history, l.records), running: map[int]int{}, ready: map[int]bool{}, inCall: map[lane]bool{}}
}

func (t *tally) take(e entry) {
	switch e.event {
	case ready:
		t.ready[e.worker] = true
	case severed:
		t.cuts++
	case published:
		for ; t.published < e.number; t.published++ {
			t.records[t.published].publishedAt = e.at
		}
	case began:
		t.begin(e)
	case succeeded, failed, gaveUp:
		t.finish(e)
	}
}

func (t *tally) begin(e entry) {
	t.running[e.worker]++
	t.calls++
	r := &t.records[e.number]
	previous := e.number - keys
	if overtakes := !r.begun && previous >= 0 && !t.records[previous].ended; overtakes || t.inCall[e.lane()] {
		t.outOfOrder = append(t.outOfOrder, e.number)
	}
	r.begun, t.inCall[e.lane()] = true, true
	if r.ended {
		return
	}
	moved := &t.movedAt[e.number%keys]
	if r.publishedAt != 0 { // a call may come before the feeder hears of its record
		t.stall = max(t.stall, time.Duration(e.at-max(r.publishedAt, *moved))*time.Microsecond)
	}
	*moved = e.at
}

func (t *tally) finish(e entry) {
	t.running[e.worker]--
	delete(t.inCall, e.lane())
	r := &t.records[e.number]
	if e.event == succeeded {
		r.successes++
	}
	if r.ended {
		return
	}
	t.movedAt[e.number%keys] = e.at
	if r.ended = e.event != failed; r.ended {
		t.ended++
	}
}

// written is the numbers of the records that the workers published, each partition's in order.
type written struct{ deadLetters, outputs []int }

// numberOf reads the body of a dead letter or an output.
func numberOf(body []byte) (int, error) {
	var j job
	if err := json.Unmarshal(body, &j); err != nil {
		return 0, fmt.Errorf("reading back a record: %w", err)
	}
	return j.Number, nil
}

// counts lists the numbers of the records that something went wrong with.
type counts struct {
	lost       []int // published, but with neither a success nor a dead letter
	duplicated []int // once for each success or dead letter after the first
	outOfOrder []int // first called before the key's previous record had ended, or during its worker's call for that key
	wrongDead  []int // dead-lettered, though not doomed
	unearned   []int // with an output, though no call succeeded

	dropped     int           // of the lost, those that were doomed and had their last attempt
	deadLetters int           // in all
	reruns      int           // successful calls after a record's first
	stall       time.Duration // the longest that a key with a record waiting went without a call
}

// count compares the journal with what the broker holds. Under exactlyOnce a success is
// a committed output, not a call, and outputs too must be in their key's order.
func (t *tally) count(w written, exactlyOnce bool) counts {
	c := counts{deadLetters: len(w.deadLetters), stall: t.stall}
	c.outOfOrder = append(c.outOfOrder, t.outOfOrder...)
	outcomes := make([]int, len(t.records))
	var latest [keys]int
	for _, number := range w.outputs {
		if outcomes[number] == 0 && number < latest[number%keys] {
			c.outOfOrder = append(c.outOfOrder, number)
		}
		if t.records[number].successes == 0 {
			c.unearned = append(c.unearned, number)
		}
		outcomes[number]++
		latest[number%keys] = max(latest[number%keys], number)
	}
	for _, number := range w.deadLetters {
		outcomes[number]++
		if !t.load.job(number).doomed() {
			c.wrongDead = append(c.wrongDead, number)
		}
	}
	for number, r := range t.records[:t.published] {
		c.reruns += max(r.successes-1, 0)
		if !exactlyOnce {
			outcomes[number] += r.successes
		}
		if outcomes[number] == 0 {
			c.lost = append(c.lost, number)
			if r.ended && t.load.job(number).doomed() {
				c.dropped++
			}
		}
		for range outcomes[number] - 1 {
			c.duplicated = append(c.duplicated, number)
		}
	}
	return c
}
