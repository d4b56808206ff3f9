package deadletter

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// Bounds on what a topic full of hostile headers can cost.
const (
	maxCauses  = 4096
	maxRoutes  = 1024
	maxName    = 256     // a class, a group or a topic
	maxMessage = 4 << 10 // as much as is masked
	maxSample  = 512
)

// A causeKind is what the letters of a [Cause] share.
type causeKind struct{ id, class, text, sample string }

// The places of the causes and the route that every catalogue begins with.
const (
	unexplained = 0
	otherCauses = 1
	noRoute     = 0
)

const unexplainedText = "(no failure headers, or malformed ones)"

// A catalogue numbers causes and routes, so that a letter holds neither's text. Looking up
// one that it knows allocates nothing.
type catalogue struct {
	causes []causeKind
	routes []driver.Route

	causeAt, routeAt map[string]uint16
	key              []byte // reused for each look-up
}

func newCatalogue() catalogue {
	return catalogue{
		causes: []causeKind{
			unexplained: newCauseKind("", unexplainedText, ""),
			otherCauses: newCauseKind("", "(other errors: there are too many kinds to tell apart)", ""),
		},
		routes:  []driver.Route{noRoute: {}},
		causeAt: map[string]uint16{},
		routeAt: map[string]uint16{"\x00": noRoute},
	}
}

func newCauseKind(class, text, sample string) causeKind {
	digest := sha256.Sum256([]byte(class + "\x00" + text))
	return causeKind{id: hex.EncodeToString(digest[:5]), class: class, text: text, sample: sample}
}

func (c *catalogue) causeOf(failure *wire.Glimpse) uint16 {
	class := failure.Cause // the outer class is mostly a wrapper's
	if len(class) == 0 {
		class = failure.Class
	}
	if len(class) == 0 && len(failure.Message) == 0 {
		return unexplained
	}
	class = head(class, maxName)
	c.key = appendMasked(append(append(c.key[:0], class...), 0), head(failure.Message, maxMessage))
	if at, known := c.causeAt[string(c.key)]; known {
		return at
	}
	if len(c.causes) == maxCauses {
		return otherCauses
	}
	key, at := string(c.key), uint16(len(c.causes))
	c.causeAt[key] = at
	c.causes = append(c.causes, newCauseKind(key[:len(class)], key[len(class)+1:], string(head(failure.Message, maxSample))))
	return at
}

func (c *catalogue) routeOf(failure *wire.Glimpse) uint16 {
	group, topic := failure.Route()
	c.key = append(append(append(c.key[:0], group...), 0), topic...)
	if at, known := c.routeAt[string(c.key)]; known {
		return at
	}
	if len(c.routes) == maxRoutes || len(group) > maxName || len(topic) > maxName {
		return noRoute
	}
	at := uint16(len(c.routes))
	c.routeAt[string(c.key)] = at
	c.routes = append(c.routes, driver.Route{Group: string(group), Topic: string(topic)})
	return at
}

func head(text []byte, limit int) []byte { return text[:min(len(text), limit)] }
