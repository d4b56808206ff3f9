package console

import (
	"context"
	"sync"
)

// background runs the work that outlives a request.
type background struct {
	ctx    context.Context
	cancel context.CancelFunc
	mu     sync.Mutex // keeps tasks from being added during the wait for them
	tasks  sync.WaitGroup
}

func newBackground(ctx context.Context) *background {
	ctx, cancel := context.WithCancel(ctx)
	return &background{ctx: ctx, cancel: cancel}
}

// start runs the task, and returns what cancels it.
func (b *background) start(task func(context.Context)) context.CancelFunc {
	b.mu.Lock()
	defer b.mu.Unlock()
	ctx, cancel := context.WithCancel(b.ctx)
	if ctx.Err() == nil {
		b.tasks.Go(func() {
			defer cancel()
			task(ctx)
		})
	}
	return cancel
}

func (b *background) stop() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.tasks.Wait()
}
