package main

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/hearken-go/hearken"
)

// A messagePointer is a pointer to the generated Protobuf type T.
type messagePointer[T any] interface {
	*T
	proto.Message
}

// protobuf is a [hearken.Decoder] for any generated type. The handler takes a pointer,
// because Protobuf messages must not be copied.
func protobuf[T any, P messagePointer[T]](_ context.Context, rec *hearken.Record, value *P) error {
	*value = new(T)
	return hearken.Permanent(proto.Unmarshal(rec.Body, *value)) // no retry would change the bytes
}
