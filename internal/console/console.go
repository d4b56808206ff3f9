// Package console serves the web console, where people triage and redrive dead letters.
// Its pages are rendered on the server; a small script keeps the unfinished ones up to date.
package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/hearken-go/hearken/deadletter"
)

// DefaultListen is the address of a console whose options name none.
const DefaultListen = "127.0.0.1:8089"

const (
	requestTimeout = 2 * time.Minute // a search of bodies reads the whole topic
	readTimeout    = 10 * time.Second
	shutdownGrace  = 2 * time.Second
)

// Options say where a console listens and what it allows.
type Options struct {
	// Listen is a host and port, [DefaultListen] if empty. Token is what people must
	// enter before they see anything, and is required unless Listen is on loopback.
	Listen, Token string

	// ReadOnly refuses to redrive or dismiss.
	ReadOnly bool

	// Topics are listed as well as those that the broker names.
	Topics []string
}

// Serve runs the console until ctx ends, and then stops its redrives and returns nil.
// It calls ready, if that is not nil, once the console accepts connections.
func Serve(ctx context.Context, client *deadletter.Client, opts Options, ready func(url string)) error {
	listener, err := listen(opts)
	if err != nil {
		return fmt.Errorf("console: %w", err)
	}
	s := newServer(ctx, client, opts)
	defer s.close()
	web := &http.Server{
		Handler:        s.handler(),
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ReadTimeout:    readTimeout,
		WriteTimeout:   requestTimeout + readTimeout,
		IdleTimeout:    time.Minute,
		MaxHeaderBytes: 64 << 10,
	}
	defer web.Close()

	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	if ready != nil {
		ready(homeURL(listener.Addr().(*net.TCPAddr)))
	}
	select {
	case err := <-failed:
		return fmt.Errorf("console: %w", err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = web.Shutdown(grace) // Close drops what outlasts the grace
	return nil
}

var errNeedsToken = errors.New("an address other than loopback needs a token")

func listen(opts Options) (net.Listener, error) {
	address := cmp.Or(opts.Listen, DefaultListen)
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if opts.Token == "" && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("listen on %s: %w", address, errNeedsToken)
	}
	return net.ListenTCP("tcp", resolved)
}

func homeURL(addr *net.TCPAddr) string {
	host := addr.IP.String()
	if addr.IP.IsUnspecified() {
		host = "localhost"
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(addr.Port))
}
