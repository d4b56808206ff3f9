package driver

import "time"

// A Header is a record's header. Keys may repeat; the last one counts.
type Header = struct {
	Key   string
	Value []byte
}

// Record has the fields of hearken.Record, so that each converts to the other
// at no cost.
type Record struct {
	Topic     string
	Partition int32
	Offset    int64
	Key, Body []byte
	Headers   []Header
	Time      time.Time
}

// Size is the number of bytes in the record's key, body and headers.
func (r *Record) Size() int { return size(r.Key, r.Body, r.Headers) }

// Outgoing has the fields of hearken.Outgoing.
type Outgoing struct {
	Topic     string
	Key, Body []byte
	Headers   []Header
	Partition *int32
	Exchange  string
	Optional  bool
}

// Size is the number of bytes in the record's key, body and headers.
func (o *Outgoing) Size() int { return size(o.Key, o.Body, o.Headers) }

func size(key, body []byte, headers []Header) int {
	n := len(key) + len(body)
	for i := range headers {
		n += len(headers[i].Key) + len(headers[i].Value)
	}
	return n
}

// LastHeader returns the value of the last header with the key, or nil.
func LastHeader(headers []Header, key string) []byte {
	for i := len(headers) - 1; i >= 0; i-- {
		if headers[i].Key == key {
			return headers[i].Value
		}
	}
	return nil
}

// A Write is a record that a listener publishes.
type Write struct {
	Outgoing

	// Source is the topic that a forwarded record came from, and empty for a
	// handler's own output. For a forwarded record the driver creates a missing
	// destination if it may, treats Partition as a preference, and cuts the
	// failure's texts to fit.
	Source string

	// Reply says that a request named the Topic. Its sender may have gone, so a driver
	// may refuse the write if the topic stays missing.
	Reply bool
}

// Records is a run of fetched records of one partition, in rising order of
// offset. It lets the engine read a client's own structs without copying a
// whole fetch first. Reads may be concurrent.
type Records interface {
	Len() int
	Offset(i int) int64

	// Read sets every field of into. The bytes and the header slice that it
	// hands out are never changed or reused, even after Release.
	Read(i int, into *Record)

	// Release says that the run will not be read again. It is called at most
	// once, and not for every run.
	Release()
}

// Slice is the plain implementation of [Records].
type Slice []Record

// Len implements [Records].
func (s Slice) Len() int { return len(s) }

// Offset implements [Records].
func (s Slice) Offset(i int) int64 { return s[i].Offset }

// Read implements [Records].
func (s Slice) Read(i int, into *Record) { *into = s[i] }

// Release implements [Records].
func (Slice) Release() {}

// History is what is known of a record that has come back. [Records.Read] gives such a
// record as it was first received, while [Records.Offset] is where it lies now.
type History struct {
	Attempts int       // calls that it has had
	Stage    int       // delays that it has been through, this one included
	Since    time.Time // of its first failure
	Redriven bool

	// Receipt, if not nil, builds the record that notes how a redriven record has ended. The
	// engine writes it after the record's other writes, once it is not merely delayed, and does
	// without it if it is refused. It is called with the engine's lock held.
	Receipt func(outcome string) Outgoing

	// Due is when it may run, by this machine's clock (I9); zero for at once. It holds
	// back the records behind it, so each delay needs a partition of its own.
	Due time.Time

	// Suspect says that a process may have died of this record, so it must run alone.
	// Deaths is how often one did while it ran so. See [Traits.NoMarker].
	Suspect bool
	Deaths  int

	// Trail holds headers that Read leaves out and the dialect wants back, if the
	// record fails again. It shares no memory with the fetch.
	Trail []Header
}

// Fetched is what one fetch brought for one assignment.
type Fetched struct {
	Assignment *Assignment

	// Records is nil if only the position moved. Bytes is the sum of their sizes.
	Records Records
	Bytes   int

	// Histories is nil, or has an entry for each record. The engine keeps it.
	Histories []History

	// Next is the offset after all that the fetch covered, transaction markers
	// and aborted records included.
	Next int64

	// End is the offset after the partition's last readable record, or -1 if the
	// driver cannot tell.
	End int64
}
