package rabbitmq

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/internal/pause"
)

const (
	connectTimeout = 10 * time.Second
	shutTimeout    = 2 * time.Second
)

// A connection is open to one node.
type connection struct {
	*amqp.Connection
	qpid     bool // the broker has none of RabbitMQ's extensions
	before4  bool // it is RabbitMQ 3
	frameMax int  // the most bytes in a frame; never zero

	socket net.Conn
}

// dial connects to the first node that answers. purpose names the connection in the
// broker's console. ctx bounds the call alone.
func (s *settings) dial(ctx context.Context, purpose string) (*connection, error) {
	var errs []error
	for i, n := range s.nodes {
		patience := n.timeout
		if deadline, ok := ctx.Deadline(); ok && i < len(s.nodes)-1 {
			patience = min(patience, time.Until(deadline)/time.Duration(len(s.nodes)-i)) // a silent node leaves time for the rest
		}
		nodeCtx, cancel := context.WithTimeout(ctx, patience)
		c, err := dialNode(nodeCtx, n, s.config(purpose))
		cancel()
		if err == nil {
			return c, nil
		}
		if errs = append(errs, fmt.Errorf("connect to %s: %w", n.address, withAdvice(err))); ctx.Err() != nil {
			break
		}
	}
	return nil, errors.Join(errs...)
}

// config copies the parts of the user's that the client writes to.
func (s *settings) config(purpose string) amqp.Config {
	config := s.Config
	config.TLSClientConfig = config.TLSClientConfig.Clone()
	config.Properties = amqp.NewConnectionProperties()
	config.Properties.SetClientConnectionName("hearken " + purpose)
	maps.Copy(config.Properties, s.Config.Properties)
	return config
}

func dialNode(ctx context.Context, n node, config amqp.Config) (*connection, error) {
	c := &connection{}
	spare := func() bool { return true }
	custom := config.Dial
	config.Dial = func(network, address string) (_ net.Conn, err error) {
		if c.socket, err = openSocket(ctx, custom, network, address); err == nil {
			spare = context.AfterFunc(ctx, c.sever) // the handshake takes no context
		}
		return c.socket, err
	}

	var err error
	c.Connection, err = amqp.DialConfig(n.url, config)
	if !spare() {
		err = fmt.Errorf("no answer: %w", ctx.Err())
	}
	if err != nil {
		if c.socket != nil {
			c.sever()
		}
		return nil, err
	}
	product, _ := c.Properties["product"].(string)
	c.qpid = strings.Contains(strings.ToLower(product), "qpid")
	version, _ := c.Properties["version"].(string)
	c.before4 = !c.qpid && strings.HasPrefix(version, "3.")
	c.frameMax = cmp.Or(c.Config.FrameSize, math.MaxInt32)
	return c, nil
}

// openSocket returns by ctx's end, even if the user's own dialler does not.
func openSocket(ctx context.Context, custom func(network, address string) (net.Conn, error), network, address string) (net.Conn, error) {
	if custom == nil {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	type result struct {
		socket net.Conn
		err    error
	}
	done := make(chan result)
	go func() {
		socket, err := custom(network, address)
		select {
		case done <- result{socket, err}:
		case <-ctx.Done():
			if err == nil {
				socket.Close()
			}
		}
	}()
	select {
	case r := <-done:
		if r.err != nil {
			return nil, r.err
		}
		return r.socket, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// withAdvice adds the likely fix to a failure to connect.
func withAdvice(err error) error {
	var advice string
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch code := replyCode(err); {
	case untrusted:
		advice = "give the broker's certificate authority in Broker.Config.TLSClientConfig"
	case plain:
		advice = `this port does not speak TLS: use "amqp://", or the broker's TLS port`
	case errors.Is(err, amqp.ErrSASL):
		advice = "choose in Broker.Config.SASL a mechanism that the broker offers"
	case errors.Is(err, amqp.ErrCredentials):
		advice = "check the user and password"
	case code == amqp.AccessRefused, code == amqp.NotAllowed, code == amqp.NotFound, code == amqp.InvalidPath:
		advice = "check the user and password, that the virtual host exists, and that the user may use it"
	case hungUp(err):
		advice = `check the port, and whether it needs "amqps://" or a client certificate`
	default:
		return err
	}
	return fmt.Errorf("%w: %s", err, advice)
}

// hungUp reports whether the other end left during the handshake. The client's error for that
// depends on whether its reader or its writer notices first.
func hungUp(err error) bool {
	socket, _ := errors.AsType[*net.OpError](err)
	return replyCode(err) == amqp.FrameError || errors.Is(err, amqp.ErrClosed) || errors.Is(err, net.ErrClosed) ||
		socket != nil && socket.Op == "write"
}

// replyCode returns the AMQP reply code in an error, or zero.
func replyCode(err error) int {
	if reply, ok := errors.AsType[*amqp.Error](err); ok && reply != nil {
		return reply.Code
	}
	return 0
}

// sever closes the socket, which ends every call that waits for the broker.
func (c *connection) sever() { c.socket.Close() }

// shut closes the connection: in good order if the broker answers soon, and by ctx's end
// even if it is blocked or silent. It may be called more than once.
func (c *connection) shut(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, shutTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, c.sever)()
	c.Close()
	c.sever()
}

// backoff is the wait after so many failures in a row.
func backoff(failures int) time.Duration {
	return pause.Doubling(100*time.Millisecond, failures-1, 5*time.Second)
}
