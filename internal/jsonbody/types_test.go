package jsonbody

import (
	"encoding/json"
	"errors"
	"math/big"
	"net"
	"net/netip"
	"time"

	gojson "github.com/goccy/go-json"
)

// The types that the differential test decodes into.
type (
	order struct {
		ID       string    `json:"id"`
		Customer *string   `json:"customer_id,omitempty"`
		Quantity int       `json:"qty"`
		Price    float64   `json:"price"`
		Paid     bool      `json:"paid"`
		At       time.Time `json:"at"`
		Lines    []line    `json:"lines"`
		Labels   map[string]string
		Secret   float32 `json:"-"`
		Dash     int     `json:"-,"` //nolint:staticcheck // The name "-" is meant.
		Kelvin   int     `json:"ks"`
		Accent   int     `json:"é"`
	}
	line struct {
		SKU   string
		Count uint16
	}

	tree struct {
		Value    any
		Next     *tree
		Children []tree
		ByName   map[string]*tree
	}

	// embedding has a field that is promoted, one that is hidden and one that is ambiguous.
	embedding struct {
		left
		*Right
		Count string
	}
	left  struct{ A, Count, Both int }
	Right struct{ B, Both int }

	// clashing gets neither of the two UnmarshalJSON methods that it embeds.
	clashing struct {
		verbatim
		Rounded
	}
	Rounded struct{ F float32 }

	stamped struct{ time.Time }

	// withContext has a method that only goccy/go-json would call.
	withContext struct {
		gojson.UnmarshalerContext `json:"-"`
		F                         int
	}

	field[T any]  struct{ F T }
	quoted[T any] struct {
		F T `json:",string"` //nolint:staticcheck // Kinds that ignore the option are compared too.
	}

	verbatim    struct{ JSON string }
	word        string
	eitherWay   string
	wordPointer *word
)

func (v *verbatim) UnmarshalJSON(data []byte) error { v.JSON += string(data); return nil }

func (*Rounded) UnmarshalJSON([]byte) error { return errors.New("never called") }

func (w *word) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errors.New("no word")
	}
	*w = word("text " + string(text))
	return nil
}

func (e *eitherWay) UnmarshalJSON(data []byte) error {
	*e = eitherWay("json " + string(data))
	return nil
}
func (e *eitherWay) UnmarshalText(text []byte) error {
	*e = eitherWay("text " + string(text))
	return nil
}

// shapes compares T alone, and in each place where a value can stand.
func shapes[T any]() []comparison {
	return []comparison{
		compare[T](), compare[field[T]](), compare[field[*T]](), compare[quoted[T]](), compare[quoted[*T]](),
		compare[[]T](), compare[[2]T](), compare[map[string]T](),
	}
}

func keyed[K comparable]() []comparison { return append(shapes[K](), compare[map[K]int]()) }

var comparisons = [][]comparison{
	keyed[bool](), keyed[string](), keyed[any](),
	keyed[int8](), keyed[int32](), keyed[int64](), keyed[uint8](), keyed[uint64](), keyed[float32](), keyed[float64](),
	keyed[time.Time](), keyed[netip.Addr](), keyed[json.Number](), keyed[word](), keyed[eitherWay](),
	shapes[[]byte](), shapes[json.RawMessage](), shapes[net.IP](), shapes[big.Int](), shapes[error](),
	shapes[order](), shapes[tree](), shapes[embedding](), shapes[clashing](), shapes[stamped](),
	shapes[verbatim](), shapes[struct{ verbatim }](), shapes[withContext](), shapes[wordPointer](),
}
