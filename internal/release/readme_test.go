//go:build release

package release

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const readmeSeed = "localhost:9092"

var goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")

// readmeProgram makes a program of the README's first example, for the broker at seed.
func readmeProgram(t *testing.T, seed string) string {
	t.Helper()
	block := goBlock.FindStringSubmatch(read(t, filepath.Join(checkout, "README.md")))
	if block == nil || !strings.Contains(block[1], readmeSeed) {
		t.Fatalf("the README's first Go example does not connect to %s", readmeSeed)
	}
	example := strings.ReplaceAll(block[1], readmeSeed, seed)
	return strings.Replace(read(t, "testdata/readme.go"), "// The README's example goes here.", example, 1)
}

func readmeFromZip(t *testing.T, p publication, seed string) shell {
	t.Helper()
	program := p.fromZip.newProgram(t, readmeProgram(t, seed))
	program.run(t, "go", "get", module+"@"+p.snapshot, ".")
	return program
}

func runReadme(t *testing.T, p publication) {
	const paid, declined = `{"id":"paid"}`, `{"id":"declined"}`
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	must(t, err)
	defer cluster.Close()
	seed := cluster.ListenAddrs()[0]
	program := readmeFromZip(t, p, seed)
	program.run(t, "go", "build", "-o", "billing")

	client, err := kgo.NewClient(kgo.SeedBrokers(seed), kgo.DefaultProduceTopic("orders"),
		kgo.ConsumeTopics("orders-dlt"), kgo.MetadataMinAge(100*time.Millisecond), kgo.MetadataMaxAge(time.Second))
	must(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	must(t, client.ProduceSync(ctx, kgo.StringRecord(paid), kgo.StringRecord(declined)).FirstErr())

	var charged strings.Builder
	billing := program.command(t, "./billing")
	billing.Stdout = &charged
	must(t, billing.Start())
	exited := make(chan error, 1)
	go func() {
		exited <- billing.Wait()
		cancel()
	}()

	var letters []*kgo.Record
	for len(letters) == 0 && ctx.Err() == nil {
		letters = client.PollFetches(ctx).Records() // it may report that the topic is not there yet
	}
	if err := errors.Join(billing.Process.Signal(syscall.SIGTERM), <-exited); err != nil {
		t.Errorf("the program did not run until SIGTERM and then stop cleanly: %v", err)
	}
	if len(letters) != 1 || string(letters[0].Value) != declined {
		t.Errorf("orders-dlt has %d records, want only %s", len(letters), declined)
	}
	if got := charged.String(); got != "paid\n" {
		t.Errorf("the program charged %q, want the paid order once", got)
	}
}
