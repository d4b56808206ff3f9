package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

const (
	deliveryLimitArg = "x-delivery-limit"

	// ackTimeout replaces RabbitMQ's half hour, which a message's attempts may well outlast (I8).
	ackTimeout = 7 * 24 * time.Hour

	qpidUnknownArgument = 542 // a reply code of Qpid's own
)

// A topology is what must exist on the broker.
type topology struct {
	// These must match what exists.
	exchanges []Exchange
	queues    []Queue

	// These are created only if missing, and otherwise taken as they are.
	exchangesIfMissing []Exchange
	queuesIfMissing    []Queue

	// These are never created.
	requiredQueues []string

	bindings []Binding
}

func (t topology) plus(u topology) topology {
	return topology{
		exchanges:          slices.Concat(t.exchanges, u.exchanges),
		queues:             slices.Concat(t.queues, u.queues),
		exchangesIfMissing: slices.Concat(t.exchangesIfMissing, u.exchangesIfMissing),
		queuesIfMissing:    slices.Concat(t.queuesIfMissing, u.queuesIfMissing),
		requiredQueues:     slices.Concat(t.requiredQueues, u.requiredQueues),
		bindings:           slices.Concat(t.bindings, u.bindings),
	}
}

// errMissing marks an exchange or queue that does not exist, and may not be created.
var errMissing = errors.New("does not exist")

// declare makes the topology exist, or with noCreate only looks for its exchanges and
// queues. Its error names every problem, and wraps [driver.ErrRefused] if trying again
// cannot help. If ctx ends first, the connection is closed: the client has no other way
// to give up on a call.
func (c *connection) declare(ctx context.Context, t topology, noCreate bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.sever)()
	d := &declarer{scratchChannel: scratchChannel{conn: c}, noCreate: noCreate, seen: map[string]bool{}}
	defer d.close()

	for _, e := range t.exchanges {
		d.exchange(e, false)
	}
	for _, e := range t.exchangesIfMissing {
		d.exchange(e, true)
	}
	for _, q := range t.queues {
		d.queue(q, false)
	}
	for _, q := range t.queuesIfMissing {
		d.queue(q, true)
	}
	for _, name := range t.requiredQueues {
		d.ensure(fmt.Sprintf("queue %q", name), true, findQueue(name), nil)
	}
	if !noCreate && len(d.errs) == 0 {
		for _, b := range t.bindings {
			err := d.call(func(ch *amqp.Channel) error { return ch.QueueBind(b.Queue, b.Key, b.Exchange, false, b.Args) })
			d.note(fmt.Sprintf("the binding of queue %q to exchange %q", b.Queue, b.Exchange), err)
		}
	}
	if len(d.errs) > 0 && ctx.Err() != nil {
		return fmt.Errorf("declare: no answer: %w", ctx.Err())
	}
	return errors.Join(d.errs...)
}

// A request is a call that the broker may answer by closing the channel.
type request func(*amqp.Channel) error

// A scratchChannel makes requests, one at a time, and replaces its channel when one fails.
type scratchChannel struct {
	conn    *connection
	channel *amqp.Channel
}

func (s *scratchChannel) call(do request) (err error) {
	if s.channel == nil {
		if s.channel, err = s.conn.Channel(); err != nil {
			return err
		}
	}
	if err = do(s.channel); err != nil {
		s.close()
	}
	return err
}

func (s *scratchChannel) close() {
	if s.channel != nil && !s.channel.IsClosed() {
		s.channel.Close()
	}
	s.channel = nil
}

// A declarer applies one topology, and collects its problems.
type declarer struct {
	scratchChannel
	noCreate bool
	seen     map[string]bool
	errs     []error
}

func (d *declarer) exchange(e Exchange, ifMissing bool) {
	kind := cmp.Or(e.Kind, amqp.ExchangeDirect)
	d.ensure(fmt.Sprintf("exchange %q", e.Name), ifMissing,
		func(ch *amqp.Channel) error {
			return ch.ExchangeDeclarePassive(e.Name, kind, true, e.AutoDelete, false, false, nil)
		},
		func() error {
			return d.call(func(ch *amqp.Channel) error {
				return ch.ExchangeDeclare(e.Name, kind, true, e.AutoDelete, false, false, e.Args)
			})
		})
}

func (d *declarer) queue(q Queue, ifMissing bool) {
	d.ensure(fmt.Sprintf("queue %q", q.Name), ifMissing, findQueue(q.Name), func() error { return d.createQueue(q) })
}

func findQueue(name string) request {
	return func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclarePassive(name, true, false, false, false, nil)
		return err
	}
}

func (d *declarer) createQueue(q Queue) error {
	args := q.arguments()
	if d.conn.qpid {
		if q.Type == Quorum {
			return fmt.Errorf("this broker has no quorum queues, so leave Type empty: %w", errors.ErrUnsupported)
		}
		args = q.Args
	}
	if limit := natureOf(Queue{Args: args}).limit; d.conn.before4 && limit != nil && *limit < 0 {
		delete(args, deliveryLimitArg) // there is none by default, and this one would drop all that comes back
	}
	create := func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(q.Name, true, q.AutoDelete, false, false, args)
		return err
	}
	if _, chosen := q.Args[deliveryLimitArg]; q.Type == Quorum && !chosen {
		if err := d.call(create); err == nil || !strings.Contains(err.Error(), "'"+deliveryLimitArg+"'") {
			return err
		}
		delete(args, deliveryLimitArg) // someone else made the queue, just as the user describes it
	}
	return d.call(create)
}

// ensure makes one exchange or queue exist. The first word on it counts. create is nil
// for one that is not ours to create.
func (d *declarer) ensure(what string, ifMissing bool, find request, create func() error) {
	if d.seen[what] {
		return
	}
	d.seen[what] = true
	if ifMissing || d.noCreate {
		if err := d.call(find); replyCode(err) != amqp.NotFound {
			d.note(what, err)
			return
		}
	}
	switch {
	case d.noCreate:
		d.errs = append(d.errs, fmt.Errorf("%s %w: create it, since Broker.NoCreate is set", what, errMissing))
	case create == nil:
		d.errs = append(d.errs, fmt.Errorf("%s %w: create it, or declare it in Broker.Queues", what, errMissing))
	default:
		d.note(what, create())
	}
}

func (d *declarer) note(what string, err error) {
	switch code := replyCode(err); {
	case err == nil, len(d.errs) > 0 && errors.Is(err, amqp.ErrClosed): // an earlier problem closed the connection
		return
	case code == amqp.PreconditionFailed, code == amqp.NotAllowed, code == amqp.CommandInvalid:
		err = fmt.Errorf("%w: %w: correct the declaration, or delete what exists", driver.ErrRefused, err)
	case code == amqp.AccessRefused:
		err = fmt.Errorf("%w: %w: grant the permission, or create it and set Broker.NoCreate", driver.ErrRefused, err)
	case code == qpidUnknownArgument:
		err = fmt.Errorf("%w: %w: %w", driver.ErrRefused, err, errors.ErrUnsupported)
	}
	d.errs = append(d.errs, fmt.Errorf("declare %s: %w", what, err))
}
