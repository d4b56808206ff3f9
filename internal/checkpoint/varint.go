package checkpoint

import (
	"math/bits"
	"strings"
)

// A varint is a run of digits, the least significant first. Each holds five bits
// of the number, and a sixth that says whether another digit follows.
const (
	digits    = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	digitBits = 5
	more      = 1 << digitBits
)

func appendVarint(text []byte, n uint64) []byte {
	for ; n >= more; n >>= digitBits {
		text = append(text, digits[more|n%more])
	}
	return append(text, digits[n])
}

func varintLength(n uint64) int { return (bits.Len64(n|1) + digitBits - 1) / digitBits }

// cutVarint takes a varint off the front of text. It fails if the number is
// malformed, or is not below bound.
func cutVarint(text string, bound int64) (n int64, rest string, ok bool) {
	for i := range len(text) {
		digit, shift := strings.IndexByte(digits, text[i]), i*digitBits
		if digit < 0 || shift+bits.Len(uint(digit%more)) > 63 {
			break
		}
		n |= int64(digit%more) << shift
		if digit < more {
			return n, text[i+1:], n < bound
		}
	}
	return 0, "", false
}
