package simulation

import (
	"fmt"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
)

// patience is how long the group gets to finish once the faults have ceased, and a member to stop.
const patience = 2 * time.Minute

// A world is a cluster and the members of one scenario.
type world struct {
	*scenario
	*recorder
	network kfake.VirtualNetwork
	cluster *kfake.Cluster
	client  *kgo.Client // that no network fault reaches
	snags   snags

	revokeIsDoomed atomic.Bool

	everyone   []*member
	storm      sync.WaitGroup // the feeder, and faults that have yet to end
	background sync.WaitGroup // of async handlers
	spent      sync.Map       // the ids of records whose one mishap is over
}

// simulate plays a scenario in a bubble of its own.
func simulate(t *testing.T, s *scenario) (h *history) {
	h = newHistory(s)
	var bubble string
	defer func() {
		if deadlock := recover(); deadlock != nil {
			stacks := where(strings.Split(allStacks(), "\n\n"), func(stack string) bool { return strings.Contains(stack, bubble) })
			h.leak = fmt.Sprint(deadlock, "\n", strings.Join(stacks, "\n\n"))
		}
	}()
	synctest.Test(t, func(*testing.T) {
		bubble = bubbleName.FindString(string(debug.Stack()))
		w := &world{scenario: s, recorder: &recorder{began: time.Now(), h: h}}
		w.open()
		w.weather()
		w.settle()
		w.stopAll()
		w.readBack()
		w.client.Close()
		w.cluster.Close()
		time.Sleep(patience) // for abandoned handlers and delayed requests
	})
	return h
}

var bubbleName = regexp.MustCompile(`synctest bubble \d+\]`)

func allStacks() string {
	stacks := make([]byte, 64<<20)
	return string(stacks[:runtime.Stack(stacks, true)])
}

func (w *world) open() {
	milliseconds := func(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
	var err error
	w.cluster, err = kfake.NewCluster(
		kfake.ListenFn(w.network.Listen), kfake.Ports(9092, 9093),
		kfake.SeedTopics(w.partitions, sourceTopic, outputTopic, divertTopic),
		kfake.GroupMinSessionTimeout(w.sessionTimeout()),
		kfake.BrokerConfigs(map[string]string{
			"group.consumer.heartbeat.interval.ms": milliseconds(heartbeatInterval),
			"group.consumer.session.timeout.ms":    milliseconds(w.sessionTimeout()),
		}),
	)
	must(err)
	w.cluster.ShufflePartitionLeaders() // an epoch of 0 would hide a forgotten one
	w.client = w.newClient()
}

// weather feeds the source and inflicts the faults, and returns when all have ended.
func (w *world) weather() {
	w.storm.Go(w.feed)
	for range w.members {
		w.join()
	}
	for _, f := range w.faults {
		w.sleepUntil(f.at)
		w.inflict(f)
	}
	w.storm.Wait()
}

func (w *world) sleepUntil(at time.Duration) { time.Sleep(time.Until(w.began.Add(at))) }

func (w *world) once(id int) bool {
	_, spent := w.spent.LoadOrStore(id, true)
	return !spent
}

func (w *world) alive() []*member { return where(w.everyone, (*member).alive) }

// settle keeps a member running until all is done, or patience is at an end.
func (w *world) settle() {
	for deadline := time.Now().Add(patience); !w.settled() && time.Now().Before(deadline); time.Sleep(250 * ms) {
		if len(w.alive()) == 0 {
			w.join()
		}
	}
}

// settled notes how things stand, and reports whether nothing is left to do.
func (w *world) settled() bool {
	alive := w.alive()
	done := len(alive) > 0
	statuses := map[int]*hearken.Status{}
	for _, m := range alive {
		status := m.listener.Status()
		statuses[m.run] = &status
		done = done && status.State == hearken.StateRunning && status.Calls == 0 && status.Buffered == hearken.Buffer{} && !isStalled(&status) &&
			!slices.ContainsFunc(status.Partitions, func(p hearken.PartitionStatus) bool { return p.Lag != 0 || len(p.Stalls) > 0 })
	}
	ends, committed := map[place]int64{}, map[place]int64{}
	info := w.cluster.GroupInfo(group)
	for _, topic := range w.consumed() {
		for _, log := range w.cluster.PartitionInfos(topic) {
			at := place{topic, log.Partition}
			if ends[at] = log.HighWatermark; info != nil {
				committed[at] = info.Commits[topic][log.Partition].Offset
			}
			done = done && committed[at] == ends[at]
		}
	}
	w.note(func(h *history, _ moment) {
		h.ends, h.committed = ends, committed
		for i, run := range h.runs {
			run.status = statuses[i]
		}
	})
	return done
}

func (w *world) stopAll() {
	for _, m := range w.alive() {
		m.stop()
	}
	for _, m := range w.everyone {
		select {
		case <-m.done:
		case <-time.After(patience):
		}
	}
	w.background.Wait()
}
