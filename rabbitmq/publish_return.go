package rabbitmq

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"

	amqp "github.com/rabbitmq/amqp091-go"
)

var errUnroutable = errors.New("no queue took the message")

// creditReturns fails the messages of a flight that the broker returned. A return does not
// say which message it is, and a mark of ours would stay on the message for good, so it is
// known by its content. Between equal messages the choice makes no difference.
func creditReturns(messages []*message, returns []amqp.Return) {
	if len(returns) == 0 {
		return
	}
	candidates := map[fingerprint][]*message{}
	for _, m := range messages {
		if m.mandatory {
			id := fingerprintOf(m.route, &m.Publishing)
			candidates[id] = append(candidates[id], m)
		}
	}

	altered := map[route]error{}
	for _, r := range returns {
		to, err := route{exchange: r.Exchange, key: r.RoutingKey}, fmt.Errorf("%w (%d %s)", errUnroutable, r.ReplyCode, r.ReplyText)
		id := fingerprintOf(to, &amqp.Publishing{Headers: r.Headers, MessageId: r.MessageId, CorrelationId: r.CorrelationId, Body: r.Body})
		if equal := candidates[id]; len(equal) > 0 {
			equal[0].err, candidates[id] = err, equal[1:]
		} else {
			altered[to] = err
		}
	}

	// A plug-in may have changed a message. To doubt all on its route risks no loss.
	for _, m := range messages {
		if err := altered[m.route]; err != nil && m.mandatory {
			m.err = err
		}
	}
}

// A fingerprint covers all that routes a message, and what tells it from others.
type fingerprint struct {
	route
	messageID, correlationID string
	headers, body            [sha256.Size]byte
}

func fingerprintOf(to route, p *amqp.Publishing) fingerprint {
	table := maps.Clone(p.Headers)
	delete(table, bccHeader)                  // a return has none, and a flight has only one
	headers, _ := appendField(nil, table, -1) // the outermost table is no nesting
	return fingerprint{to, p.MessageId, p.CorrelationId, sha256.Sum256(headers), sha256.Sum256(p.Body)}
}
