package deadletter

import (
	"context"
	"encoding/json"
	"io"
)

// ExportVersion is the version of the format that [Index.Export] writes.
const ExportVersion = 1

// An Exported is one line of an export.
type Exported struct {
	Version int    `json:"version"`
	Topic   string `json:"topic"`
	Letter
}

// Export writes the letters that the filter picks as lines of JSON, each an [Exported], in
// order within each partition. It loses no byte of a key, a body or a header's value, and
// returns how many letters it wrote.
func (x *Index) Export(ctx context.Context, filter Filter, w io.Writer) (written int, err error) {
	v, picked, err := x.pick(ctx, filter)
	if err != nil {
		return 0, err
	}
	lines := json.NewEncoder(w)
	for batch := range v.batches(picked) {
		found, err := x.read(ctx, v, batch)
		if err != nil {
			return written, err
		}
		for i := range found {
			if err := lines.Encode(Exported{Version: ExportVersion, Topic: x.topic, Letter: v.letter(&found[i])}); err != nil {
				return written, err
			}
			written++
		}
	}
	return written, nil
}
