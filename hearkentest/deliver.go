package hearkentest

// A position is where a record is stored.
type position struct {
	topic     string
	partition int32
	offset    int64
}

type delivery struct{}
