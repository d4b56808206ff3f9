package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hearken-go/hearken/internal/pause"
)

const (
	// replyTopicPatience is how long a reply waits for its topic to appear.
	replyTopicPatience = 3 * time.Second

	// mostGone bounds the names that are remembered, since senders choose them (I12).
	mostGone = 4096
)

// goneTopics are the reply topics that have been waited for in vain. The zero value is empty and ready.
type goneTopics struct {
	mu    sync.Mutex
	names map[string]bool
}

func (g *goneTopics) hasAll(names map[string]bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name := range names {
		if !g.names[name] {
			return false
		}
	}
	return true
}

func (g *goneTopics) add(names map[string]bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.names == nil || len(g.names) >= mostGone {
		g.names = map[string]bool{}
	}
	maps.Copy(g.names, names)
}

func (g *goneTopics) remove(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.names, name)
}

// missingReplyTopics returns the topics of replies that are still missing after a wait.
// It waits for all at once, and for none a second time.
func (p *producer) missingReplyTopics(ctx context.Context, parcels []parcel) map[string]bool {
	missing := p.unknownReplyTopics(parcels)
	for began, failures := time.Now(), 0; len(missing) > 0; failures++ {
		topics, err := p.destinations.admin.locate(ctx, p.destinations.autoCreate, slices.Collect(maps.Keys(missing))...)
		if err != nil {
			return nil // addressing them will tell why
		}
		for name, topic := range topics {
			if !topic.missing() {
				delete(missing, name)
				p.gone.remove(name)
			}
		}
		if p.gone.hasAll(missing) {
			break
		}
		if time.Since(began) > replyTopicPatience {
			p.gone.add(missing)
			break
		}
		if !pause.For(ctx, backoff(min(failures, 4))) {
			return nil
		}
	}
	return missing
}

func (p *producer) unknownReplyTopics(parcels []parcel) (names map[string]bool) {
	for i := range parcels {
		if name := parcels[i].Topic; parcels[i].Reply && p.destinations.cached(name) == nil && checkTopicName(name) == nil {
			if names == nil {
				names = map[string]bool{}
			}
			names[name] = true
		}
	}
	return names
}

func replyTopicGone(name string) error {
	return refused(fmt.Errorf("the request names the reply topic %q, which does not exist: %w", name, kerr.UnknownTopicOrPartition))
}
