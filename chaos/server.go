package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A script is one of scripts/brokers.
type script struct {
	name  string
	nodes int
	env   []string
}

// A server is a throw-away broker or cluster.
type server struct {
	script
	dir     string
	address string // as the script prints it
}

// start starts the nodes that are down.
func (s *server) start(ctx context.Context) (err error) {
	s.address, err = s.call(ctx, "start")
	return err
}

// restart kills the node that pick chooses with SIGKILL, and starts it on the same data and ports.
func (s *server) restart(ctx context.Context, pick int) error {
	if _, err := s.call(ctx, "kill", strconv.Itoa(1+pick%s.nodes)); err != nil {
		return err
	}
	_, err := s.call(ctx, "start")
	return err
}

func (s *server) stop() error {
	_, err := s.call(context.Background(), "stop")
	return err
}

func (s *server) call(ctx context.Context, verb string, args ...string) (string, error) {
	return runTool(ctx, s.env, "../scripts/brokers/"+s.name+".sh", append([]string{verb, s.dir}, args...)...)
}

// runTool returns what a command prints. It runs in a process group of its own, so that
// Ctrl-C reaches only this program, which then ends things in order.
func runTool(ctx context.Context, env []string, name string, args ...string) (string, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.Stderr = append(cmd.Environ(), env...), &complaints
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
	out, err := cmd.Output()
	if err != nil {
		return "", errors.Join(fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &complaints), ctx.Err())
	}
	return strings.TrimSpace(string(out)), nil
}
