package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/hearken-go/hearken/deadletter"
)

const listTimeout = 15 * time.Second

type topicsPage struct {
	frame
	Listed   []deadletter.Topic
	Named    []string // in the options, and not listed
	Unlisted bool     // the broker cannot list its topics
}

func (s *server) topics(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), listTimeout)
	defer cancel()
	listed, err := s.client.Topics(ctx)

	page := topicsPage{frame: s.frame("Dead letters", scope{}), Listed: listed, Unlisted: err != nil}
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		page.Notice = "The broker did not list its topics: " + err.Error()
	}
	for _, name := range s.opts.Topics {
		if !slices.ContainsFunc(listed, func(t deadletter.Topic) bool { return t.Name == name }) {
			page.Named = append(page.Named, name)
		}
	}
	render(w, http.StatusOK, "topics", page)
	return nil
}

type causesPage struct {
	frame
	deadletter.Breakdown
	Chart chart
	Rows  []causeRow
	Pager pager
}

type causeRow struct {
	deadletter.Cause
	Series int // its colour in the chart
	Scope  scope
}

func (s *server) causes(w http.ResponseWriter, r topicRequest) error {
	breakdown, err := r.index.Causes(r.Context(), r.filter)
	if err != nil {
		return err
	}
	scope, offset := r.frame.Scope, pageOffset(r.URL.Query())
	page := causesPage{
		frame:     r.frame.onTab("/causes"),
		Breakdown: breakdown,
		Chart:     newChart(breakdown, scope),
		Pager:     newPager(scope, "/causes", offset, len(breakdown.Causes)),
	}
	for rank := offset; rank < page.Pager.Last; rank++ {
		cause := breakdown.Causes[rank]
		page.Rows = append(page.Rows, causeRow{cause, seriesOf(rank), scope.With("cause", cause.ID)})
	}
	render(w, http.StatusOK, "causes", page)
	return nil
}

type lettersPage struct {
	frame
	Letters []deadletter.Letter
	Pager   pager
}

func (s *server) letters(w http.ResponseWriter, r topicRequest) error {
	offset := pageOffset(r.URL.Query())
	listing, err := r.index.List(r.Context(), r.filter, deadletter.Page{Offset: offset, Limit: pageSize})
	if err != nil {
		return err
	}
	pager := newPager(r.frame.Scope, "/letters", offset, listing.Total)
	render(w, http.StatusOK, "letters", lettersPage{r.frame.onTab("/letters"), listing.Letters, pager})
	return nil
}

const maxHeadersShown = 200

type letterPage struct {
	frame
	deadletter.Detail
	Payload       payload
	HeadersHidden int
}

func (s *server) letter(w http.ResponseWriter, r topicRequest) error {
	if len(r.filter.IDs) == 0 {
		return refusal{http.StatusBadRequest, "Name a letter by its id."}
	}
	detail, err := r.index.Show(r.Context(), r.filter.IDs[0])
	if err != nil {
		return err
	}
	hidden := max(len(detail.Headers)-maxHeadersShown, 0)
	detail.Headers = detail.Headers[:len(detail.Headers)-hidden]
	render(w, http.StatusOK, "letter", letterPage{r.frame, detail, payloadOf(detail.Body), hidden})
	return nil
}

// headline says in a line why the letter died.
func headline(l deadletter.Letter) string {
	if l.Failure == nil {
		return "The headers describe no failure"
	}
	return cmp.Or(l.Failure.Message, l.Failure.Cause, l.Failure.Class, "The failure has no message")
}
