package console

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
)

// beforeLoad puts a step before each load of an index.
func (s *site) beforeLoad(step func(topic string) error) {
	s.server.indexes.load = func(ctx context.Context, topic string) (*deadletter.Index, error) {
		if err := step(topic); err != nil {
			return nil, err
		}
		return s.server.client.Load(ctx, topic)
	}
}

func TestSlowLoadIsShownAndSoIsItsFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		s.fail(1, "order %d not found")
		outcome := make(chan error)
		s.beforeLoad(func(string) error { return <-outcome })
		const causes = "/causes?topic=orders-dlt"

		s.do(request("GET", causes, ""), http.StatusAccepted).has("Reading orders-dlt", "data-live")
		outcome <- errors.New("broker down")
		synctest.Wait()
		s.do(request("GET", causes, ""), http.StatusBadGateway).has("broker down")

		s.do(request("GET", causes, ""), http.StatusAccepted)
		close(outcome)
		s.get(causes).has("1 dead letter")
	})
}

func TestIndexesAreLoadedOnceAndTheStalestIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		loads := map[string]int{}
		s.beforeLoad(func(topic string) error {
			loads[topic]++
			return nil
		})
		for _, name := range "abcdaeab" {
			s.broker.Publish(hearken.Outgoing{Topic: string(name)})
			s.get(fmt.Sprintf("/causes?topic=%c", name))
		}
		if want := map[string]int{"a": 1, "b": 2, "c": 1, "d": 1, "e": 1}; !maps.Equal(loads, want) {
			t.Errorf("loads are %v, want %v", loads, want)
		}
	})
}
