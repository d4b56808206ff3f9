package kafka_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

// visitor is the worker that has no instance id, so that the group sees it come and go.
const visitor = "visitor"

// makeTransactional gives a worker a slow, uneven handler that fails one record in a hundred.
func makeTransactional(l *hearken.Listener, broker *kafka.Broker, instance string) {
	l.ExactlyOnce, l.Workers, l.Commit.Every = true, 4, 20*time.Millisecond
	l.Handler = hearken.Each(hearken.String, func(_ context.Context, m hearken.Message[string]) error {
		time.Sleep(rand.N(6 * time.Millisecond))
		m.Send(hearken.Outgoing{Topic: m.Topic + "-out", Body: fmt.Append(nil, m.Partition, "/", m.Value)})
		if strings.HasSuffix(m.Value, "07") {
			return hearken.Permanent(errBad)
		}
		return nil
	})
	broker.Options = []kgo.Opt{kgo.HeartbeatInterval(100 * time.Millisecond)}
	if instance != visitor {
		broker.Options = append(broker.Options, kgo.InstanceID(instance))
	}
}

func TestEachInputEndsExactlyOnceAsWorkersJoinLeaveAndDie(t *testing.T) {
	for _, mode := range []string{"ordered", "keyed"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			kafkatest.Each(t, func(t *testing.T, c *cluster) {
				s := newWorkerSite(t, c)
				type worker struct {
					*exec.Cmd
					exited <-chan struct{}
				}
				workers := map[string]worker{}
				start := func(name string) {
					cmd, exited := s.start(mode + " " + name)
					workers[name] = worker{cmd, exited}
				}
				stop := func(name string, signal syscall.Signal) {
					must(t, workers[name].Process.Signal(signal))
					receive(t, workers[name].exited)
					if code := workers[name].ProcessState.ExitCode(); code > 0 {
						t.Errorf("worker %s exited with %d", name, code)
					}
				}

				const steps, total = 16, sitePartitions * sitePerPartition
				start("a")
				start("b")
				for step := range steps {
					s.awaitProgress((step + 1) * total / (2 * steps))
					switch name := []string{"a", visitor, "b", visitor}[step%4]; {
					case name != visitor:
						stop(name, syscall.SIGKILL)
						start(name)
					case step%4 == 1:
						start(name)
					default:
						stop(name, syscall.SIGTERM)
					}
				}
				s.awaitProgress(total)
				stop("a", syscall.SIGTERM)
				stop("b", syscall.SIGTERM)
				s.wantEachEndedOnce()
			})
		})
	}
}

func (s *workerSite) awaitProgress(records int) {
	kafkatest.Eventually(s.t, fmt.Sprint(records, " records to be committed"), func() bool {
		committed := 0
		for p := range int32(sitePartitions) {
			offset, _ := s.Committed(s.t, s.group, s.topic, p)
			committed += max(int(offset), 0)
		}
		return committed >= records
	})
}

func (s *workerSite) wantEachEndedOnce() {
	endings := map[string]int{}
	for _, r := range s.ReadAll(s.t, s.topic+"-out") {
		endings[string(r.Value)]++
	}
	for _, r := range s.ReadAll(s.t, s.topic+"-dlt") {
		endings[fmt.Sprintf("%d/%s", r.Partition, r.Value)]++
	}
	for input, n := range endings {
		if n != 1 {
			s.t.Fatalf("input %s ended %d times", input, n)
		}
	}
	if len(endings) != sitePartitions*sitePerPartition {
		s.t.Errorf("%d inputs ended, want %d", len(endings), sitePartitions*sitePerPartition)
	}
}
