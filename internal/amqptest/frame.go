package amqptest

import (
	"encoding/binary"
	"io"
)

// A Method is an AMQP class and method id.
type Method uint32

// The methods that tests watch for.
const (
	ConnectionOpenOK Method = 10<<16 | 41
	ChannelClose     Method = 20<<16 | 40
	QueueDeclare     Method = 50<<16 | 10
	BasicConsume     Method = 60<<16 | 20
	BasicPublish     Method = 60<<16 | 40
	BasicReturn      Method = 60<<16 | 50
	BasicDeliver     Method = 60<<16 | 60
	BasicAck         Method = 60<<16 | 80
	BasicReject      Method = 60<<16 | 90
	BasicNack        Method = 60<<16 | 120
)

// A Frame is a method on its way through a [Proxy].
type Frame struct {
	Method     Method
	FromClient bool

	link    *link
	channel uint16
	args    arguments
}

const (
	protocolHeaderSize = 8
	frameHeaderSize    = 7 // type, channel and payload size
	methodIDSize       = 4
	methodFrameType    = 1
)

// readFrame returns the bytes of the next frame, of any type.
func readFrame(r io.Reader) ([]byte, error) {
	header := make([]byte, frameHeaderSize)
	if _, err := io.ReadFull(r, header); err != nil {
		return nil, err
	}
	const endMarkSize = 1
	raw := make([]byte, frameHeaderSize+binary.BigEndian.Uint32(header[3:])+endMarkSize)
	copy(raw, header)
	_, err := io.ReadFull(r, raw[frameHeaderSize:])
	return raw, err
}

func parseMethod(raw []byte) (f Frame, ok bool) {
	if raw[0] != methodFrameType {
		return Frame{}, false
	}
	return Frame{
		Method:  Method(binary.BigEndian.Uint32(raw[frameHeaderSize:])),
		channel: binary.BigEndian.Uint16(raw[1:]),
		args:    raw[frameHeaderSize+methodIDSize:],
	}, true
}

// arguments are the unread fields of a method.
type arguments []byte

func (a *arguments) take(n int) []byte {
	field := (*a)[:n]
	*a = (*a)[n:]
	return field
}

func (a *arguments) skipReserved()       { a.take(2) }
func (a *arguments) shortString() string { return string(a.take(int(a.take(1)[0]))) }
func (a *arguments) tag() uint64         { return binary.BigEndian.Uint64(a.take(8)) }
func (a *arguments) flags() byte         { return a.take(1)[0] }
