package drivertest

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/hearken-go/hearken"
)

func controlCases() []testCase {
	return []testCase{
		{name: "a filtered record is settled with no call", run: filteredIsSettled},
		{name: "a rate limit spaces calls out", run: rateLimitSpacesCalls},
		{name: "a middleware's header reaches outputs and dead letters", run: addedHeaderIsCarried},
		{name: "OnAssign and OnRevoke bracket the calls", run: callbacksBracketCalls, partitions: 2},
		{name: "Ready and Status follow a run", run: statusFollowsRun},
	}
}

func controlGroupCases() []testCase {
	return []testCase{
		{name: "a pause lasts through a rebalance", run: pauseOutlastsRebalance, partitions: 2},
	}
}

func filteredIsSettled(f *fixture) {
	f.publish(0, "skip/1", "keep/1", "skip/2", "keep/2", "skip/3")
	l := f.listener(f.each(succeed))
	l.Filter = func(r hearken.Record) bool { return keyOf(string(r.Body)) == "keep" }
	f.finish(l)
	wantList(f, "the calls", namesOf(f.calls.all()), "keep/1", "keep/2")
	f.wantDeadLetters()
}

func rateLimitSpacesCalls(f *fixture) {
	const records, perSecond = 20, 50
	names := f.fill("p", records)
	l := f.listener(f.each(succeed))
	l.RateLimit = perSecond
	f.finish(l)

	calls := f.calls.all()
	wantList(f, "the calls", namesOf(calls), names...)
	const least = records * time.Second / perSecond / 2 // a burst is allowed
	if took := calls[len(calls)-1].began.Sub(calls[0].began); took < least {
		f.Errorf("%d calls took %v, want at least %v", records, took, least)
	}
}

func addedHeaderIsCarried(f *fixture) {
	outputs := f.server.Topic()
	f.publish(0, "good", "bad")
	l := f.listener(f.each(func(ctx context.Context, m message) error {
		m.Send(hearken.Outgoing{Topic: outputs, Body: m.Body})
		return failing(hearken.Permanent(errBoom), "bad")(ctx, m)
	}))
	l.Middleware = []hearken.Middleware{func(ctx context.Context, c hearken.Call, next func(context.Context) error) error {
		record, _ := c.Record(0)
		c.AddHeader("trace", record.Body)
		return next(ctx)
	}}
	f.finish(l)
	want(f, "the output's header", string(f.only("the outputs", f.server.Records(outputs)).Header("trace")), "good")
	want(f, "the dead letter's header", string(f.only("the dead letters", f.deadLetters()).Header("trace")), "bad")
}

func callbacksBracketCalls(f *fixture) {
	f.fill("p", 1)
	type step struct {
		what  string
		where hearken.Partition
	}
	var steps journal[step]
	note := func(what string, partitions ...hearken.Partition) {
		for _, p := range partitions {
			steps.add(step{what, p})
		}
	}
	l := f.listener(f.each(func(_ context.Context, m message) error {
		note("call", hearken.Partition{Topic: m.Topic, ID: m.Partition})
		return nil
	}))
	l.OnAssign = func(_ context.Context, partitions []hearken.Partition) error {
		note("assign", partitions...)
		return nil
	}
	l.OnRevoke = func(_ context.Context, partitions []hearken.Partition, lost bool) error {
		want(f, "lost", lost, false)
		note("revoke", partitions...)
		return nil
	}
	f.finish(l)

	stories := map[hearken.Partition][]string{}
	for _, s := range steps.all() {
		stories[s.where] = append(stories[s.where], s.what)
	}
	want(f, "the partitions", len(stories), f.width)
	for partition, story := range stories {
		wantList(f, "the steps of "+partition.Topic, story, "assign", "call", "revoke")
	}
}

func statusFollowsRun(f *fixture) {
	f.publish(0, "a", "b", "c")
	held := f.gate()
	m := f.start(f.listener(f.each(func(context.Context, message) error {
		held.wait()
		return nil
	})))
	m.awaitStatus("one call and a lag of 3", func(s hearken.Status) bool {
		return s.State == hearken.StateRunning && s.Calls == 1 && len(s.Partitions) == 1 && f.lags(s.Partitions[0], 3) && s.Partitions[0].Oldest != nil
	})
	m.wantReady(http.StatusOK, hearken.StateRunning)

	held.open()
	m.awaitStatus("no call and no lag", func(s hearken.Status) bool {
		return s.Calls == 0 && len(s.Partitions) == 1 && f.lags(s.Partitions[0], 0) && s.Partitions[0].Oldest == nil
	})
	m.stop()
	m.wantReady(http.StatusServiceUnavailable, hearken.StateStopped)
}

func pauseOutlastsRebalance(f *fixture) {
	handler, done := f.succeeding(succeed)
	paused := f.start(f.listener(handler))
	paused.await(hearken.EventAssigned, f.width)
	paused.Pause()

	visitor := f.start(f.listener(f.each(succeed)))
	visitor.await(hearken.EventAssigned, 1)
	visitor.stop()
	names := f.fill("p", 3)
	paused.awaitStatus("every partition back, paused with its records", func(s hearken.Status) bool {
		running := func(p hearken.PartitionStatus) bool {
			return !f.lags(p, 3) || !slices.Contains(slices.Concat(s.Stalls, p.Stalls), hearken.Stall{Reason: hearken.ReasonPaused})
		}
		return len(s.Partitions) == f.width && !slices.ContainsFunc(s.Partitions, running)
	})
	paused.wantReady(http.StatusOK, hearken.StateRunning)
	f.wantNames("the calls while paused", done.all())

	paused.Resume()
	f.awaitSettled()
	f.wantNames("the calls", done.all(), names...)
}

// lags reports whether a partition's lag is n. A broker with no offsets may count more.
func (f *fixture) lags(p hearken.PartitionStatus, n int64) bool {
	return p.Lag == n || p.Lag > n && !f.has(Offsets)
}

func (m *member) awaitStatus(what string, holds func(hearken.Status) bool) {
	m.f.Helper()
	if !poll(func() bool { return holds(m.Status()) }) {
		m.f.Fatalf("gave up waiting for %s: the status is %+v", what, m.Status())
	}
}

func (m *member) wantReady(code int, state hearken.State) {
	m.f.Helper()
	answer := httptest.NewRecorder()
	hearken.Ready(m.Listener).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/", nil))
	if answer.Code != code || !strings.Contains(answer.Body.String(), string(state)) {
		m.f.Errorf("Ready answered %d %q, want %d and %q", answer.Code, answer.Body, code, state)
	}
}
