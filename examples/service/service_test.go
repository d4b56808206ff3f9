//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/hearken-go/hearken/internal/kafkatest"
)

// beService makes the test binary be the service, so that it can be sent a real signal.
const beService = "HEARKEN_BE_SERVICE"

func TestMain(m *testing.M) {
	if os.Getenv(beService) != "" {
		main()
		return
	}
	m.Run()
}

func TestServiceReportsItsWorkAndStopsAtSIGTERM(t *testing.T) {
	cluster := kafkatest.Fake(t)
	service, url := start(t, cluster)
	kafkatest.Eventually(t, "the service to be ready", func() bool {
		code, _ := get(t, url+"/readyz")
		return code == http.StatusOK
	})
	if code, body := get(t, url+"/livez"); code != http.StatusOK || strings.Count(body, ": running") != 3 {
		t.Errorf("/livez gave %d:\n%s", code, body)
	}

	heartbeat, err := proto.Marshal(timestamppb.Now())
	if err != nil {
		t.Fatal(err)
	}
	cluster.Produce(t,
		&kgo.Record{Topic: ordersTopic, Value: []byte(`{"id":"o-1","address":"1 Main Street"}`)},
		&kgo.Record{Topic: ordersTopic, Value: []byte(`{"id":"o-2"}`)},
		&kgo.Record{Topic: heartbeatsTopic, Value: heartbeat},
		&kgo.Record{Topic: heartbeatsTopic, Value: []byte{0xff}},
	)
	var metrics string
	for _, series := range []string{
		`hearken_outcomes_total\{.*"succeeded".*"service-shipping".*\} 1\n`,
		`hearken_outcomes_total\{.*"dead-lettered".*"service-shipping".*\} 1\n`,
		`hearken_outcomes_total\{.*"succeeded".*"service-audit".*\} 1\n`,
		`hearken_outcomes_total\{.*"succeeded".*"service-heartbeats".*\} 1\n`,
		`hearken_outcomes_total\{.*"dead-lettered".*"service-heartbeats".*\} 1\n`,
		`messaging_client_consumed_messages_total\{error_type="decode".*"service-heartbeats".*\} 1\n`,
	} {
		kafkatest.Eventually(t, series, func() bool {
			_, metrics = get(t, url+"/metrics")
			return regexp.MustCompile(series).MatchString(metrics)
		})
	}
	checkManual(t, metrics)

	if err := service.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := service.Wait(); err != nil {
		t.Fatalf("after SIGTERM: %v", err)
	}
	if offset, _ := cluster.Committed(t, "service-shipping", ordersTopic, 0); offset != 2 {
		t.Errorf("the stop left offset %d, want 2", offset)
	}
}

var (
	metricName = regexp.MustCompile(`(?m)^# TYPE ((?:hearken|messaging)_\w+) `)
	anyName    = regexp.MustCompile(`\b(?:hearken|messaging|error)_\w+`)
	matcher    = regexp.MustCompile(`(hearken_\w+)=~?"([^"]+)"`)
)

// checkManual holds the manual's table and alert rules to what the service exports.
func checkManual(t *testing.T, metrics string) {
	t.Helper()
	page, err := os.ReadFile("../../docs/production.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := string(page)
	for _, exported := range metricName.FindAllStringSubmatch(metrics, -1) {
		if !strings.Contains(manual, "`"+exported[1]+"`") {
			t.Errorf("the manual does not list %s", exported[1])
		}
	}
	for _, name := range anyName.FindAllString(manual, -1) {
		if !regexp.MustCompile(`\b` + name + `\b`).MatchString(metrics) {
			t.Errorf("the manual has the metric or label %s, which is not exported", name)
		}
	}
	matchers := matcher.FindAllStringSubmatch(manual, -1)
	if len(matchers) == 0 {
		t.Error("the manual has no alert rules")
	}
	for _, m := range matchers {
		for value := range strings.SplitSeq(m[2], "|") {
			if label := m[1] + `="` + value + `"`; !strings.Contains(metrics, label) {
				t.Errorf("an alert matches %s, which is not exported", label)
			}
		}
	}
}

// start returns the running service and its URL, which is the first thing that it logs.
func start(t *testing.T, cluster *kafkatest.Cluster) (*exec.Cmd, string) {
	t.Helper()
	logs, logWriter := io.Pipe()
	service := exec.CommandContext(t.Context(), os.Args[0], "-brokers", strings.Join(cluster.Seeds, ","), "-listen", "127.0.0.1:0")
	service.Env, service.Stderr = append(os.Environ(), beService+"=1"), logWriter
	if err := service.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(logs)
	first, err := lines.ReadBytes('\n')
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(t.Output(), lines)
	}()
	t.Cleanup(func() {
		_ = service.Wait() // for a test that failed before its own
		logWriter.Close()
		<-copied
	})

	var serving struct{ Address string }
	if err != nil || json.Unmarshal(first, &serving) != nil || serving.Address == "" {
		t.Fatalf("the service began with %q (error: %v)", first, err)
	}
	return service, "http://" + serving.Address
}

func get(t *testing.T, url string) (int, string) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(body)
}
