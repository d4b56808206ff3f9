package driver

// An Event is something that a listener's operator may need to know. It never
// holds a payload or a credential.
type Event struct {
	Kind EventKind

	// Topic is empty, and Partition and Offset are -1, where they do not apply.
	Topic     string
	Partition int32
	Offset    int64

	// Count is the number of records or offsets concerned, where one is known.
	Count int64

	// Key is the key of the record concerned. It is not logged.
	Key []byte

	// Message says what happened, and the fix if there is one.
	Message string
	Err     error
}

// NewEvent returns an event that concerns no partition.
func NewEvent(kind EventKind, message string, err error) Event {
	return Event{Kind: kind, Partition: -1, Offset: -1, Message: message, Err: err}
}

// At returns the event, placed at an offset of a partition.
func (e Event) At(topic string, partition int32, offset int64) Event {
	e.Topic, e.Partition, e.Offset = topic, partition, offset
	return e
}

// EventKind names a kind of [Event]. Package hearken documents each kind.
type EventKind string

// The kinds that drivers report.
const (
	TopicCreated        EventKind = "topic-created"
	RiskySetting        EventKind = "risky-setting"
	NoStoredOffset      EventKind = "no-stored-offset"
	RecordsLost         EventKind = "records-lost"
	PositionReset       EventKind = "position-reset"
	CheckpointDiscarded EventKind = "checkpoint-discarded"
	BrokerDown          EventKind = "broker-down"
	BrokerUp            EventKind = "broker-up"
)

// The kinds that the engine reports.
const (
	Started        EventKind = "started"
	Stopping       EventKind = "stopping"
	Stopped        EventKind = "stopped"
	Assigned       EventKind = "assigned"
	Revoked        EventKind = "revoked"
	Lost           EventKind = "lost"
	CommitFailed   EventKind = "commit-failed"
	WriteFailed    EventKind = "write-failed"
	HandlerStuck   EventKind = "handler-stuck"
	AckForgotten   EventKind = "ack-forgotten"
	Misuse         EventKind = "misuse"
	KeyBlocking    EventKind = "key-blocking"
	BreakerOpened  EventKind = "breaker-opened"
	BreakerClosed  EventKind = "breaker-closed"
	Quarantine     EventKind = "quarantine"
	Paused         EventKind = "paused"
	Resumed        EventKind = "resumed"
	Seeked         EventKind = "seeked"
	Idle           EventKind = "idle"
	Aborted        EventKind = "aborted"
	CheckpointLeft EventKind = "checkpoint-left"
)
