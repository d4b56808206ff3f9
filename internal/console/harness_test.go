package console

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/hearkentest"
)

func openClient(t *testing.T, broker hearken.Broker) *deadletter.Client {
	t.Helper()
	client, err := deadletter.Open(t.Context(), broker)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

// billing fails each record with its body as the error, until fixed is set.
func billing(group, topic string, fixed *atomic.Bool) *hearken.Listener {
	return &hearken.Listener{
		Name: group, Topics: []string{topic}, Logger: slog.New(slog.DiscardHandler),
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			if fixed.Load() {
				return nil
			}
			return hearken.Permanent(errors.New(string(m.Body)))
		}),
	}
}

// A site is a console over an in-memory broker, on which billing reads "orders".
type site struct {
	t       *testing.T
	broker  hearkentest.Broker
	run     *hearkentest.Run
	fixed   atomic.Bool
	server  *server
	handler http.Handler
}

func newSite(t *testing.T, opts Options) *site {
	s := &site{t: t}
	s.run = s.broker.Start(t, billing("billing", "orders", &s.fixed))
	s.server = newServer(t.Context(), openClient(t, &s.broker), opts)
	t.Cleanup(s.server.close)
	s.handler = s.server.handler()
	return s
}

// fail makes n dead letters, whose errors are the format applied to 1000, 1001 and so on.
func (s *site) fail(n int, format string) {
	records := make([]hearken.Outgoing, n)
	for i := range records {
		records[i] = hearken.Outgoing{Topic: "orders", Body: fmt.Appendf(nil, format, 1000+i)}
	}
	s.run.Deliver(records...)
}

func request(method, target, form string) *http.Request {
	r := httptest.NewRequest(method, "http://localhost:8089"+target, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

type response struct {
	t *testing.T
	*httptest.ResponseRecorder
}

func (s *site) do(r *http.Request, wantStatus int) response {
	s.t.Helper()
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	if w.Code != wantStatus {
		s.t.Fatalf("%s %s: status %d, want %d\n%s", r.Method, r.URL, w.Code, wantStatus, w.Body)
	}
	return response{s.t, w}
}

func (s *site) get(target string) response {
	s.t.Helper()
	return s.do(request("GET", target, ""), http.StatusOK)
}

func (s *site) post(target string) {
	s.t.Helper()
	s.do(request("POST", target, ""), http.StatusSeeOther)
}

func (r response) has(texts ...string) response {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Body.String(), text) {
			r.t.Errorf("the page lacks %q:\n%.6000s", text, r.Body)
		}
	}
	return r
}

func (r response) lacks(texts ...string) response {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Body.String(), text) {
			r.t.Errorf("the page has %q:\n%.6000s", text, r.Body)
		}
	}
	return r
}

// job returns the URL of the job that the page proposes.
func (r response) job() string {
	r.t.Helper()
	found := regexp.MustCompile(`action="(/jobs/\w+)/start"`).FindStringSubmatch(r.Body.String())
	if found == nil {
		r.t.Fatalf("the page proposes no job:\n%s", r.Body)
	}
	return found[1]
}
