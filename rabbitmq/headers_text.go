package rabbitmq

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// appendText writes a header's value as a person would: tables and arrays as JSON, times
// in RFC 3339, and nothing for a null.
func appendText(b []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return b
	case string:
		return append(b, v...)
	case []byte:
		return append(b, v...)
	case time.Time:
		return time.Unix(v.Unix(), 0).UTC().AppendFormat(b, time.RFC3339)
	case amqp.Decimal:
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Scale)), nil)
		return append(b, new(big.Rat).SetFrac(big.NewInt(int64(v.Value)), unit).FloatString(int(v.Scale))...)
	case []any:
		b = append(b, '[')
		for i, element := range v {
			b = appendJSON(separate(b, i), element)
		}
		return append(b, ']')
	case amqp.Table:
		b = append(b, '{')
		for i, name := range slices.Sorted(maps.Keys(v)) {
			b = appendJSON(append(appendJSON(separate(b, i), name), ':'), v[name])
		}
		return append(b, '}')
	default:
		return fmt.Append(b, v)
	}
}

func separate(b []byte, index int) []byte {
	if index > 0 {
		return append(b, ',')
	}
	return b
}

func appendJSON(b []byte, value any) []byte {
	switch value.(type) {
	case []any, amqp.Table, amqp.Decimal:
		return appendText(b, value)
	case time.Time:
	default:
		if encoded, err := json.Marshal(value); err == nil { // all but NaN and the infinities
			return append(b, encoded...)
		}
	}
	return append(appendText(append(b, '"'), value), '"')
}
