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
)

func replyingTemplateCallsUs(t *testing.T, f *fixture) {
	topic := f.name("quotes")
	f.cluster.Create(t, topic, 2)
	startHearken(t.Context(), t, &hearken.Listener{
		Name:   f.name("quotes-group"),
		Topics: []string{topic},
		Handler: hearken.Each(hearken.String, func(_ context.Context, m hearken.Message[string]) error {
			if m.Value == "unicorns" {
				return hearken.Permanent(errors.New("not sold here"))
			}
			// The key belongs in partition 0, so only the request can send a reply to another.
			m.Reply(hearken.Outgoing{Key: []byte("a"), Body: []byte("a quote for " + m.Value)})
			return nil
		}),
		Policy: hearken.Policy{Decide: func(_ context.Context, failure hearken.Failure) hearken.Action {
			failure.Reply(hearken.Outgoing{Body: []byte(failure.Err.Error())})
			return hearken.Action{}
		}},
	}, f.broker())

	for _, test := range []struct {
		name, request, want string
		partition           []string
	}{
		{name: "reply topic", request: "crème", want: "a quote for crème"},
		{name: "reply partition", request: "tea", want: "a quote for tea", partition: []string{"1"}},
		{name: "dead letter", request: "unicorns", want: "not sold here"},
	} {
		t.Run(test.name, func(t *testing.T) {
			arguments := append([]string{topic, test.request, f.cluster.Topic(t, 2)}, test.partition...)
			if got := f.spring.do(t, "kafka-request", arguments...); got != test.want {
				t.Errorf("Spring got the reply %q, want %q", got, test.want)
			}
		})
	}
}

func requestCallsSendToListener(t *testing.T, f *fixture) {
	topic := f.name("shout")
	f.cluster.Create(t, topic, 2)
	f.startSpring(t, "shout")

	for _, test := range []struct{ name, setting, want string }{
		{name: "default reply topic", want: topic + "-replies"},
		{name: "own reply topic", setting: f.name("answers"), want: f.name("answers")},
	} {
		t.Run(test.name, func(t *testing.T) {
			broker := f.broker()
			broker.ReplyTopic = test.setting
			publisher, err := hearken.NewPublisher(t.Context(), broker)
			if err != nil {
				t.Fatal(err)
			}
			defer publisher.Close()

			// Many at once, so that only correlation can pair them with their replies.
			var requests sync.WaitGroup
			for i := range 20 {
				requests.Go(func() {
					body := fmt.Appendf(nil, "request %d", i)
					reply, err := publisher.Request(t.Context(), hearken.Outgoing{Topic: topic, Key: body, Body: body})
					if err != nil || string(reply.Body) != strings.ToUpper(string(body)) || reply.Topic != test.want {
						t.Errorf("%s got %q from %q, with error %v; want capitals from %q", body, reply.Body, reply.Topic, err, test.want)
					}
				})
			}
			requests.Wait()
		})
	}
}
