package kafka_test

import (
	"bufio"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

// workerEnv makes the test binary a worker process: "seeds group topic mode",
// and under ExactlyOnce an instance id after that.
const workerEnv = "HEARKEN_TEST_WORKER"

const killerExit = 42

func TestMain(m *testing.M) {
	if spec := os.Getenv(workerEnv); spec != "" {
		if err := runWorker(strings.Fields(spec)); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

// runWorker prints a line once it has started, and echoes each record to "<topic>-out".
func runWorker(args []string) error {
	seeds, group, topic, mode := args[0], args[1], args[2], args[3]
	l := &hearken.Listener{
		Name:   group,
		Topics: []string{topic},
		Logger: slog.New(slog.DiscardHandler),
		Handler: hearken.Each(hearken.String, func(_ context.Context, m hearken.Message[string]) error {
			if mode == "healthy" {
				time.Sleep(2 * time.Millisecond)
			} else if m.Partition == 1 && m.Value == "1234" {
				os.Exit(killerExit)
			}
			m.Send(hearken.Outgoing{Topic: topic + "-out", Body: fmt.Append(nil, m.Partition, "/", m.Value)})
			return nil
		}),
		Observer: hearken.Observer{Event: func(e hearken.Event) {
			if e.Kind == hearken.EventStarted {
				fmt.Println("started")
			}
		}},
	}
	if mode == "keyed" {
		l.Order = hearken.ByKey
	}
	// As a static member it takes its dead self's place at once.
	broker := &kafka.Broker{Seeds: []string{seeds}, Options: []kgo.Opt{kgo.InstanceID("worker")}}
	if len(args) > 4 {
		makeTransactional(l, broker, args[4])
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return l.Run(ctx, broker)
}

// A workerSite is a topic of 10,000 records, and a way to start workers on it.
type workerSite struct {
	*cluster
	t            *testing.T
	group, topic string
}

const sitePartitions, sitePerPartition = 4, 2500

func newWorkerSite(t *testing.T, c *cluster) *workerSite {
	s := &workerSite{cluster: c, t: t, group: newGroup(), topic: c.Topic(t, sitePartitions)}
	c.Create(t, s.topic+"-out", 1)
	for p := range int32(sitePartitions) {
		c.Fill(t, s.topic, p, sitePerPartition)
	}
	return s
}

// start returns a worker once it has started or died, and a channel that closes when it exits.
func (s *workerSite) start(mode string) (*exec.Cmd, <-chan struct{}) {
	cmd := exec.CommandContext(s.t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), workerEnv+"="+strings.Join([]string{strings.Join(s.Seeds, ","), s.group, s.topic, mode}, " "))
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	must(s.t, err)
	must(s.t, cmd.Start())
	bufio.NewScanner(out).Scan()
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // ProcessState has the result
	}()
	return cmd, exited
}

// runToEnd runs a worker until it dies or all is committed, and returns its exit code.
func (s *workerSite) runToEnd(mode string) int {
	cmd, exited := s.start(mode)
	kafkatest.Eventually(s.t, "the worker to die or finish", func() bool {
		select {
		case <-exited:
			return true
		default:
		}
		for p := range int32(sitePartitions) {
			if offset, _ := s.Committed(s.t, s.group, s.topic, p); offset < sitePerPartition {
				return false
			}
		}
		return true
	})
	_ = cmd.Process.Signal(syscall.SIGTERM) // it may be dead
	<-exited
	return cmd.ProcessState.ExitCode()
}

func (s *workerSite) wantEndings(dead int) {
	handled := map[string]bool{}
	for _, r := range s.ReadAll(s.t, s.topic+"-out") {
		handled[string(r.Value)] = true
	}
	if got := len(s.ReadAll(s.t, s.topic+"-dlt")); got != dead || len(handled) != sitePartitions*sitePerPartition-dead {
		s.t.Errorf("%d records were handled and %d dead-lettered, want all but %d handled", len(handled), got, dead)
	}
}

func TestRecordThatExitsTheProcessIsDeadLetteredAlone(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"ordered", "keyed"} {
		t.Run(mode, func(t *testing.T) {
			kafkatest.Each(t, func(t *testing.T, c *cluster) {
				s := newWorkerSite(t, c)
				restarts := 0
				for code := s.runToEnd(mode); code != 0; code = s.runToEnd(mode) {
					if restarts++; code != killerExit || restarts > 8 {
						t.Fatalf("the worker exited with %d before restart %d", code, restarts)
					}
				}
				t.Logf("%d restarts", restarts)
				s.wantEndings(1)
				if dead := c.ReadAll(t, s.topic+"-dlt"); len(dead) == 0 || string(dead[0].Value) != "1234" || dead[0].Partition != 1 {
					t.Errorf("the dead letters are %v", dead)
				}
			})
		})
	}
}

func TestRandomKillsOfAHealthyProcessDeadLetterNothing(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		s, rng := newWorkerSite(t, c), rand.New(rand.NewPCG(1, 0))
		for range 20 {
			cmd, exited := s.start("healthy")
			time.AfterFunc(time.Duration(rng.IntN(400))*time.Millisecond, func() { _ = cmd.Process.Kill() })
			<-exited
		}
		if code := s.runToEnd("healthy"); code != 0 {
			t.Fatalf("the last worker exited with %d", code)
		}
		s.wantEndings(0)
	})
}

func TestStuckKeyBefore200000RecordsSurvivesARestart(t *testing.T) {
	t.Parallel()
	const others = 200_000
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		group, topic := newGroup(), c.Topic(t, 1)
		c.Fill(t, topic, 0, 1+others)
		var handled, attempt atomic.Int64
		for run := range int64(2) {
			before := attempt.Load()
			m := newMember(t, group, topic, succeed)
			m.Order, m.Policy = hearken.ByKey, hearken.Policy{Attempts: hearken.Forever, Backoff: hearken.Fixed(50 * time.Millisecond)}
			m.Handler = hearken.Each(hearken.Bytes, func(_ context.Context, msg hearken.Message[[]byte]) error {
				if msg.Offset == 0 {
					if want := attempt.Add(1); int64(msg.Attempt) != want {
						t.Errorf("call %d has Attempt %d", want, msg.Attempt)
					}
					return errBad
				}
				handled.Add(1)
				return nil
			})
			m.start(brokerOf(c))
			c.Produce(t, &kgo.Record{Topic: topic, Value: []byte("once this is handled, all before it have been read")})
			for step := int64(0); step < others; step += others / 10 { // a busy machine needs the patience for each
				kafkatest.Eventually(t, "progress", func() bool { return handled.Load() >= step })
			}
			kafkatest.Eventually(t, "the other keys", func() bool { return handled.Load() >= others+1+run && attempt.Load() > before })
			m.finish()
		}
		if got := handled.Load(); got != others+2 {
			t.Errorf("%d calls for %d records", got, others+2)
		}
	})
}
