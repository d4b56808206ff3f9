package deadletter

import (
	"cmp"
	"fmt"

	"github.com/hearken-go/hearken/internal/wire"
)

// An ID identifies a letter within its topic, for good. On Kafka it is the letter's place;
// on RabbitMQ the numbers mean nothing. As text and in JSON it is "partition:offset".
type ID struct {
	Partition int32
	Offset    int64
}

// ParseID reads what [ID.String] wrote.
func ParseID(s string) (ID, error) {
	id, ok := wire.ParseLetterID(s)
	if !ok {
		return ID{}, fmt.Errorf("%q is not a letter's id, which looks like 0:42", s)
	}
	return ID(id), nil
}

// String returns "partition:offset".
func (id ID) String() string { return fmt.Sprintf("%d:%d", id.Partition, id.Offset) }

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

func compareIDs(a, b ID) int {
	return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
}
