// Package hearken runs message handlers and owns what happens when they fail:
// acknowledgements, retries, dead letters, ordering and shutdown.
//
// A [Listener] joins a [Handler] to topics. A handler that returns nil has its
// record acknowledged. One that returns an error, or panics, has it retried and
// then dead-lettered, as its [Policy] says. Delivery is at least once: a record
// is acknowledged only when it has succeeded, or the broker has confirmed its
// dead letter.
//
// Packages kafka and rabbitmq connect a listener to a broker, and package
// hearkentest runs one in a test with none.
package hearken
