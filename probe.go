package hearken

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/hearken-go/hearken/internal/fault"
)

// Ready returns a readiness probe. It answers 200 if every listener is running and knows its
// positions, even with no partitions, and otherwise 503. The body has a line for each listener.
func Ready(listeners ...*Listener) http.Handler {
	return probe(listeners, func(s *Status) bool { return s.State == StateRunning })
}

// Live returns a liveness probe. It answers 503 only for what a restart can cure: a Run that
// ended with an error, or a handler that is stuck. A broker outage or an open breaker is 200.
//
// A call is stuck a second past [Listener.Timeout], or after five minutes if there is none. So
// give a Timeout to a handler that may rightly take longer.
func Live(listeners ...*Listener) http.Handler {
	return probe(listeners, func(s *Status) bool {
		stuck := slices.ContainsFunc(s.Stalls, func(stall Stall) bool { return stall.Reason == ReasonHandlerStuck })
		return s.State != StateFailed && !stuck
	})
}

func probe(listeners []*Listener, passes func(*Status) bool) http.Handler {
	listeners = slices.Clone(listeners)
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		code := http.StatusOK
		var body strings.Builder
		for _, l := range listeners {
			status := l.Status()
			if !passes(&status) {
				code = http.StatusServiceUnavailable
			}
			fmt.Fprintf(&body, "%s: %s\n", l.Name, status.summary())
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(code)
		fmt.Fprint(w, body.String())
	})
}

// summary says in one line how the listener is. Probes are often open to anyone, so it leaves
// out what a handler's or decoder's error says.
func (s *Status) summary() string {
	parts := []string{string(s.State)}
	if s.Err != nil {
		parts = append(parts, fmt.Sprintf("%.300q", fault.Redact(s.Err)))
	}
	for _, stall := range s.Stalls {
		parts = append(parts, string(stall.Reason))
	}
	for _, p := range s.Partitions {
		for _, stall := range p.Stalls {
			if stall.Reason == ReasonHandlerStuck && p.Oldest != nil {
				parts = append(parts, fmt.Sprintf("stuck in %s partition %d from offset %d", p.Topic, p.ID, p.Oldest.Offset))
			}
		}
	}
	return strings.Join(parts, ", ")
}
