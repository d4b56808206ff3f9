package rabbitmq

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	defaultPublishTimeout = 30 * time.Second
	longestName           = 255 // bytes in an AMQP short string
)

// settings are a Broker that has been checked, with its defaults filled in.
type settings struct {
	Broker
	nodes []node
}

// A node is one URL. Only its address may be shown.
type node struct {
	url, address string
	timeout      time.Duration // for connecting
}

// settings checks the broker, and names every problem.
func (b *Broker) settings() (*settings, error) {
	s := &settings{Broker: *b}
	s.PublishTimeout = cmp.Or(s.PublishTimeout, defaultPublishTimeout)

	var found problems
	addNode := func(field, url string) {
		n, err := parseNode(url, b.Config.TLSClientConfig != nil)
		found.in(field, err)
		s.nodes = append(s.nodes, n)
	}
	if b.URL != "" || len(b.URLs) == 0 {
		addNode("URL", b.URL)
	}
	for i, url := range b.URLs {
		addNode(fmt.Sprintf("URLs[%d]", i), url)
	}
	if b.Config.Recovery != nil {
		found.in("Config.Recovery", errors.New("the client's recovery can acknowledge the wrong message: leave it nil, and Hearken reconnects"))
	}
	if b.Prefetch < 0 || b.Prefetch > math.MaxUint16 {
		found.in("Prefetch", fmt.Errorf("%d is out of range: use 1 to 65535, or 0 to follow the workers", b.Prefetch))
	}
	if b.PublishTimeout < 0 {
		found.in("PublishTimeout", fmt.Errorf("%v is negative: use 0 for the default", b.PublishTimeout))
	}
	found.in("DeadLetterExchange", checkLength(b.DeadLetterExchange))
	found.in("Config.Properties", checkTable(b.Config.Properties))
	found.in("Consumer.Args", checkTable(b.Consumer.Args))
	b.checkDeclarations(&found)
	return s, errors.Join(found...)
}

// topology is what the user declares.
func (s *settings) topology() topology {
	return topology{exchanges: s.Exchanges, queues: s.Queues, bindings: s.Bindings}
}

// queue returns the user's declaration of a queue, if there is one.
func (s *settings) queue(name string) (Queue, bool) {
	if i := slices.IndexFunc(s.Queues, func(q Queue) bool { return q.Name == name }); i >= 0 {
		return s.Queues[i], true
	}
	return Queue{Name: name}, false
}

func parseNode(url string, wantTLS bool) (node, error) {
	// The parser's errors quote the URL. An unescaped password may also parse, as a port and a path.
	uri, err := amqp.ParseURI(url)
	_, rest, _ := strings.Cut(url, "://")
	if end := strings.IndexAny(rest, "/?#"); err != nil || rest == "" || end >= 0 && strings.Contains(rest[end:], "@") {
		return node{}, errors.New(`not an AMQP URL: write it as "amqp://user:password@host:5672/vhost" or "amqps://...", and percent-encode any of "/?#@% " within a part`)
	}
	if wantTLS && uri.Scheme != "amqps" { // the client would send the password in the clear
		return node{}, errors.New(`"amqp://" would ignore Config.TLSClientConfig: use "amqps://"`)
	}
	return node{
		url:     url,
		address: net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)),
		timeout: cmp.Or(time.Duration(max(uri.ConnectionTimeout, 0))*time.Millisecond, connectTimeout),
	}, nil
}

// problems collects what is wrong with a Broker.
type problems []error

func (p *problems) in(field string, errs ...error) {
	for _, err := range errs {
		if err != nil {
			*p = append(*p, fmt.Errorf("in Broker.%s: %w", field, err))
		}
	}
}

func (b *Broker) checkDeclarations(found *problems) {
	for i, e := range b.Exchanges {
		field := fmt.Sprintf("Exchanges[%d]", i)
		found.in(field, checkName(e.Name), checkLength(e.Kind), checkTable(e.Args))
		if slices.ContainsFunc(b.Exchanges[:i], func(other Exchange) bool { return other.Name == e.Name }) {
			found.in(field, fmt.Errorf("%q is declared twice: keep one", e.Name))
		}
	}
	for i, q := range b.Queues {
		field := fmt.Sprintf("Queues[%d]", i)
		found.in(field, checkName(q.Name), checkTable(q.Args))
		if q.Type != "" && q.Type != Classic && q.Type != Quorum {
			found.in(field, fmt.Errorf("%q is not a Type: use rabbitmq.Classic or rabbitmq.Quorum", q.Type))
		}
		if _, ok := q.Args[amqp.QueueTypeArg]; ok {
			found.in(field, fmt.Errorf("%q is in Args: set Type instead", amqp.QueueTypeArg))
		}
		if slices.ContainsFunc(b.Queues[:i], func(other Queue) bool { return other.Name == q.Name }) {
			found.in(field, fmt.Errorf("%q is declared twice: keep one", q.Name))
		}
	}
	for i, binding := range b.Bindings {
		found.in(fmt.Sprintf("Bindings[%d]", i),
			checkName(binding.Exchange), checkName(binding.Queue), checkLength(binding.Key), checkTable(binding.Args))
	}
}

// checkName checks the name of a queue or an exchange.
func checkName(name string) error {
	if name == "" {
		return errors.New("a name is empty: give one")
	}
	return checkLength(name)
}

func checkLength(name string) error {
	if len(name) > longestName {
		return fmt.Errorf("%.40q... has %d bytes: use at most %d", name, len(name), longestName)
	}
	return nil
}

// checkTable finds what the client would cut short, or close the connection over.
func checkTable(table amqp.Table) error {
	errs := []error{table.Validate()}
	for key, value := range table {
		errs = append(errs, checkLength(key))
		if n, ok := value.(int); ok && n != int(int32(n)) {
			errs = append(errs, fmt.Errorf("%q does not fit in 32 bits: make it an int64", key))
		}
	}
	return errors.Join(errs...)
}
