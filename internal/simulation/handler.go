package simulation

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/hearken-go/hearken"
)

type message = hearken.Message[[]byte]

const (
	idHeader         = "id"
	invocationHeader = "invocation"
	hangLength       = 2500 * ms // above Timeout, and above Grace with its last second
)

// A fateError tells Decide which record failed.
type fateError struct{ id int }

func (e fateError) Error() string { return "record " + strconv.Itoa(e.id) + " failed" }

func number(text []byte) int {
	n, err := strconv.Atoi(string(text))
	if err != nil {
		return -1
	}
	return n
}

func numbered(key string, n int) hearken.Header {
	return hearken.Header{Key: key, Value: strconv.AppendInt(nil, int64(n), 10)}
}

// jitter keeps what has different causes from falling on one instant.
func jitter() time.Duration { return 1 + rand.N(100*time.Microsecond) }

func (m *member) handler() hearken.Handler {
	switch m.shape {
	case each:
		return hearken.Each(hearken.Bytes, func(ctx context.Context, msg message) error {
			return m.invoke(ctx, m.begin(msg), msg)
		})
	case async:
		return hearken.Async(hearken.Bytes, m.handleAsync)
	default:
		limits := hearken.BatchLimits{Size: batchMaximum, Wait: m.batchWait}
		return hearken.Batch(hearken.Bytes, limits, func(ctx context.Context, batch []message) error {
			return m.invoke(ctx, m.begin(batch...), batch...)
		})
	}
}

// begin notes an invocation.
func (m *member) begin(batch ...message) []*call {
	calls := make([]*call, len(batch))
	for i, msg := range batch {
		calls[i] = &call{run: m.run, id: number(msg.Header(idHeader)), attempt: msg.Attempt, record: msg.Record, end: never, result: unfinished}
	}
	m.noteOf(m.run, func(h *history, now moment) {
		for _, c := range calls {
			c.start, c.invocation = now, now.step
		}
		h.calls = append(h.calls, calls...)
	})
	return calls
}

func (m *member) end(calls []*call, results []result, errs []error) {
	m.noteOf(m.run, func(_ *history, now moment) {
		for i, c := range calls {
			c.end, c.result, c.final = now, results[i], hearken.IsPermanent(errs[i])
			if m.shape == async && c.result == failedLate {
				c.end.step = c.start.step // Timeout ended it, and the listener may have acted on that first
			}
		}
	})
}

// invoke plays the records' fates, and answers as the scenario's shape does.
func (m *member) invoke(ctx context.Context, calls []*call, batch ...message) error {
	results, errs := slices.Repeat([]result{untried}, len(batch)), make([]error, len(batch))
	first := -1
	for i, msg := range batch {
		if results[i], errs[i] = m.play(ctx, calls[i], msg); errs[i] != nil && first < 0 {
			if first = i; m.shape != batchOfEach {
				break
			}
		}
	}
	if first < 0 {
		m.end(calls, results, errs)
		return nil
	}

	if ctx.Err() == nil {
		time.Sleep(jitter())
	}
	err := errs[first]
	panics := m.inputs[calls[first].id].fate == panicky
	whole := m.shape == batchWhole || panics
	for i := range results {
		if whole && len(batch) > 1 {
			results[i], errs[i] = failedWhole, nil
		}
		switch {
		case results[i] == succeeded || results[i] == untried:
		case errors.Is(ctx.Err(), context.Canceled):
			results[i] = interrupted
		case ctx.Err() != nil && results[i] == failed:
			results[i] = failedLate
		}
	}
	m.end(calls, results, errs)
	switch {
	case panics:
		m.count("handler: panic")
		panic(err)
	case m.shape == batchAt:
		return hearken.FailedAt(first, err)
	case m.shape == batchOfEach:
		return hearken.FailedEach(errs)
	}
	return err
}

func (m *member) play(ctx context.Context, c *call, msg message) (result, error) {
	in := m.inputs[c.id]
	if in.sends { // whether or not the attempt succeeds
		headers := []hearken.Header{numbered(idHeader, c.id), numbered(invocationHeader, c.invocation)}
		msg.Send(hearken.Outgoing{Topic: outputTopic, Key: msg.Key, Headers: headers})
	}
	if in.takes > 0 {
		time.Sleep(in.takes + jitter())
	}
	err := fateError{c.id}
	switch in.fate {
	case sound:
	case flaky, panicky, lingers:
		if c.attempt <= in.failures {
			return failed, err
		}
	case poison, skipped, recovered, diverted:
		return failed, err
	case permanent:
		return failed, hearken.Permanent(err)
	case halts:
		if c.attempt == 1 && m.once(c.id) {
			return failed, err
		}
	case notNow:
		if m.once(c.id) {
			return postponed, hearken.RetryAfter(notNowWait, err)
		}
	case hangs:
		if m.once(c.id) {
			m.count("handler: hang")
			select {
			case <-ctx.Done():
				return failed, ctx.Err()
			case <-time.After(hangLength + jitter()):
			}
		}
	case deaf:
		if (m.shape != async || m.timeout == 0) && m.once(c.id) {
			m.count("handler: deaf")
			time.Sleep(hangLength + jitter())
		}
	}
	return succeeded, nil
}

// handleAsync also makes every ack that must do nothing: a second, and one after Timeout.
func (m *member) handleAsync(ctx context.Context, msg message, ack hearken.Ack) {
	calls := m.begin(msg)
	if m.inputs[calls[0].id].fate == panicky {
		ack.Done(m.invoke(ctx, calls, msg))
		return
	}
	m.background.Go(func() {
		err := m.invoke(ctx, calls, msg)
		if errors.Is(err, context.DeadlineExceeded) {
			m.count("handler: ack after Timeout")
		} else {
			ack.Done(err)
		}
		time.Sleep(m.backoff + 2*ms) // into the next attempt
		ack.Done(nil)
	})
}

func (m *member) decide(_ context.Context, f hearken.Failure) hearken.Action {
	id := number(f.Header(idHeader))
	if !errors.Is(f.Err, fateError{id}) {
		return hearken.Action{}
	}
	dispose := func() {
		m.noteOf(m.run, func(h *history, now moment) { h.disposals = append(h.disposals, disposal{m.run, id, now}) })
	}
	switch fate := m.inputs[id].fate; {
	case fate == skipped:
		dispose()
		return hearken.Skip()
	case fate == recovered:
		return hearken.Recover(func(context.Context) error {
			if m.once(id) {
				return errors.New("the store is down")
			}
			dispose()
			return nil
		})
	case fate == diverted:
		return hearken.DeadLetter(divertTopic)
	case fate == halts:
		return hearken.Stop()
	case fate == lingers && f.Attempt < m.attempts:
		return hearken.Retry(lingerWait)
	case fate == lingers:
		return hearken.Later()
	}
	return hearken.Action{}
}
