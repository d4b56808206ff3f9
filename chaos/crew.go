package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
)

const crewSize = 3

// A program returns the command line of a worker.
type program func(workerSpec) ([]string, error)

// A crew is the worker processes of a phase.
type crew struct {
	program program
	spec    workerSpec // of the latest worker
	dir     string
	abort   context.CancelCauseFunc // for a worker that exits by itself
	workers []*worker
}

type worker struct {
	id        int
	cmd       *exec.Cmd
	dismissed atomic.Bool
	exited    chan struct{}
}

func (w *worker) signal(s syscall.Signal) error { return w.cmd.Process.Signal(s) }

func (c *crew) members() []*worker { return slices.Clone(c.workers) }

func (c *crew) start() (*worker, error) {
	c.spec.ID++
	args, err := c.program(c.spec)
	if err != nil {
		return nil, err
	}
	logFile, err := os.Create(filepath.Join(c.dir, fmt.Sprintf("worker-%d.log", c.spec.ID)))
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	w := &worker{id: c.spec.ID, cmd: exec.Command(args[0], args[1:]...), exited: make(chan struct{})}
	w.cmd.Stdout, w.cmd.Stderr = logFile, logFile
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of Ctrl-C's reach
	// A worker ends with its standard input, and so does not outlive this process.
	if _, err := w.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := w.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(w.exited)
		_ = w.cmd.Wait() // ProcessState tells
		if !w.dismissed.Load() {
			c.abort(fmt.Errorf("worker %d exited by itself: %v", w.id, w.cmd.ProcessState))
		}
	}()
	c.workers = append(c.workers, w)
	return w, nil
}

// retire stops a worker with SIGTERM, which it must take well.
func (c *crew) retire(ctx context.Context, w *worker) error {
	w.dismissed.Store(true)
	if err := w.signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("stopping worker %d: %w", w.id, err)
	}
	select {
	case <-w.exited:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	c.forget(w)
	if !w.cmd.ProcessState.Success() {
		return fmt.Errorf("worker %d did not stop cleanly: %v", w.id, w.cmd.ProcessState)
	}
	return nil
}

func (c *crew) kill(w *worker) {
	w.dismissed.Store(true)
	_ = w.signal(syscall.SIGKILL) // fails only if it has exited
	<-w.exited
	c.forget(w)
}

func (c *crew) killAll() {
	for _, w := range c.members() {
		c.kill(w)
	}
}

func (c *crew) forget(w *worker) {
	c.workers = slices.DeleteFunc(c.workers, func(other *worker) bool { return other == w })
}
