package wire

import (
	"encoding/binary"

	"github.com/hearken-go/hearken/driver"
)

// Bounds on what a dead letter says, in bytes.
const (
	maxName    = 256 // a type, a topic or a group
	maxMessage = 2 << 10
	maxTrace   = 8 << 10

	// maxHops is how many sets of origin headers a record keeps: its first and its latest.
	maxHops = 5
)

const (
	exceptionHeaders = 4
	originHeaders    = 6
	originNumbers    = 4 + 8 + 8

	// perHeader is the longest header name, and the two lengths that frame a header
	// in Kafka's record format.
	perHeader = len(KeyExceptionTrace) + 2*binary.MaxVarintLen16
)

// HeaderBudget is the most bytes that [DeadLetter] or a [Chain] adds to a record,
// framing included, however often that record is retried or dead-lettered.
const HeaderBudget = exceptionHeaders*perHeader + 2*maxName + maxMessage + maxTrace +
	maxHops*(originHeaders*perHeader+originNumbers+2*maxName+len(NoTimestampType)) +
	perHeader + maxMark

// DeadLetter builds a record's dead letter as Spring's
// DeadLetterPublishingRecoverer does, for the same partition of the default
// topic. It shares the key, the body and the values of inherited headers with rec.
//
// Unlike Spring it bounds its texts and the history of origins, and leaves no
// header of an earlier failure to be mistaken for this one.
func DeadLetter(rec *driver.Record, fault *driver.Fault, timestampType string) driver.Outgoing {
	list := headerList{headers: inherit(rec.Headers)}
	list.addFailure(deadLetterFamily, fault)
	list.addOrigin(deadLetterFamily, rec, fault.Group, timestampType)
	list.addRedrive(fault)
	return forward(rec, DeadLetterTopic(rec.Topic), list.headers)
}

// forward addresses a record's own bytes to the same partition of another topic.
func forward(rec *driver.Record, topic string, headers []driver.Header) driver.Outgoing {
	return driver.Outgoing{Topic: topic, Partition: new(rec.Partition), Key: rec.Key, Body: rec.Body, Headers: headers}
}

// inherit copies the headers that a dead letter keeps, with room for its own.
func inherit(headers []driver.Header) []driver.Header {
	hops := 1 // the one being added
	for _, header := range headers {
		if header.Key == OriginalTopic {
			hops++
		}
	}

	kept := make([]driver.Header, 0, len(headers)+exceptionHeaders+originHeaders)
	hop := 0
	for _, header := range headers {
		if header.Key == OriginalTopic {
			hop++
		}
		firstOrRecent := hop <= 1 || hops-hop < maxHops-1
		if role := roleOf(header.Key); !role.isText() && role != ours && role != redriven && (role != origin || firstOrRecent) {
			kept = append(kept, header)
		}
	}
	return kept
}
