package rabbitmq

import "reflect"

// experience is what the broker has accepted on this connection. A message that goes
// beyond it may close its channel, which would leave its neighbours stored but unconfirmed.
type experience struct {
	senders  map[sender]bool
	bodySize int
}

// A sender is what a broker checks for existence and permission.
type sender struct{ exchange, user string }

const (
	safeBodySize = 4096 // below any working broker's limit
	maxSenders   = 4096 // requests can name any number of exchanges
)

func (e *experience) covers(m *message) bool {
	for _, name := range [...]string{ccHeader, bccHeader} {
		if value, ok := m.Headers[name]; ok {
			if _, valid := value.([]any); !valid {
				return false
			}
		}
	}
	return e.senders[sender{m.exchange, m.UserId}] && len(m.Body) <= max(e.bodySize, safeBodySize)
}

// learn notes whether the broker accepted a message, or closed the channel over it.
func (p *channelPool) learn(m *message, accepted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !accepted {
		delete(p.proven.senders, sender{m.exchange, m.UserId})
		return
	}
	if len(p.proven.senders) >= maxSenders {
		clear(p.proven.senders)
	}
	p.proven.senders[sender{m.exchange, m.UserId}] = true
	p.proven.bodySize = max(p.proven.bodySize, len(m.Body))
}

// nextFlight takes the messages that can go together from the front of a list, whose first
// is due. One that is risky goes alone, so that the blame for a closed channel is clear.
func (p *channelPool) nextFlight(messages []*message) *flight {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := &flight{pool: p}
	for _, m := range messages {
		if !m.due() {
			continue
		}
		if m.suspect || !p.proven.covers(m) {
			if len(f.messages) == 0 {
				f.messages, f.risky = []*message{m}, true
			}
			break
		}
		if len(f.messages) > 0 && !reflect.DeepEqual(m.Headers[bccHeader], f.messages[0].Headers[bccHeader]) {
			break // a return would not tell them apart
		}
		f.messages = append(f.messages, m)
	}
	return f
}
