// Package hearkenotel reports what listeners and publishers do to OpenTelemetry, by its
// conventions for messaging.
//
//	hearkenotel.Traces(listener, nil, nil, hearkenotel.Kafka)
//	_, err := hearkenotel.Metrics(listener, nil, hearkenotel.Kafka)
//
// Both add to the listener's own Observer and Middleware, so call them after setting its
// fields and before Run. Neither reports a record's key, body or headers.
package hearkenotel
