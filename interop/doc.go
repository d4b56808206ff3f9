// Package interop tests Hearken beside a real Spring service, whose source is in
// the directory spring. The tests build it and run it, so they need Maven and
// Java 17 as well as real brokers:
//
//	scripts/with-brokers kafka rabbitmq -- go test -tags brokers ./interop
package interop
