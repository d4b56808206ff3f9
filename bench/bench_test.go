//go:build brokers

package main

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

func smallest(t *testing.T, args ...string) settings {
	t.Helper()
	s, err := parseFlags(append(args, "-rounds=1", "-timeout=1m", "-records="+strconv.Itoa(minRecords)))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEveryContenderPassesEveryWorkload(t *testing.T) {
	profiles := t.TempDir()
	var out strings.Builder
	if err := run(t.Context(), smallest(t, "-profiles", profiles), &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	for name, c := range contenders {
		if got := strings.Count(out.String(), "\n"+name+"  "); got != len(c.workloads) {
			t.Errorf("%s has %d rows, want %d:%s", name, got, len(c.workloads), &out)
		}
	}
	for name := range workloads {
		if info, err := os.Stat(filepath.Join(profiles, name+".prof")); err != nil || info.Size() == 0 {
			t.Errorf("%s has no profile (error: %v)", name, err)
		}
	}
}

func TestAnIncompleteRunDoesNotCount(t *testing.T) {
	b := &bench{settings: smallest(t), progress: io.Discard}
	t.Cleanup(func() {
		if err := b.cleanUp(t.Context()); err != nil {
			t.Error(err)
		}
	})
	fix, err := consumeOrders(func([]byte) (int64, error) { return 1, nil })(t.Context(), b)
	if err != nil {
		t.Fatal(err)
	}
	job, err := fix.stage(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for want, report := range map[string]trial.Report{
		"handled 9999 records": {Handled: minRecords - 1, Checksum: minRecords},
		"out of order":         {Handled: minRecords, Checksum: minRecords, OutOfOrder: 1},
		"checksum":             {Handled: minRecords},
		"committed":            {Handled: minRecords, Checksum: minRecords},
	} {
		if err := fix.verify(t.Context(), job, report); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("verify(%+v) = %v, want an error with %q", report, err, want)
		}
	}
}
