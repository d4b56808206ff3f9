package hearken

import (
	"context"
	"errors"
	"fmt"

	"github.com/hearken-go/hearken/driver"
)

// A Need is one resource that a listener uses on a broker, and what it must be allowed to do there.
type Need struct {
	Kind       string // the broker's own word, such as "topic", "group" or "queue"
	Name       string
	Prefix     bool              // Name is only how the names begin
	Operations []string          // as the broker's ACLs name them
	Configs    map[string]string // to create it with
	Purpose    string
}

// Needs lists the topics, configs, groups and ACLs that the listener needs, for a cluster where
// they are made ahead of time. It connects to nothing. With the broker's NoCreate set, the list is
// exact: the listener runs on these rights, and names any that is missing, but for those
// whose Purpose begins with "optional".
func (l *Listener) Needs(broker Broker) ([]Need, error) {
	if err := l.check(broker); err != nil {
		return nil, l.wrap(err)
	}
	planner, ok := broker.(driver.Planner)
	if !ok {
		return nil, l.wrap(fmt.Errorf("a %T cannot list needs: %w", broker, errors.ErrUnsupported))
	}
	cfg := l.config(context.Background())
	needs, err := planner.Needs(cfg.Subscription())
	return convert(needs, func(n driver.Need) Need { return Need(n) }), l.wrap(err)
}
