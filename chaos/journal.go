package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
	"time"
)

// An event is what a line of the journal tells.
type event string

const (
	published event = "published" // the broker has confirmed every record below the number
	ready     event = "ready"     // the worker is running
	severed   event = "severed"   // the worker has cut that many connections, and at least one
	began     event = "began"     // a call of the handler, which one of the next three ends
	succeeded event = "succeeded"
	failed    event = "failed"  // and is to be tried again
	gaveUp    event = "gave-up" // failed for the last time
)

// An entry is a line of the journal: "<Unix microseconds> <worker> <event> <number>". Any
// other event than those above is the name of a fault, for people to read.
type entry struct {
	at     int64
	worker int // from 1; the test itself is 0
	event  event
	number int
}

// A journal is one process's end of a file that all append to. Each line is one write,
// so the file has them in one order, and SIGKILL takes none back.
type journal struct {
	*os.File
	worker int
}

func openJournal(path string, worker int) (journal, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	return journal{file, worker}, err
}

// note panics if it cannot write, since no count would mean anything.
func (j journal) note(e event, number int) {
	line := fmt.Sprintf("%d %d %s %d", time.Now().UnixMicro(), j.worker, e, number)
	if _, err := fmt.Fprintf(j, "%-*s\n", lineSize-1, line); err != nil {
		log.Panic(err)
	}
}

// lineSize divides the size of a page. SIGKILL can cut short a write that spans two.
const lineSize = 64

// A follower reads a journal as it grows.
type follower struct {
	lines   *bufio.Reader
	partial string
}

func follow(r io.Reader) *follower { return &follower{lines: bufio.NewReaderSize(r, 1<<16)} }

// catchUp passes on the entries that have been written since its last call.
func (f *follower) catchUp(take func(entry)) error {
	for {
		text, err := f.lines.ReadString('\n')
		if f.partial += text; errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		e, err := parseEntry(f.partial)
		if err != nil {
			return fmt.Errorf("the journal's line %q: %w", f.partial, err)
		}
		f.partial = ""
		take(e)
	}
}

func parseEntry(line string) (entry, error) {
	fields := strings.Fields(line)
	if len(fields) != 4 {
		return entry{}, errors.New("not four fields")
	}
	at, atErr := strconv.ParseInt(fields[0], 10, 64)
	worker, workerErr := strconv.Atoi(fields[1])
	number, numberErr := strconv.Atoi(fields[3])
	return entry{at, worker, event(fields[2]), number}, errors.Join(atErr, workerErr, numberErr)
}
