package deadletter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// A Page picks part of a list that is ordered by time of death, the newest first.
type Page struct {
	Offset      int // letters to skip
	Limit       int // zero means 50
	OldestFirst bool
}

// A Listing is one page of letters.
type Listing struct {
	Letters []Letter `json:"letters"`
	Total   int      `json:"total"` // on all pages
}

// List reads a page of the letters that the filter picks. Those that the broker has dropped
// since they were indexed are left out.
func (x *Index) List(ctx context.Context, filter Filter, page Page) (Listing, error) {
	if page.Offset < 0 || page.Limit < 0 {
		return Listing{}, fmt.Errorf("a page's offset and limit cannot be negative, and are %d and %d", page.Offset, page.Limit)
	}
	v, picked, err := x.pick(ctx, filter)
	if err != nil {
		return Listing{}, err
	}
	found, err := x.read(ctx, v, v.page(picked, page))
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{Letters: make([]Letter, len(found)), Total: len(picked)}
	for i := range found {
		listing.Letters[i] = v.letter(&found[i])
	}
	return listing, nil
}

const defaultPageLimit = 50

func (v *view) page(picked []int32, page Page) (rows []int32) {
	isPicked := make([]bool, v.rows.count)
	for _, at := range picked {
		isPicked[at] = true
	}
	inOrder := slices.Backward[[]int32]
	if page.OldestFirst {
		inOrder = slices.All
	}
	for _, at := range inOrder(v.oldestFirst()) {
		switch {
		case len(rows) == cmp.Or(page.Limit, defaultPageLimit):
			return rows
		case !isPicked[at]:
		case page.Offset > 0:
			page.Offset--
		default:
			rows = append(rows, at)
		}
	}
	return rows
}
