package deadletter

import (
	"context"
	"errors"

	"github.com/hearken-go/hearken/driver"
)

// An Index is what is known of one topic's letters, as of its last refresh. It holds some
// tens of bytes for each and no payloads, which it reads from the broker when they are asked
// for. It is safe for concurrent use.
type Index struct {
	archive driver.Archive
	topic   string
}

func newIndex(archive driver.Archive, topic string) *Index { return &Index{archive, topic} }

// Topic is the name of the dead-letter topic.
func (x *Index) Topic() string { return x.topic }

// Counts says how many of the topic's letters are in each state.
func (x *Index) Counts() Counts { return Counts{} }

// Refresh reads what is new on the broker. Other calls do not wait for it: they see the
// index as it was before.
func (x *Index) Refresh(context.Context) error { return errors.ErrUnsupported }
