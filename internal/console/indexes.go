package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/hearken-go/hearken/deadletter"
)

const (
	maxIndexes    = 4
	indexPatience = 700 * time.Millisecond
	indexTimeout  = 10 * time.Minute
)

// indexes keeps those of the topics that were used last.
type indexes struct {
	load     func(context.Context, string) (*deadletter.Index, error)
	work     *background
	patience time.Duration // how long a page waits for the broker

	mu   sync.Mutex
	kept []*keptIndex // the least recently used first
}

type keptIndex struct {
	topic   string
	index   *deadletter.Index // nil until it is loaded
	err     error             // of the last read
	reading chan struct{}     // closed when the read ends; nil between reads
}

// A snapshot is what a page has to work with.
type snapshot struct {
	index  *deadletter.Index // nil while it loads, or if that failed
	behind bool              // a read is still under way
	err    error
}

// get brings the topic's index up to date, or returns it as it is once patience runs out.
func (c *indexes) get(ctx context.Context, topic string) snapshot {
	kept, reading := c.read(topic)
	if kept == nil {
		return snapshot{behind: true}
	}
	behind := true
	select {
	case <-reading:
		behind = false
	case <-time.After(c.patience):
	case <-ctx.Done():
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if kept.index == nil && kept.err != nil {
		// Now that somebody has seen the failure, the next request may try again.
		c.kept = slices.DeleteFunc(c.kept, func(k *keptIndex) bool { return k == kept })
	}
	return snapshot{kept.index, behind, kept.err}
}

// read starts a read of the topic, or joins the one under way. It returns nil if there is no room.
func (c *indexes) read(topic string) (*keptIndex, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := c.touch(topic)
	switch {
	case kept == nil:
		return nil, nil
	case kept.reading != nil:
		return kept, kept.reading
	}

	done, index := make(chan struct{}), kept.index
	if index == nil && kept.err != nil {
		close(done)
		return kept, done
	}
	kept.reading = done
	c.work.start(func(ctx context.Context) {
		defer close(done)
		index, err := c.update(ctx, topic, index)
		c.mu.Lock()
		defer c.mu.Unlock()
		kept.index, kept.err, kept.reading = index, err, nil
	})
	return kept, done
}

func (c *indexes) update(ctx context.Context, topic string, index *deadletter.Index) (*deadletter.Index, error) {
	ctx, cancel := context.WithTimeout(ctx, indexTimeout)
	defer cancel()
	if index != nil {
		if err := index.Refresh(ctx); !errors.Is(err, deadletter.ErrReplaced) {
			return index, err
		}
	}
	return c.load(ctx, topic)
}

// touch makes the topic the latest used. It never evicts an index that is being read,
// or many open pages could keep each other from ever loading.
func (c *indexes) touch(topic string) *keptIndex {
	kept := &keptIndex{topic: topic}
	at := slices.IndexFunc(c.kept, func(k *keptIndex) bool { return k.topic == topic })
	if at >= 0 {
		kept = c.kept[at]
	} else if len(c.kept) == maxIndexes {
		if at = slices.IndexFunc(c.kept, func(k *keptIndex) bool { return k.reading == nil }); at < 0 {
			return nil
		}
	}
	if at >= 0 {
		c.kept = slices.Delete(c.kept, at, at+1)
	}
	c.kept = append(c.kept, kept)
	return kept
}

// A topicRequest is a request for a page about one topic, whose index is loaded.
type topicRequest struct {
	*http.Request
	frame  frame
	index  *deadletter.Index
	filter deadletter.Filter
}

// inTopic shows the loading page until the index of the request's topic is there.
func (s *server) inTopic(serve func(http.ResponseWriter, topicRequest) error) pageFunc {
	return func(w http.ResponseWriter, r *http.Request) error {
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			return refusal{http.StatusBadRequest, "The address cannot be read: " + err.Error()}
		}
		scope := scopeOf(query)
		if scope.Topic() == "" {
			return refusal{http.StatusBadRequest, "Name a dead-letter topic."}
		}
		filter, err := scope.filter(time.Now().UTC())
		if err != nil {
			return refusal{http.StatusBadRequest, err.Error()}
		}

		frame := s.frame(scope.Topic(), scope)
		snap := s.indexes.get(r.Context(), scope.Topic())
		switch {
		case snap.index == nil && snap.err != nil:
			return snap.err
		case snap.index == nil:
			frame.Live = true
			render(w, http.StatusAccepted, "loading", frame)
			return nil
		case snap.err != nil:
			frame.Notice = "This may be out of date, since the broker could not be read: " + snap.err.Error()
		case snap.behind:
			frame.Notice = "The newest letters are still being read. Reload to see them."
		}
		return serve(w, topicRequest{r, frame, snap.index, filter})
	}
}
