package pulsar

import (
	"errors"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
)

// hangingUp returns the URL of a server that closes every connection.
func hangingUp(t *testing.T) string {
	t.Helper()
	server, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			_ = conn.Close()
		}
	}()
	return "pulsar://" + server.Addr().String()
}

func wantMentions(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an error that mentions %q", err, text)
		}
	}
}

func TestSubscribeNamesAllThatIsUnsupported(t *testing.T) {
	_, err := (&Broker{URL: hangingUp(t)}).Subscribe(t.Context(), driver.Subscription{
		Group:       "g",
		Topics:      []string{"non-persistent://public/default/t"},
		Pattern:     regexp.MustCompile("t.*"),
		Partitions:  []driver.Partition{{Topic: "t"}},
		Start:       driver.Position{Kind: driver.AtTime},
		ExactlyOnce: true,
	})
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, want ErrUnsupported", err)
	}
	wantMentions(t, err, "non-persistent", "Pattern", "Partitions", "Start", "ExactlyOnce")
}

func TestSubscribeRefusesOptionsThatBreakGuarantees(t *testing.T) {
	b := &Broker{URL: hangingUp(t), Consumer: func(o *pulsar.ConsumerOptions) {
		o.Type, o.RetryEnable, o.AckWithResponse = pulsar.KeyShared, true, false
	}}
	_, err := b.Subscribe(t.Context(), driver.Subscription{Group: "g", Topics: []string{"t"}})
	wantMentions(t, err, "Order", "RetryEnable", "AckWithResponse")
}

func TestSubscribeNamesABrokerThatDoesNotAnswer(t *testing.T) {
	b := &Broker{URL: hangingUp(t), Options: pulsar.ClientOptions{OperationTimeout: 200 * time.Millisecond}}
	_, err := b.Subscribe(t.Context(), driver.Subscription{Group: "g", Topics: []string{"t"}})
	wantMentions(t, err, "connecting to "+b.URL)
}

func TestSettingsKeepPasswordsOutOfErrors(t *testing.T) {
	for _, url := range []string{"", "me:secret@host", "pulsar://me:secret@host", "pulsar://host?token=secret"} {
		_, err := (&Broker{URL: url}).settings()
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want an error with no password", url, err)
		}
	}
}

func TestConsumerOptionsOfTheUserWin(t *testing.T) {
	s := &settings{Broker{Consumer: func(o *pulsar.ConsumerOptions) { o.ReceiverQueueSize = 7 }}}
	o, err := s.consumerOptions(pulsar.ConsumerOptions{ReceiverQueueSize: 100})
	if err != nil || o.ReceiverQueueSize != 7 {
		t.Errorf("got a queue of %d and %v, want 7 and no error", o.ReceiverQueueSize, err)
	}
}
