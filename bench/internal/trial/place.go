package trial

// FirstID is the id of the first order of a backlog. The others count up from it.
const FirstID = 1_000_000_000

// Ids and keys have a fixed width, so they can be read from a body without decoding it.
const (
	idStart  = len(`{"id":`)
	idEnd    = idStart + len("1000000000")
	keyStart = idEnd + len(`,"customer":"`)
	keyEnd   = keyStart + len(keyPrefix+"000000")
)

// KeyOf returns the key of an order's customer.
func KeyOf(body []byte) []byte { return body[keyStart:keyEnd] }

// PlaceOf returns how many orders were published before this one.
func PlaceOf(body []byte) int64 {
	var id int64
	for _, digit := range body[idStart:idEnd] {
		id = id*10 + int64(digit-'0')
	}
	return id - FirstID
}

// CountOrder is [Meter.CountKeyed] for a broker that has no offsets. Its job has
// one partition, in which an order's offset is its place.
func (m *Meter) CountOrder(body []byte) {
	m.CountKeyed(0, KeyOf(body), PlaceOf(body), int64(len(body)))
}
