//go:build brokers

package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func smallest(t *testing.T, args ...string) settings {
	t.Helper()
	s, err := parseFlags(append(args, "-rounds=1", "-box=300ms", "-timeout=1m", "-records="+strconv.Itoa(minRecords)))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// The JVM contenders are left out, because they need Maven.
func TestEveryGoContenderPassesEveryWorkload(t *testing.T) {
	profiles := t.TempDir()
	s := smallest(t, "-profiles", profiles)
	s.contenders = slices.DeleteFunc(s.contenders, func(name string) bool { return contenders[name].jvm })
	var out strings.Builder
	if err := run(t.Context(), s, &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	for _, name := range s.contenders {
		c := contenders[name]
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

func TestWrongDeadLettersDoNotCount(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	b, err := newBench(smallest(t), nil, io.Discard)
	must(err)
	defer func() { must(b.cluster.close(ctx)) }()
	orders, err := newBacklog(ctx, b, workloads["poison"])
	must(err)
	fix := poisonedBacklog{orders}
	job, err := fix.stage(ctx)
	must(err)
	wantError := func(want string) {
		t.Helper()
		if err := fix.checkDeadLetters(ctx, job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("checkDeadLetters returned %v, want an error with %q", err, want)
		}
	}

	var offsets kadm.Offsets
	offsets.AddOffset(job.Topic, 0, job.Records[0], -1)
	must(b.cluster.admin.CommitAllOffsets(ctx, job.Group, offsets))
	wantError("no dead letter")

	producer, err := kgo.NewClient(kgo.SeedBrokers(job.Brokers...), kgo.DefaultProduceTopic(job.DeadLetters))
	must(err)
	defer producer.Close()
	must(producer.ProduceSync(ctx, kgo.StringRecord("{}")).FirstErr())
	wantError("not faulty")
}
