//go:build brokers

package pulsar_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	native "github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/pulsar"
)

const (
	churnKeys    = 32
	churnBacklog = 1500 // at most, so that a slow machine gets fewer messages
	churnSeed    = 7

	// failoverDelay is the broker's default activeConsumerFailoverDelayTimeMillis.
	failoverDelay = time.Second
)

// Every member stops cleanly, so each message must run exactly once, and in its key's order.
func TestChurnRunsEachMessageOnceInKeyOrder(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	load := &churnLoad{cluster: c, topic: c.newTopic(4), handledBy: map[int]int{}}
	stopFeeding := load.startFeeding()
	random := rand.New(rand.NewPCG(churnSeed, 0))

	members := []*churnMember{load.join()}
	leave := func(i int) {
		members[i].stop()
		members = append(members[:i], members[i+1:]...)
	}
	for range 3 {
		// A step of a rolling deploy, in which partitions are sure to move.
		newcomer := load.join()
		members = append(members, newcomer)
		load.await("the newcomer to work", func() bool { return load.handledBy[newcomer.id] > 0 })
		leave(0)

		// The pauses shape the load: most are within the delay, and some beyond it.
		for range 6 {
			if len(members) == 1 || len(members) < 3 && random.IntN(2) == 0 {
				members = append(members, load.join())
			} else {
				leave(random.IntN(len(members)))
			}
			share := random.Float64()
			time.Sleep(time.Duration(share * share * 1.3 * float64(failoverDelay)))
		}
	}

	sent := stopFeeding()
	load.await("every message to run", func() bool { return load.distinct == sent })
	load.await("every message to be acknowledged", func() bool { return c.backlog(memberGroup, load.topic) == 0 })
	load.await("the election to hold nothing back", func() bool { return c.backlog(memberGroup+"-owner", load.topic) == 0 })
	for len(members) > 0 {
		leave(0)
	}
	t.Logf("%d messages over %d members", sent, load.joined)
	if load.repeated+load.overtaking+load.overlapping > 0 {
		t.Errorf("%d ran again, %d ran before their key's previous one, and %d ran beside another of their key",
			load.repeated, load.overtaking, load.overlapping)
	}
}

// A churnLoad is a stream of numbered messages, which take the keys in turn, and their calls in all members.
type churnLoad struct {
	*cluster
	topic  string
	joined int

	mu        sync.Mutex
	done      []bool // by number
	running   [churnKeys]int
	handledBy map[int]int

	distinct, repeated, overtaking, overlapping int
}

type churnMember struct {
	id   int
	stop func()
}

func (l *churnLoad) join() *churnMember {
	l.joined++
	id := l.joined
	return &churnMember{id, joinGroup(l.t, &pulsar.Broker{URL: l.url}, &hearken.Listener{
		Topics: []string{l.topic}, Order: hearken.ByKey, Workers: churnKeys,
		Handler: hearken.Each(hearken.JSON, func(_ context.Context, m hearken.Message[int]) error {
			l.handle(id, m.Value)
			return nil
		}),
	})}
}

func (l *churnLoad) handle(member, number int) {
	key := number % churnKeys
	l.mu.Lock()
	if l.running[key]++; l.running[key] > 1 {
		l.overlapping++
	}
	if number >= churnKeys && !l.done[number-churnKeys] {
		l.overtaking++
	}
	l.mu.Unlock()

	time.Sleep(time.Duration(key%4) * 9 * time.Millisecond) // uneven work leaves gaps between the acks

	l.mu.Lock()
	defer l.mu.Unlock()
	l.running[key]--
	l.handledBy[member]++
	if l.done[number] {
		l.repeated++
	} else {
		l.done[number] = true
		l.distinct++
	}
}

// makeRoom prepares for a message of each key, unless the members are too far behind.
func (l *churnLoad) makeRoom() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.done)-l.distinct >= churnBacklog {
		return false
	}
	l.done = append(l.done, make([]bool, churnKeys)...)
	return true
}

// startFeeding publishes in batches. Its result ends that, and returns how many were sent.
func (l *churnLoad) startFeeding() (stop func() int) {
	producer, err := l.client.CreateProducer(native.ProducerOptions{Topic: l.topic, SendTimeout: -1})
	if err != nil {
		l.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(l.t.Context())
	var feeding sync.WaitGroup
	sent := 0
	feeding.Go(func() {
		defer producer.Close()
		for pace := time.Tick(30 * time.Millisecond); ctx.Err() == nil; <-pace {
			if !l.makeRoom() {
				continue
			}
			for key := range churnKeys {
				m := &native.ProducerMessage{Key: fmt.Sprint("key", key), Payload: []byte(strconv.Itoa(sent))}
				feeding.Add(1)
				producer.SendAsync(context.Background(), m, func(_ native.MessageID, _ *native.ProducerMessage, err error) {
					defer feeding.Done()
					if err != nil {
						l.t.Errorf("publishing: %v", err)
					}
				})
				sent++
			}
		}
		if err := producer.FlushWithCtx(context.Background()); err != nil {
			l.t.Errorf("publishing: %v", err)
		}
	})
	stop = func() int { cancel(); feeding.Wait(); return sent }
	l.t.Cleanup(func() { stop() })
	return stop
}

// await asks holds with the lock held.
func (l *churnLoad) await(what string, holds func() bool) {
	l.t.Helper()
	eventually(l.t, what, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return holds()
	})
}
