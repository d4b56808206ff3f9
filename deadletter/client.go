// Package deadletter triages dead letters and sends them back. It is the one API under
// the hearken command and its console, and reads Spring's dead letters as well as Hearken's.
//
// [Open] a broker and [Client.Load] a topic. [Index.Causes] then says why its letters died,
// [Index.PlanRedrive] returns some to the group that failed on them, and [Index.Show] tells
// how each one ended. A letter's [State] is kept on the broker: there is no database, and
// looking needs no consumer group and no right to write.
//
// Keys, bodies, headers and every text taken from them are untrusted, and are returned as
// they are. Pass them through [Inert] before they reach a terminal or a page.
package deadletter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
)

// A Client is a connection to a broker's dead letters. It is safe for concurrent use.
type Client struct{ archive driver.Archive }

// A Topic is a dead-letter topic or queue, with about how many letters it holds in any state.
type Topic struct {
	Name    string `json:"name"`
	Letters int64  `json:"letters"`
}

// Open connects to the broker. ctx bounds the call alone. For a broker that cannot show
// its dead letters, the error wraps [errors.ErrUnsupported].
func Open(ctx context.Context, broker hearken.Broker) (*Client, error) {
	archivist, ok := broker.(driver.Archivist)
	if !ok {
		return nil, fmt.Errorf("%w: a %T cannot show its dead letters", errors.ErrUnsupported, broker)
	}
	archive, err := archivist.OpenArchive(ctx)
	if err != nil {
		return nil, err
	}
	return &Client{archive}, nil
}

// Topics lists, by name, the topics whose names mark them as holding dead letters. If the
// broker cannot list any, the error wraps [errors.ErrUnsupported]; [Client.Load] still works.
func (c *Client) Topics(ctx context.Context) ([]Topic, error) {
	found, err := c.archive.Topics(ctx)
	if err != nil {
		return nil, err
	}
	topics := make([]Topic, len(found))
	for i, topic := range found {
		topics[i] = Topic(topic)
	}
	slices.SortFunc(topics, func(a, b Topic) int { return strings.Compare(a.Name, b.Name) })
	return topics, nil
}

// Load reads a dead-letter topic, whatever its name, and what has been done about its letters.
func (c *Client) Load(ctx context.Context, topic string) (*Index, error) {
	x := newIndex(c.archive, topic)
	if err := x.Refresh(ctx); err != nil {
		return nil, err
	}
	return x, nil
}

// Close disconnects. The client's indexes are of no use afterwards.
func (c *Client) Close() error { return c.archive.Close() }
