package deadletter

import (
	"fmt"
	"slices"
	"strings"
)

// A State is what has become of a letter.
type State string

// The states. Their names begin with State because [Open] is taken.
const (
	StateOpen        State = "open"         // nothing has been done about it
	StateRedriven    State = "redriven"     // sent back, with no outcome known
	StateSucceeded   State = "succeeded"    // sent back, and did not die again
	StateFailedAgain State = "failed-again" // sent back, and is now a newer letter, which is the open one
	StateDismissed   State = "dismissed"    // someone has decided to leave it
)

// States lists every state, in the order of a letter's life.
func States() []State {
	return []State{StateOpen, StateRedriven, StateSucceeded, StateFailedAgain, StateDismissed}
}

// ParseState reads a state's name, in any case, and with a space or an underscore for a hyphen.
func ParseState(s string) (State, error) {
	state := State(strings.NewReplacer(" ", "-", "_", "-").Replace(strings.ToLower(strings.TrimSpace(s))))
	if !slices.Contains(States(), state) {
		return "", fmt.Errorf("%q is not a state; use one of %v", s, States())
	}
	return state, nil
}

// Counts holds a number of letters for each state.
type Counts struct {
	Open        int `json:"open"`
	Redriven    int `json:"redriven"`
	Succeeded   int `json:"succeeded"`
	FailedAgain int `json:"failedAgain"`
	Dismissed   int `json:"dismissed"`
}

// Total is the number of letters in any state.
func (c Counts) Total() int { return c.Open + c.Redriven + c.Succeeded + c.FailedAgain + c.Dismissed }

func (c *Counts) add(state State) {
	switch state {
	case StateOpen:
		c.Open++
	case StateRedriven:
		c.Redriven++
	case StateSucceeded:
		c.Succeeded++
	case StateFailedAgain:
		c.FailedAgain++
	case StateDismissed:
		c.Dismissed++
	}
}
