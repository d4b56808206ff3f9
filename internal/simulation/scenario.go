package simulation

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/hearken-go/hearken"
)

const (
	group        = "sim"
	sourceTopic  = "in"
	outputTopic  = "out"
	deadTopic    = "in-dlt"
	divertTopic  = "diverted"
	ms           = time.Millisecond
	stormLength  = 4 * time.Second // in which records arrive and faults begin
	notNowWait   = 1500 * ms
	lingerWait   = 300 * ms
	batchMaximum = 4
)

type shape string

const (
	each        shape = "each"
	async       shape = "async"
	batchWhole  shape = "batch"
	batchAt     shape = "batch with FailedAt"
	batchOfEach shape = "batch with FailedEach"
)

func (s shape) batched() bool { return s != each && s != async }

type protocol string

const (
	cooperative protocol = "cooperative"
	eager       protocol = "eager"
	serverSide  protocol = "KIP-848"
)

// A fate is how the handler and Decide treat a record.
type fate string

const (
	sound     fate = "succeeds"
	flaky     fate = "fails at first"
	panicky   fate = "panics at first"
	poison    fate = "always fails"
	permanent fate = "fails for good"
	notNow    fate = "asks to wait"
	hangs     fate = "hangs until its context ends"
	deaf      fate = "ignores its context"
	skipped   fate = "is skipped by Decide"
	recovered fate = "is recovered by Decide"
	diverted  fate = "is diverted by Decide"
	lingers   fate = "is retried by Decide"
	halts     fate = "is stopped at by Decide"
)

// An input is a record for the source topic. Its index in the scenario is its id.
type input struct {
	at        time.Duration
	partition int32
	key, body []byte
	aborted   bool // by its producer, so that it is a gap

	fate     fate
	failures int // if flaky or panicky
	takes    time.Duration
	sends    bool
}

// settings are what every member of a scenario runs with.
type settings struct {
	shape       shape
	order       hearken.Order
	protocol    protocol
	exactlyOnce bool
	partitions  int32
	members     int
	workers     int
	buffer      int
	commit      hearken.Commit
	timeout     time.Duration
	grace       time.Duration
	batchWait   time.Duration
	attempts    int
	backoff     time.Duration
	later       []time.Duration
	breaker     bool
	decides     bool
	observed    bool // by Observer.Finished, which some fast paths make way for
	gaps        bool // inputs come in transactions
	gentle      bool // no fault of the broker or the network, and no crash
	calm        bool // no fault and no slow record, so that lateness has no excuse
}

type scenario struct {
	settings
	seed   uint64
	inputs []input
	faults []fault
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) upTo(limit time.Duration) time.Duration { return time.Duration(d.Int64N(int64(limit))) }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func draw(seed uint64) *scenario {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	s := &scenario{seed: seed, settings: drawSettings(d)}
	s.drawInputs(d)
	if !s.calm {
		s.drawFaults(d)
	}
	return s
}

func drawSettings(d dice) settings {
	s := settings{
		shape:       pick(d, each, each, async, async, batchWhole, batchAt, batchOfEach),
		order:       pick(d, hearken.ByPartition, hearken.ByKey, hearken.Unordered),
		protocol:    pick(d, cooperative, eager, serverSide),
		exactlyOnce: d.oneIn(2),
		partitions:  pick[int32](d, 1, 2, 3),
		members:     pick(d, 1, 2),
		workers:     pick(d, 0, 0, 1, 3),
		buffer:      pick(d, 0, 4, 12),
		commit:      hearken.Commit{Every: pick(d, 0, 20*ms, time.Second), EachRecord: d.oneIn(4)},
		timeout:     pick(d, 0, 700*ms),
		grace:       pick(d, 300*ms, time.Second),
		batchWait:   pick(d, 0, 50*ms),
		attempts:    pick(d, 1, 2, 3),
		backoff:     pick(d, 10*ms, 200*ms),
		later:       pick(d, nil, nil, []time.Duration{500 * ms}, []time.Duration{3 * time.Second, 200 * ms}),
		breaker:     d.oneIn(4),
		decides:     d.oneIn(2),
		observed:    d.oneIn(2),
		gaps:        d.oneIn(2),
		calm:        d.oneIn(12),
	}
	s.gentle = s.calm || d.oneIn(5)
	if s.calm {
		s.members, s.breaker, s.backoff, s.commit.Every = 1, false, 10*ms, 0
	}
	return s
}

func (s *scenario) drawInputs(d dice) {
	fates := []fate{flaky, flaky, panicky, poison, permanent}
	if !s.calm {
		fates = append(fates, notNow, hangs, deaf)
	}
	if s.decides {
		fates = append(fates, skipped, recovered, diverted)
	}
	if s.decides && s.attempts > 1 && !s.calm {
		fates = append(fates, lingers, halts)
	}
	const bursts = 4
	for burst := range time.Duration(bursts) {
		at, aborted := burst*stormLength/bursts+d.upTo(burst*300*ms+1), s.gaps && d.oneIn(5)
		for range 2 + d.IntN(9) {
			in := input{
				at: at, aborted: aborted, partition: d.Int32N(s.partitions),
				key:  pick(d, nil, []byte("a"), []byte("a"), []byte("b"), []byte("c")),
				body: pick(d, nil, []byte{}, fmt.Append(nil, "body ", len(s.inputs))),
				fate: sound, failures: 1 + d.IntN(3), takes: pick(d, 0, 0, 5*ms, 150*ms), sends: d.oneIn(2),
			}
			if d.oneIn(3) {
				in.fate = pick(d, fates...)
			}
			if s.calm {
				in.takes = min(in.takes, 5*ms)
			}
			s.inputs = append(s.inputs, in)
		}
	}
}

// retryTopic is the topic of a stage, from 1.
func (s *settings) retryTopic(stage int) string {
	return fmt.Sprintf("%s.%s.retry.%d", group, sourceTopic, s.later[stage-1].Milliseconds())
}

// consumed lists the topics that the group reads, by stage.
func (s *settings) consumed() []string {
	topics := []string{sourceTopic}
	for i := range s.later {
		topics = append(topics, s.retryTopic(i+1))
	}
	return topics
}

// forwarded lists the topics that the group writes.
func (s *settings) forwarded() []string {
	return append(s.consumed()[1:], outputTopic, deadTopic, divertTopic)
}

// stageOf is how many delays lie behind an attempt. Decide never departs from that count.
func (s *settings) stageOf(attempt int) int { return max(0, attempt-s.attempts) }

func (s *scenario) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "seed %d: %+v\nlater %v, timeout %v, grace %v\n", s.seed, s.settings, s.later, s.timeout, s.grace)
	for _, f := range s.faults {
		fmt.Fprintf(&b, "  at %v, for %v: %s\n", f.at, f.lasts, f.kind)
	}
	return b.String()
}
