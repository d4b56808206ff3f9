package wire

import (
	"encoding/binary"
	"slices"

	"github.com/hearken-go/hearken/driver"
)

// A headerList carves the values of new headers out of one allocation.
type headerList struct {
	headers []driver.Header
	free    []byte // empty, with the capacity that is left
}

// spareRoom is enough for what follows a failure's texts, unless names are long.
const spareRoom = 160

func (l *headerList) addFailure(f *family, fault *driver.Fault) {
	classText, causeText := newText(fault.Class, maxName), newText(fault.Cause, maxName)
	messageText, traceText := newText(fault.Message, maxMessage), newText(fault.Trace, maxTrace)
	l.free = slices.Grow(l.free, classText.size()+causeText.size()+messageText.size()+traceText.size()+spareRoom)

	names := &f.value
	if fault.Key {
		names = &f.key
	}
	l.addText(names.class, classText)
	l.addText(names.cause, causeText)
	l.addText(names.message, messageText)
	l.addText(names.trace, traceText)
}

func (l *headerList) addOrigin(f *family, rec *driver.Record, group, timestampType string) {
	l.addText(f.topic, newText(rec.Topic, maxName))
	l.addInt32(f.partition, rec.Partition)
	l.addInt64(f.offset, rec.Offset)
	l.addInt64(f.timestamp, timestamp(rec))
	l.addText(f.timestampType, newText(timestampType, len(NoTimestampType)))
	if group != "" { // Spring omits it for a consumer outside any group
		l.addText(OriginalGroup, newText(group, maxName))
	}
}

// timestamp is the record's time as Kafka counts it, which is -1 for none.
func timestamp(rec *driver.Record) int64 {
	if rec.Time.IsZero() {
		return -1
	}
	return rec.Time.UnixMilli()
}

func (l *headerList) addText(key string, t text) { l.add(key, t.appendTo(l.free)) }

func (l *headerList) addInt32(key string, n int32) {
	l.add(key, binary.BigEndian.AppendUint32(l.free, uint32(n)))
}

func (l *headerList) addInt64(key string, n int64) {
	l.add(key, binary.BigEndian.AppendUint64(l.free, uint64(n)))
}

// addBig writes the shortest two's complement, as Java's BigInteger does.
func (l *headerList) addBig(key string, n int64) {
	value := binary.BigEndian.AppendUint64(l.free, uint64(n))
	for len(value) > 1 && int8(value[0]) == int8(value[1])>>7 {
		value = value[1:]
	}
	l.add(key, value)
}

// add takes a value that was appended to l.free.
func (l *headerList) add(key string, value []byte) {
	l.headers = append(l.headers, driver.Header{Key: key, Value: slices.Clip(value)})
	l.free = value[len(value):]
}

// readBig reads a signed big-endian number of 1 to 8 bytes.
func readBig(value []byte) (n int64, ok bool) {
	if len(value) == 0 || len(value) > 8 {
		return 0, false
	}
	n = int64(int8(value[0]))
	for _, b := range value[1:] {
		n = n<<8 | int64(b)
	}
	return n, true
}

// readFixed reads a number of exactly size bytes. The result is -1 for a negative
// number or any other size.
func readFixed(value []byte, size int) int64 {
	if n, _ := readBig(value); len(value) == size && n >= 0 {
		return n
	}
	return -1
}

// lastIndex returns the index of the last header with the key, or -1.
func lastIndex(headers []driver.Header, key string) int {
	for i := len(headers) - 1; i >= 0; i-- {
		if headers[i].Key == key {
			return i
		}
	}
	return -1
}

// without copies all headers but those that drop picks, with room for a few more.
func without(headers []driver.Header, drop func(key string) bool) []driver.Header {
	kept := make([]driver.Header, 0, len(headers)+2)
	for _, header := range headers {
		if !drop(header.Key) {
			kept = append(kept, header)
		}
	}
	return kept
}

// detach makes the headers' values copies that share no memory with the old ones.
func detach(headers []driver.Header) {
	size := 0
	for _, header := range headers {
		size += len(header.Value)
	}
	list := headerList{headers: headers[:0], free: make([]byte, 0, size)}
	for _, header := range headers {
		list.add(header.Key, append(list.free, header.Value...))
	}
}
