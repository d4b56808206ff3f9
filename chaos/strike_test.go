package main

import (
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"testing"
	"testing/synctest"
)

func TestACutMustBreakAConnection(t *testing.T) {
	signal.Ignore(cutSignal) // this process is the victim
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	for journal, broke := range map[string]bool{"": false, "1 1 severed 3\n": true} {
		synctest.Test(t, func(t *testing.T) {
			trial := &trial{tally: newTally(testLoad), follower: follow(strings.NewReader(journal))}
			err := trial.strike(t.Context(), fault{kind: cut}, &worker{id: 1, cmd: &exec.Cmd{Process: self}})
			if (err == nil) != broke {
				t.Errorf("with the journal %q: got %v", journal, err)
			}
		})
	}
}
