// Package simulation runs the real engine and Kafka driver on kfake, in virtual time,
// through faults drawn from a seed, and checks invariants I1 to I14 of
// docs/architecture.md against what could be seen from outside.
//
// A seed fixes the scenario, but not how goroutines are scheduled, so a failure may
// take several runs to show again.
//
//	go test -tags synctests ./internal/simulation -seeds 10000
//
// The tag gives franz-go locks that virtual time can wait on. Without it, the test
// builds a copy of itself that has it.
package simulation
