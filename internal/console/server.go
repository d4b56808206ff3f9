package console

import (
	"context"
	"errors"
	"net/http"

	"github.com/hearken-go/hearken/deadletter"
)

type server struct {
	client  *deadletter.Client
	opts    Options
	work    *background
	indexes *indexes
	jobs    *jobs
}

func newServer(ctx context.Context, client *deadletter.Client, opts Options) *server {
	work := newBackground(ctx)
	return &server{
		client:  client,
		opts:    opts,
		work:    work,
		indexes: &indexes{load: client.Load, work: work, patience: indexPatience},
		jobs:    &jobs{work: work},
	}
}

func (s *server) close() { s.work.stop() }

func (s *server) handler() http.Handler {
	pages := http.NewServeMux()
	pages.Handle("GET /{$}", s.page(s.topics))
	pages.Handle("GET /causes", s.page(s.inTopic(s.causes)))
	pages.Handle("GET /letters", s.page(s.inTopic(s.letters)))
	pages.Handle("GET /letter", s.page(s.inTopic(s.letter)))
	pages.Handle("GET /redrive", s.page(s.writing(strictly(s.inTopic(s.planRedrive), "limit", "rate", "to"))))
	pages.Handle("GET /dismiss", s.page(s.writing(strictly(s.inTopic(s.planDismissal)))))
	pages.Handle("GET /jobs/{id}", s.page(s.showJob))
	pages.Handle("POST /jobs/{id}/start", s.page(s.writing(s.startJob)))
	pages.Handle("POST /jobs/{id}/cancel", s.page(s.writing(s.cancelJob)))
	pages.Handle("GET /", s.refuse(http.StatusNotFound, "There is no such page."))

	site := http.NewServeMux()
	site.Handle("GET /static/{file}", http.FileServerFS(files))
	site.Handle("/", s.requireToken(pages))
	return s.guard(site)
}

// A pageFunc answers a request, unless it returns an error for [server.page] to show.
type pageFunc func(http.ResponseWriter, *http.Request) error

func (s *server) page(serve pageFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		if err := serve(w, r.WithContext(ctx)); err != nil {
			status := statusOf(err)
			render(w, status, "error", errorPage{s.frame(http.StatusText(status), scope{}), err.Error()})
		}
	})
}

func (s *server) refuse(status int, why string) http.Handler {
	return s.page(func(http.ResponseWriter, *http.Request) error { return refusal{status, why} })
}

type errorPage struct {
	frame
	Problem string
}

// A refusal is an error of the request's own making.
type refusal struct {
	status int
	why    string
}

func (r refusal) Error() string { return r.why }

func statusOf(err error) int {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.status
	}
	switch {
	case errors.Is(err, deadletter.ErrBadFilter):
		return http.StatusBadRequest
	case errors.Is(err, deadletter.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusGatewayTimeout
	}
	return http.StatusBadGateway
}
