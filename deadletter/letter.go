package deadletter

import (
	"time"

	"github.com/hearken-go/hearken/internal/wire"
)

// A Letter is a dead letter. In JSON its bytes are base64.
type Letter struct {
	ID    ID        `json:"id"`
	State State     `json:"state"`
	Cause string    `json:"cause"` // a [Cause.ID]
	Time  time.Time `json:"time"`  // of its death, or of the record if that is not known

	Key     []byte   `json:"key"`
	Body    []byte   `json:"body"`    // nil for a tombstone
	Headers []Header `json:"headers"` // all of them, those of the failure included

	// Failure is nil if the headers describe none.
	Failure *Failure `json:"failure"`
}

// A Header is a letter's header. Keys may repeat.
type Header struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

// A Failure has the fields of [hearken.DeadLetterInfo], which describes them.
type Failure struct {
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	Time      time.Time `json:"time,omitzero"`
	Group     string    `json:"group"`

	Class   string `json:"class"`
	Cause   string `json:"cause"`
	Message string `json:"message"`
	Trace   string `json:"trace"`

	KeyAtFault bool `json:"keyAtFault"`
}

func (v *view) letter(s *stored) Letter {
	r := v.rows.at(s.at)
	letter := Letter{
		ID: r.id(), State: v.fate(s.at).state(), Cause: v.causes[r.cause].id, Time: fromMillis(r.died),
		Key: s.record.Key, Body: s.record.Body, Headers: make([]Header, len(s.record.Headers)),
	}
	for i, header := range s.record.Headers {
		letter.Headers[i] = Header(header)
	}
	if glimpse, ok := wire.Glance(&s.record); ok {
		letter.Failure = new(Failure(glimpse.Explanation()))
		letter.Failure.Time = fromMillis(toMillis(letter.Failure.Time))
	}
	return letter
}
