package main

import (
	"math/rand/v2"
	"time"
)

// A kind is a kind of fault.
type kind struct {
	name   string
	weight int           // how often it comes
	span   time.Duration // about how long it lasts, and so how long records are fed for it
}

var (
	kill    = kind{"kill", 7, 3 * time.Second}    // SIGKILL, and a new worker
	freeze  = kind{"freeze", 3, 5 * time.Second}  // SIGSTOP for the span, which outlasts a session, then SIGCONT
	deploy  = kind{"deploy", 3, 3 * time.Second}  // for each worker in turn, a new one and then SIGTERM
	cut     = kind{"cut", 6, time.Second}         // all of a worker's connections break
	restart = kind{"restart", 1, 8 * time.Second} // SIGKILL of a broker's node, which starts again

	kinds = []kind{kill, freeze, deploy, cut, restart}
)

func (k kind) String() string { return k.name }

// A fault is one step of a schedule.
type fault struct {
	kind
	delay time.Duration // from the start of its records
	pick  int           // chooses the worker or node
	end   int           // its records are the ones below this that no earlier fault has
}

// schedule deals the kinds by weight, each at least once if there is room, and shares out
// the records so that they flow at one rate.
func schedule(seed uint64, p phase) []fault {
	deck := append([]kind(nil), p.kinds...)
	for round := 1; round < kill.weight; round++ {
		for _, k := range p.kinds {
			if round < k.weight {
				deck = append(deck, k)
			}
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	faults := make([]fault, p.faults)
	var total, elapsed time.Duration
	for i, place := range random.Perm(p.faults) {
		k := deck[i%len(deck)]
		faults[place] = fault{kind: k, delay: time.Duration(100+random.IntN(300)) * time.Millisecond, pick: random.IntN(1 << 20)}
		total += k.span
	}
	for i := range faults {
		elapsed += faults[i].span
		faults[i].end = p.records * int(elapsed/time.Second) / int(total/time.Second)
	}
	return faults
}
