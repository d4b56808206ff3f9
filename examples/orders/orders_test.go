package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/hearken-go/hearken/internal/kafkatest"
)

// How the decoder words its error is not the example's business.
var wantTotals = regexp.MustCompile(`
Read back from the broker:
  orders        14
  committed     14
  invoices      9, for 200\.00
  dead letters  5
    order-04  .*the bank does not answer
    order-06  .*decode.*
    order-10  .*the amount is not positive
    order-11  .*the bank does not answer
    order-12  .*decode.*
$`)

func checkRun(t *testing.T, brokers string) {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), brokers, &out); err != nil {
		t.Fatalf("%v, after:\n%s", err, &out)
	}
	if !wantTotals.MatchString(out.String()) {
		t.Errorf("the output is:\n%s\nwant it to end with:%v", &out, wantTotals)
	}
	for _, line := range []string{
		"order-01  succeeded on attempt 1",
		"order-02  succeeded on attempt 2",
		"order-04  dead-lettered on attempt 5",
		"order-06  dead-lettered on attempt 1",
		"order-10  dead-lettered on attempt 1",
	} {
		if !strings.Contains(out.String(), line+"\n") {
			t.Errorf("no line %q in:\n%s", line, &out)
		}
	}
}

func TestTotalsOnTheEmbeddedKafka(t *testing.T) {
	t.Parallel()
	checkRun(t, "")
}

func TestTotalsAreTheSameOnASecondRun(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, cluster *kafkatest.Cluster) {
		for range 2 {
			checkRun(t, strings.Join(cluster.Seeds, ","))
		}
	})
}
