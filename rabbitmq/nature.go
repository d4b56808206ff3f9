package rabbitmq

import (
	"errors"
	"maps"
	"reflect"
	"regexp"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A nature is what a feed must know of its queue. The zero value knows nothing.
type nature struct {
	known        bool // singleActive and autoDelete are
	singleActive bool
	autoDelete   bool
	classic      bool   // for certain
	limit        *int64 // its argument "x-delivery-limit"
}

func natureOf(q Queue) nature {
	n := nature{known: true, autoDelete: q.AutoDelete, classic: q.Type == Classic}
	n.singleActive, _ = q.Args[amqp.SingleActiveConsumerArg].(bool)
	if limit := reflect.ValueOf(q.Args[deliveryLimitArg]); limit.CanInt() {
		n.limit = new(limit.Int())
	}
	return n
}

// learnNature asks the broker for what the user's declaration does not say.
func (f *feed) learnNature() nature {
	set := f.consumer.set
	q, declared := set.queue(f.queue)
	var n nature
	if declared {
		n = natureOf(q)
	}
	if f.conn.qpid || set.NoCreate || n.classic || n.limit != nil {
		return n
	}
	found, ok := f.scratch.describe(q)
	if !ok {
		return n
	}
	n = natureOf(found)
	if set.DeliveryLimit != 0 {
		n.limit = nil // a policy may override the argument
	}
	return n
}

// inequivalent matches RabbitMQ's refusal of a declaration, unless it was cut short.
var inequivalent = regexp.MustCompile(`(?s)inequivalent arg '([^']+)' for queue .* but current is (?:none|the value '(.*)' of type '(\w+)'|'(.*)')$`)

const (
	// impossible is a value that no queue has, or can be created with.
	impossible = "?"

	maxGuesses = 24 // more than RabbitMQ compares
)

// describe finds out how a queue was declared, as far as a [nature] needs. AMQP has no call
// for that, but RabbitMQ refuses a wrong declaration by naming the first setting that differs,
// and its value. So q is corrected until the delivery limit is named, or nothing is.
func (s *scratchChannel) describe(q Queue) (_ Queue, ok bool) {
	args, durable := amqp.Table{}, true
	maps.Copy(args, q.Args)
	args[deliveryLimitArg] = impossible
	for range maxGuesses {
		err := s.call(func(ch *amqp.Channel) error {
			_, err := ch.QueueDeclare(q.Name, durable, q.AutoDelete, false, false, args)
			return err
		})
		if err == nil { // only a quorum queue has a limit to compare
			delete(args, deliveryLimitArg)
			return Queue{Name: q.Name, Type: Classic, AutoDelete: q.AutoDelete, Args: args}, true
		}
		name, current, ok := differenceIn(err)
		switch {
		case !ok:
			return q, false
		case name == "durable":
			durable = !durable
		case name == "auto_delete":
			q.AutoDelete = !q.AutoDelete
		case current == nil:
			delete(args, name)
		default:
			args[name] = current
		}
		if name == deliveryLimitArg { // which is compared after x-single-active-consumer
			return Queue{Name: q.Name, Args: args, AutoDelete: q.AutoDelete}, true
		}
	}
	return q, false
}

// differenceIn returns the setting that a refusal names, and its value, or nil if it has none.
func differenceIn(err error) (name string, current any, ok bool) {
	reply, _ := errors.AsType[*amqp.Error](err)
	if reply == nil {
		return "", nil, false
	}
	match := inequivalent.FindStringSubmatch(reply.Reason)
	if match == nil {
		return "", nil, false
	}
	name, text, kind := match[1], match[2]+match[4], match[3]
	number, notNumber := strconv.ParseInt(text, 10, 64)
	switch {
	case kind == "" && text == "":
		return name, nil, true
	case kind == "bool":
		return name, text == "true", true
	case kind != "longstr" && notNumber == nil:
		return name, number, true
	}
	return name, text, true
}
