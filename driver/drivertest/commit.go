package drivertest

import (
	"context"
	"slices"

	"github.com/hearken-go/hearken"
)

func commitCases() []testCase {
	return slices.Concat(
		[]testCase{
			{name: "EachRecord stores a record before the next one runs", run: eachRecordIsStored},
			{name: "I1 finished records are stored while a later one runs", run: progressIsStoredMeanwhile},
		},
		vary(testCase{name: "I8 attempts carry on across a clean restart", needs: Checkpoints}, shapes, attemptsSurviveRestart),
		vary(testCase{name: "records done behind a stuck key do not run again", needs: Checkpoints}, shapes, checkpointSparesDoneRecords),
	)
}

// A commitMode is a value of [hearken.Commit.EachRecord] that can name a case.
type commitMode bool

var commitModes = []commitMode{false, true}

func (eachRecord commitMode) String() string {
	if eachRecord {
		return "EachRecord"
	}
	return "Every"
}

func eachRecordIsStored(f *fixture) {
	names := series("r", 5)
	f.publish(0, names...)
	turns := map[string]gate{}
	for _, name := range names {
		turns[name] = f.gate()
	}
	l := f.listener(f.each(func(_ context.Context, m message) error {
		turns[m.Value].wait()
		return nil
	}))
	l.Commit = hearken.Commit{Every: never, EachRecord: true}
	f.start(l)

	for i, name := range names {
		f.awaitCalls(name, 1)
		if f.has(Offsets) { // a queue's counts may trail its acks
			want(f, "records unsettled as "+name+" begins", f.unsettled(), len(names)-i)
		}
		f.awaitUnsettled(len(names) - i)
		turns[name].open()
	}
	f.awaitSettled()
}

func progressIsStoredMeanwhile(f *fixture) {
	f.publish(0, "a", "b", "slow", "c")
	slow := f.gate()
	f.start(f.listener(f.each(func(_ context.Context, m message) error {
		if m.Value == "slow" {
			slow.wait()
		}
		return nil
	})))

	f.awaitUnsettled(2)
	slow.open()
	f.awaitSettled()
}

// failures collects the failures that the listener's policy has been asked about,
// which are those that count.
func failures(l *hearken.Listener) *journal[hearken.Failure] {
	judged := new(journal[hearken.Failure])
	l.Policy.Decide = func(_ context.Context, failure hearken.Failure) hearken.Action {
		judged.add(failure)
		return hearken.Action{}
	}
	return judged
}

func attemptsSurviveRestart(f *fixture, s shape) {
	f.publish(0, "poison")
	l := f.listener(f.handler(s, failing(errBoom, "poison")))
	l.Policy.Backoff = hearken.Fixed(never)
	judged := failures(l)
	for run := 1; run <= l.Policy.Attempts; run++ {
		m := f.start(l)
		judged.await(f, "failures", run)
		m.stop()
	}

	f.wantAttempts("poison", 1, 2, 3)
	f.awaitSettled()
	f.wantDeadLetters("poison")
}

func checkpointSparesDoneRecords(f *fixture, s shape) {
	before, after := series("before", 250), series("after", 250)
	f.publish(0, slices.Concat([]string{"stuck/0"}, before, []string{"stuck/1"}, after)...)
	l := f.ordered(hearken.ByKey, f.handler(s, failing(errBoom, "stuck/0")))
	l.Policy.Backoff = hearken.Fixed(never)
	finished, judged := results(l), failures(l)
	m := f.start(l)

	judged.await(f, "the failure", 1)
	finished.await(f, "the other keys", len(before)+len(after))
	m.stop()
	want(f, "records reported as done past the offset", m.await(hearken.EventCheckpointLeft, 1)[0].Count, int64(len(before)+len(after)))

	replayed := f.replay()
	wantList(f, "the calls after a restart", namesOf(replayed), "stuck/0", "stuck/1")
	wantList(f, "their attempts", attemptsOf(replayed), 2, 1)
}
