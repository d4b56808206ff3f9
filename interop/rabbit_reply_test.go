//go:build brokers

package interop

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/rabbitmq"
)

func rabbitTemplateCallsUs(t *testing.T, f *fixture) {
	queue := f.rabbit.Queue(t, nil)
	startHearken(t.Context(), t, &hearken.Listener{
		Name:   "quotes",
		Topics: []string{queue},
		Handler: hearken.Each(hearken.String, func(_ context.Context, m hearken.Message[string]) error {
			if m.Value == "unicorns" {
				return hearken.Permanent(errors.New("not sold here"))
			}
			m.Reply(hearken.Outgoing{Body: []byte("a quote for " + m.Value)})
			return nil
		}),
		Policy: hearken.Policy{Decide: func(_ context.Context, failure hearken.Failure) hearken.Action {
			failure.Reply(hearken.Outgoing{Body: []byte(failure.Err.Error())})
			return hearken.Action{}
		}},
	}, f.rabbitBroker())

	for _, test := range []struct{ name, request, wayBack, want string }{
		{"direct reply-to", "crème", "direct", "a quote for crème"},
		{"temporary queue", "tea", "temporary", "a quote for tea"},
		{"dead letter", "unicorns", "direct", "not sold here"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := f.spring.do(t, "rabbit-request", queue, test.request, test.wayBack); got != test.want {
				t.Errorf("Spring got the reply %q, want %q", got, test.want)
			}
		})
	}
}

func rabbitListenerAnswersRequest(t *testing.T, f *fixture) {
	queue := f.startRabbitListener(t, "shout")
	publisher, err := hearken.NewPublisher(t.Context(), f.rabbitBroker())
	if err != nil {
		t.Fatal(err)
	}
	defer publisher.Close()

	// Spring's converter makes a String only of a body that says it is text.
	text := rabbitmq.Properties{ContentType: "text/plain"}

	// Many at once, so that only correlation can pair them with their replies.
	var requests sync.WaitGroup
	for i := range 20 {
		requests.Go(func() {
			body := fmt.Appendf(nil, "requête %d", i)
			reply, err := publisher.Request(t.Context(), hearken.Outgoing{Topic: queue, Body: body, Headers: text.Headers()})
			contentType := rabbitmq.PropertiesOf(reply).ContentType
			if err != nil || string(reply.Body) != strings.ToUpper(string(body)) || contentType != text.ContentType {
				t.Errorf("%s got %q as %q, with error %v; want capitals as text", body, reply.Body, contentType, err)
			}
		})
	}
	requests.Wait()
}
