package rabbitmq

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

// RabbitMQ's permissions.
const (
	mayConfigure = "configure"
	mayRead      = "read"
	mayWrite     = "write"
)

// defaultExchange is the name under which permissions know the nameless exchange.
const defaultExchange = "amq.default"

var _ driver.Planner = (*Broker)(nil)

// Needs implements [driver.Planner]. Programs call Listener.Needs instead.
//
// The kinds are "queue", "exchange" and "binding", and the operations are RabbitMQ's
// permissions: "configure", "read" and "write". Configs are the arguments, as text.
func (b *Broker) Needs(sub driver.Subscription) ([]driver.Need, error) {
	set, err := b.settings()
	d, dialectErr := newDialect(set, sub, false)
	if err = errors.Join(err, refuseLogSettings(sub), set.checkSubscription(sub), dialectErr); err != nil {
		return nil, fmt.Errorf("rabbitmq: %w", err)
	}

	p := plan{noCreate: set.NoCreate}
	// Even with no dead letters, a message that nears its delivery limit is moved to its queue's tail.
	p.use("exchange", defaultExchange, "way to every queue", mayWrite)
	p.declare(set.topology(), "declared")
	for _, name := range sub.Topics {
		p.use("queue", name, "source queue", mayRead)
	}
	failures := d.topology()
	p.declare(failures, "dead-letter or delay")
	for _, e := range failures.exchangesIfMissing {
		p.use("exchange", e.Name, "", mayWrite)
	}
	return p.needs, nil
}

// refuseLogSettings names the settings that only a broker with a log can honour.
func refuseLogSettings(sub driver.Subscription) error {
	var errs []error
	refuse := func(set bool, field, why string) {
		if set {
			errs = append(errs, fmt.Errorf("in Listener.%s: %s: %w", field, why, errors.ErrUnsupported))
		}
	}
	refuse(sub.Pattern != nil, "Pattern", "AMQP cannot list queues, so name them in Topics, or bind one to a topic exchange")
	refuse(sub.Partitions != nil, "Partitions", "a queue has no partitions, so name it in Topics")
	refuse(sub.Start.Kind != driver.Unset, "Start", "a queue is always read from its head, so leave it unset")
	return errors.Join(errs...)
}

// A plan gathers needs, one for each queue, exchange and binding.
type plan struct {
	noCreate bool
	needs    []driver.Need
}

// declare adds what [connection.declare] would make, and the permissions that making it takes.
func (p *plan) declare(t topology, role string) {
	for _, e := range slices.Concat(t.exchanges, t.exchangesIfMissing) {
		p.create("exchange", e.Name, fmt.Sprintf("%s exchange, of type %s", role, cmp.Or(e.Kind, amqp.ExchangeDirect)), e.Args, "alternate-exchange")
	}
	for _, q := range slices.Concat(t.queues, t.queuesIfMissing) {
		p.create("queue", q.Name, role+" queue", q.arguments(), "x-dead-letter-exchange")
	}
	for _, b := range t.bindings {
		purpose := fmt.Sprintf("from exchange %q, with key %q", b.Exchange, b.Key)
		p.needs = append(p.needs, driver.Need{Kind: "binding", Name: b.Queue, Configs: asText(b.Args), Purpose: purpose})
		if !p.noCreate {
			p.use("queue", b.Queue, "bound queue", mayWrite)
			p.use("exchange", b.Exchange, "bound exchange", mayRead)
		}
	}
}

// create adds a queue or an exchange. If its argument overflow names an exchange, RabbitMQ
// lets it be declared only by a user who could move its messages there.
func (p *plan) create(kind, name, purpose string, args amqp.Table, overflow string) {
	if need := p.use(kind, name, purpose); need.Configs == nil {
		need.Configs = asText(args)
	}
	if p.noCreate {
		return
	}
	p.use(kind, name, purpose, mayConfigure)
	if exchange, set := args[overflow].(string); set {
		p.use(kind, name, purpose, mayRead)
		p.use("exchange", cmp.Or(exchange, defaultExchange), overflow, mayWrite)
	}
}

// use adds permissions to a need, which keeps the first purpose given. The result is valid until the next call.
func (p *plan) use(kind, name, purpose string, permissions ...string) *driver.Need {
	i := slices.IndexFunc(p.needs, func(n driver.Need) bool { return n.Kind == kind && n.Name == name })
	if i < 0 {
		i, p.needs = len(p.needs), append(p.needs, driver.Need{Kind: kind, Name: name, Purpose: purpose})
	}
	need := &p.needs[i]
	need.Operations = slices.Compact(slices.Sorted(slices.Values(slices.Concat(need.Operations, permissions))))
	return need
}

// arguments are those that the queue is created with on RabbitMQ.
func (q Queue) arguments() amqp.Table {
	args := amqp.Table{amqp.ConsumerTimeoutArg: ackTimeout.Milliseconds()} // the broker does not compare it with what exists
	if q.Type != "" {
		args[amqp.QueueTypeArg] = string(q.Type)
	}
	if q.Type == Quorum {
		args[deliveryLimitArg] = int64(-1) // I8
	}
	maps.Copy(args, q.Args)
	return args
}

func asText(args amqp.Table) map[string]string {
	if len(args) == 0 {
		return nil
	}
	texts := make(map[string]string, len(args))
	for key, value := range args {
		texts[key] = fmt.Sprint(value)
	}
	return texts
}
