package kafka

import (
	"context"
	"sync"
)

// A gate lets a rebalance wait out the fetching goroutine's use of the client.
//
// Records are matched with assignments inside the gate. Clearing it before new
// assignments are made thus keeps records of an old one from passing as theirs.
// Unlike kgo.BlockRebalanceOnPoll, it never holds up polling.
type gate struct {
	mu        sync.Mutex
	interrupt context.CancelFunc // nil when nobody is inside
	left      chan struct{}
}

// enter returns a context that also ends when the gate is cleared.
func (g *gate) enter(ctx context.Context) context.Context {
	g.mu.Lock()
	defer g.mu.Unlock()
	ctx, g.interrupt = context.WithCancel(ctx)
	return ctx
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.interrupt()
	if g.left != nil {
		close(g.left)
	}
	g.interrupt, g.left = nil, nil
}

// clear returns once whoever was inside has left.
func (g *gate) clear() {
	g.mu.Lock()
	if g.interrupt == nil {
		g.mu.Unlock()
		return
	}
	g.interrupt()
	if g.left == nil {
		g.left = make(chan struct{})
	}
	left := g.left
	g.mu.Unlock()
	<-left
}
