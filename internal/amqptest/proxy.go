package amqptest

import (
	"bufio"
	"crypto/tls"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A Proxy stands between a client and a [Server], on loopback, and breaks their
// connections on demand.
type Proxy struct {
	// URL is the server's, through the proxy.
	URL string

	target  string
	running sync.WaitGroup

	mu       sync.Mutex
	flowing  sync.Cond // signalled when a stall ends
	links    map[*link]bool
	refusing bool
	stalled  bool
	cutAt    func(Frame) bool
	ledger   *ledger
}

// A link is one client's connection, and the one made for it to the server.
type link struct{ client, server net.Conn }

func (l *link) close() {
	_ = l.client.Close()
	_ = l.server.Close()
}

// Proxy starts a proxy to the server. When the test ends, it stops, and the queues
// declared through it are deleted.
func (s *Server) Proxy(t testing.TB) *Proxy {
	t.Helper()
	return s.proxy(t, nil)
}

// proxy ends its clients' TLS, unless secure is nil.
func (s *Server) proxy(t testing.TB, secure *tls.Config) *Proxy {
	t.Helper()
	uri, err := amqp.ParseURI(s.URL)
	if err != nil {
		t.Fatalf("parse the broker's URL: %v", err)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("start a proxy: %v", err)
	}
	p := &Proxy{target: net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)), links: map[*link]bool{}, ledger: newLedger()}
	p.flowing.L = &p.mu
	uri.Host, uri.Port = "127.0.0.1", listener.Addr().(*net.TCPAddr).Port
	if secure != nil {
		listener, uri.Scheme = tls.NewListener(listener, secure), "amqps"
	}
	p.URL = uri.String()

	p.running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.running.Go(func() { p.serve(client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Refuse()
		p.running.Wait()
		for _, queue := range slices.Sorted(maps.Keys(p.ledger.declared)) {
			// An exclusive queue refuses, and goes with its connection.
			_ = s.try(func(ch *amqp.Channel) error {
				_, err := ch.QueueDelete(queue, false, false, false)
				return err
			})
		}
	})
	return p
}

// Cut closes every connection. New ones are accepted.
func (p *Proxy) Cut() { p.change(p.cutAll) }

// Refuse closes every connection, and every new one until [Proxy.Restore].
func (p *Proxy) Refuse() { p.change(func() { p.refusing = true; p.cutAll() }) }

// Stall keeps connections open but passes nothing on, until [Proxy.Restore].
func (p *Proxy) Stall() { p.change(func() { p.stalled = true }) }

// CutAt closes a connection in place of passing on a frame that matches, until
// [Proxy.Restore]. Calls of match do not overlap, and must not use the proxy.
func (p *Proxy) CutAt(match func(Frame) bool) { p.change(func() { p.cutAt = match }) }

// Restore ends every fault.
func (p *Proxy) Restore() { p.change(func() { p.refusing, p.stalled, p.cutAt = false, false, nil }) }

// Traffic returns what has passed through for a queue.
func (p *Proxy) Traffic(queue string) Traffic {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ledger.of(queue)
}

// Connections counts the open connections.
func (p *Proxy) Connections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.links)
}

func (p *Proxy) change(apply func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	apply()
	p.flowing.Broadcast()
}

func (p *Proxy) cutAll() {
	for l := range p.links {
		p.cut(l)
	}
}

func (p *Proxy) cut(l *link) {
	l.close()
	delete(p.links, l)
	p.ledger.forget(l)
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.DialTimeout("tcp", p.target, Patience)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client, server}
	p.change(func() {
		if p.links[l] = true; p.refusing {
			p.cut(l)
		}
	})
	p.running.Go(func() { p.relay(l, client, server) })
	_, _ = io.CopyN(server, client, protocolHeaderSize) // on an error, relay fails too
	p.relay(l, server, client)
}

// relay passes frames one way until the link ends.
func (p *Proxy) relay(l *link, to, from net.Conn) {
	defer p.change(func() { p.cut(l) })
	for r := bufio.NewReader(from); ; {
		raw, err := readFrame(r)
		if err != nil || !p.admit(l, from == l.client, raw) {
			return
		}
		if _, err := to.Write(raw); err != nil {
			return
		}
	}
}

// admit waits out a stall, and reports whether the frame may pass.
func (p *Proxy) admit(l *link, fromClient bool, raw []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.stalled && p.links[l] {
		p.flowing.Wait()
	}
	if f, ok := parseMethod(raw); ok && p.links[l] {
		f.link, f.FromClient = l, fromClient
		if p.cutAt != nil && p.cutAt(f) {
			return false
		}
		p.ledger.note(f)
	}
	return p.links[l]
}
