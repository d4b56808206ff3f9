package simulation

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	latency      = ms // each way
	socketBuffer = 64 // requests
)

// A link is a member's network. It relays one request at a time on each connection, as a broker serves them.
type link struct {
	*member

	mu    sync.Mutex
	cuts  int // in force
	conns []net.Conn
	txnID string // the last that the member wrote with
}

func (l *link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	time.Sleep(latency)
	broker, err := l.network.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cuts > 0 {
		broker.Close()
		return nil, &net.OpError{Op: "dial", Net: network, Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
	}
	near, far := net.Pipe()
	l.conns = append(l.conns, far)
	sent := make(chan *exchange, socketBuffer)
	go l.receive(far, sent)
	go func() {
		for x := range sent {
			if l.relay(x, far, broker) != nil {
				break
			}
		}
		far.Close()
		broker.Close()
		for range sent {
		}
	}()
	return socket{near}, nil
}

// A socket is a pipe that breaks as TCP does, since clients go by the kind of error.
type socket struct{ net.Conn }

func (s socket) Read(b []byte) (int, error) {
	n, err := s.Conn.Read(b)
	return n, asTCP("read", err)
}

func (s socket) Write(b []byte) (int, error) {
	n, err := s.Conn.Write(b)
	return n, asTCP("write", err)
}

func asTCP(op string, err error) error {
	if errors.Is(err, io.ErrClosedPipe) {
		return &net.OpError{Op: op, Net: "tcp", Err: os.NewSyscallError(op, syscall.ECONNRESET)}
	}
	return err
}

// receive takes requests as soon as they are written, as a socket does.
func (l *link) receive(client net.Conn, sent chan<- *exchange) {
	defer close(sent)
	for {
		request, err := readFrame(client)
		if err != nil {
			return
		}
		sent <- l.overhear(request)
	}
}

// drop closes the member's connections.
func (l *link) drop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		conn.Close()
	}
	l.conns = nil
}

// cut also refuses new ones, until mend.
func (l *link) cut() {
	l.mu.Lock()
	l.cuts++
	l.mu.Unlock()
	l.drop()
}

func (l *link) mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cuts--
}

func (l *link) relay(x *exchange, client, broker net.Conn) error {
	snag := l.snags.take(x.key)
	if snag.kind != "" {
		l.count("fault: " + string(snag.kind))
	}
	if snag.losesRequest {
		return io.ErrClosedPipe
	}
	time.Sleep(latency + snag.delay)
	if _, err := broker.Write(x.frame); err != nil {
		return err
	}
	response, err := readFrame(broker)
	if err != nil {
		return err
	}
	heard := x.answered(response)
	if snag.losesResponse {
		return io.ErrClosedPipe
	}
	time.Sleep(latency)
	// All but the last byte, so that the history has the answer before the member can act on it.
	last := len(response) - 1
	if _, err := client.Write(response[:last]); err != nil {
		return err
	}
	heard()
	_, err = client.Write(response[last:])
	return err
}

// readFrame returns a request or response with its size.
func readFrame(r io.Reader) ([]byte, error) {
	var size [4]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return nil, err
	}
	frame := make([]byte, len(size)+int(binary.BigEndian.Uint32(size[:])))
	_, err := io.ReadFull(r, frame[copy(frame, size[:]):])
	return frame, err
}

// A snag is what befalls the next request of some kinds.
type snag struct {
	kind                        faultKind
	keys                        []kmsg.Key
	delay                       time.Duration
	losesRequest, losesResponse bool
}

type snags struct {
	mu      sync.Mutex
	waiting []snag
}

func (s *snags) add(snag snag) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = append(s.waiting, snag)
}

// take returns the zero snag if none waits for such a request.
func (s *snags) take(key kmsg.Key) snag {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, snag := range s.waiting {
		if slices.Contains(snag.keys, key) {
			s.waiting = slices.Delete(s.waiting, i, i+1)
			return snag
		}
	}
	return snag{}
}
