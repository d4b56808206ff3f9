//go:build brokers

package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/hearken-go/hearken/internal/amqptest"
)

// How the decoder words its error is not the example's business.
var wantTotals = regexp.MustCompile(`
Read back from the broker:
  waiting       0
  dead letters  3
    job-3  .*deadline exceeded.*
    job-4  the job names no report
    job-5  .*decode.*
$`)

func TestDemo(t *testing.T) {
	amqptest.OnRabbitMQ(t, func(t *testing.T, server *amqptest.Server) {
		var out strings.Builder
		if err := runDemo(t.Context(), server.URL, &out); err != nil {
			t.Fatalf("%v, after:\n%s", err, &out)
		}
		if !wantTotals.MatchString(out.String()) {
			t.Errorf("the output is:\n%s\nwant it to end with:%v", &out, wantTotals)
		}
		for _, line := range []string{
			"job-1  succeeded on attempt 1",
			"job-2  delayed on attempt 1",
			"job-2  succeeded on attempt 2",
			"job-3  dead-lettered on attempt 3",
			"job-4  dead-lettered on attempt 1",
			"job-5  dead-lettered on attempt 1",
			"job-6  succeeded on attempt 1",
		} {
			if strings.Count(out.String(), line) != 1 {
				t.Errorf("want %q once in:\n%s", line, &out)
			}
		}

		queue := regexp.MustCompile(`demo-\w+-jobs`).FindString(out.String())
		for _, suffix := range []string{"", ".retry.200", ".retry.500", "-dlt"} {
			if server.Exists(t, queue+suffix) {
				t.Errorf("the demo left %s behind", queue+suffix)
			}
		}
	})
}
