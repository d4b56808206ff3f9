package console

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"sync"

	"github.com/hearken-go/hearken/deadletter"
)

//go:embed static templates
var files embed.FS

// templates are parsed on first use, so that other commands do not pay for them.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Option("missingkey=zero").Funcs(template.FuncMap{
		"inert":      deadletter.Inert[string],
		"inertBytes": deadletter.Inert[[]byte],
		"inertLines": func(s string) string { return deadletter.InertLines(s, maxTextShown) },
		"states":     deadletter.States,
		"shares":     shares,
		"headline":   headline,
		"number":     number[int],
		"number64":   number[int64],
		"count":      count,
		"stateName":  words[deadletter.State],
		"eventName":  words[deadletter.EventKind],
		"stamp":      stamp,
		"ago":        ago,
		"span":       span,
		"masked":     masked,
	}).ParseFS(files, "templates/*.html"))
})

// A frame is what every page has around it.
type frame struct {
	Title    string
	Scope    scope
	Tab      string // the path of the topic's tab that is shown, if any
	Notice   string
	Running  []job
	ReadOnly bool
	Live     bool // the page is unfinished, and fetches itself again
}

func (s *server) frame(title string, scope scope) frame {
	f := frame{Title: title, Scope: scope, ReadOnly: s.opts.ReadOnly}
	for _, j := range s.jobs.running() {
		if j.Scope.Topic() == scope.Topic() {
			f.Running = append(f.Running, j)
		}
	}
	return f
}

func (f frame) onTab(path string) frame {
	f.Tab = path
	return f
}

// A view is a frame, or a page that embeds one.
type view interface{ framed() }

func (frame) framed() {}

// render buffers the page, so that a failure cannot leave half of one.
func render(w http.ResponseWriter, status int, name string, page view) {
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name+".html", page); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // the browser has gone
}
