//go:build brokers

package interop

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/hearken-go/hearken/internal/kafkatest"
)

// A service is the running Spring program. It takes commands on its standard input
// and writes reports to its standard output, each a line of JSON.
type service struct {
	commands io.Writer
	ended    chan struct{} // closed when no more reports can come

	mu      sync.Mutex
	reports map[string]chan json.RawMessage // by subject
}

// startService runs the program until the test ends. Each property is "name=value".
func startService(t *testing.T, properties ...string) *service {
	t.Helper()
	build(t)
	// The flags favour a quick start over peak speed.
	args := []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m", "-cp", classPath, "hearken.interop.Main"}
	for _, property := range properties {
		args = append(args, "--"+property)
	}
	var log bytes.Buffer
	java := exec.CommandContext(t.Context(), "java", args...)
	java.Stderr = &log
	stdin, err := java.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := java.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	java.Cancel, java.WaitDelay = stdin.Close, 10*time.Second // then it is killed
	if err := java.Start(); err != nil {
		t.Fatalf("Java is needed to run the Spring service: %v", err)
	}

	s := &service{commands: stdin, ended: make(chan struct{}), reports: map[string]chan json.RawMessage{}}
	go s.collect(t, stdout)
	t.Cleanup(func() {
		<-s.ended
		_ = java.Wait() // it only repeats that the test's context has ended
		if t.Failed() {
			t.Logf("Spring's log:\n%s", &log)
		}
	})
	s.next(t, "ready", new(bool))
	return s
}

func (s *service) collect(t *testing.T, stdout io.Reader) {
	defer close(s.ended)
	for lines := json.NewDecoder(stdout); lines.More(); {
		var report struct {
			Subject string
			Content json.RawMessage
		}
		if err := lines.Decode(&report); err != nil {
			t.Errorf("read a report from Spring: %v", err)
			return
		}
		select {
		case s.about(report.Subject) <- report.Content:
		default:
			t.Errorf("Spring has sent too many reports of %s", report.Subject)
			return
		}
	}
}

// about returns the unread reports with the subject.
func (s *service) about(subject string) chan json.RawMessage {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reports[subject] == nil {
		s.reports[subject] = make(chan json.RawMessage, 100)
	}
	return s.reports[subject]
}

// next waits for a report with the subject, and decodes it.
func (s *service) next(t *testing.T, subject string, content any) {
	t.Helper()
	select {
	case report := <-s.about(subject):
		if err := json.Unmarshal(report, content); err != nil {
			t.Fatalf("decode %s: %v", report, err)
		}
	case <-s.ended:
		t.Fatalf("Spring ended before it reported %q", subject)
	case <-time.After(kafkatest.Patience):
		t.Fatalf("gave up waiting for Spring to report %q", subject)
	}
}

// do runs a command to its end, and returns its result.
func (s *service) do(t *testing.T, verb string, arguments ...string) string {
	t.Helper()
	subject := verb + " " + rand.Text()
	command := map[string]any{"subject": subject, "verb": verb, "arguments": arguments}
	if err := json.NewEncoder(s.commands).Encode(command); err != nil {
		t.Fatalf("tell Spring to %s: %v", verb, err)
	}
	var result struct{ Value, Error string }
	s.next(t, subject, &result)
	if result.Error != "" {
		t.Fatalf("Spring could not %s %v: %s", verb, arguments, result.Error)
	}
	return result.Value
}
