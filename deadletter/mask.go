package deadletter

import "bytes"

const (
	maskedWord  = "<n>"
	maskedQuote = `"…"`

	// maxMasked bounds the masked text rather than the message, so that the length of an
	// id does not move the cut.
	maxMasked = 300
)

// The classes of a byte, as bits so that those of a word can be gathered.
const (
	digit = 1 << iota
	hexLetter
	otherLetter
	joiner // part of a word only if more of the word follows
	atSign

	alphanumeric = digit | hexLetter | otherLetter
)

var classOf = func() (table [256]uint8) {
	for class, members := range map[uint8]string{
		digit:           "0123456789",
		hexLetter:       "abcdefABCDEF",
		otherLetter:     "ghijklmnopqrstuvwxyzGHIJKLMNOPQRSTUVWXYZ_",
		joiner:          "-.",
		joiner | atSign: "@",
	} {
		for _, c := range []byte(members) {
			table[c] = class
		}
	}
	return table
}()

// appendMasked appends a message without what differs from one record to the next: numbers,
// ids, addresses and texts in double quotes. One mask stands for them all, since a random id
// is now and then all digits.
func appendMasked(out, message []byte) []byte {
	start := len(out)
	for len(message) > 0 && len(out)-start <= maxMasked {
		n, classes := wordAt(message)
		switch {
		case n > 0 && varies(message[:n], classes):
			out = appendMask(out, start)
		case n > 0:
			out = append(out, message[:min(n, maxMasked+1)]...)
		case message[0] == '"':
			n, out = quoteAt(message), append(out, maskedQuote...)
		default:
			n, out = 1, append(out, message[0])
		}
		message = message[n:]
	}
	if len(out)-start > maxMasked {
		return append(out[:start+maxMasked], "…"...)
	}
	return out
}

// wordAt measures the word that text begins with, if any, and gathers its bytes' classes.
func wordAt(text []byte) (n int, classes uint8) {
	for ; n < len(text); n++ {
		class := classOf[text[n]]
		if class&alphanumeric == 0 && (class == 0 || n+1 == len(text) || classOf[text[n+1]]&alphanumeric == 0) {
			break
		}
		classes |= class
	}
	return n, classes
}

// quoteAt measures the quoted text that text begins with. One that was cut runs to the end.
func quoteAt(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

func varies(word []byte, classes uint8) bool {
	if classes&(digit|atSign) == 0 {
		return classes == hexLetter && len(word) >= 8
	}
	switch string(word) {
	case "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64",
		"base64", "utf8", "UTF-8", "sha256", "x509", "http2", "oauth2", "s3", "S3":
		return false
	}
	return true
}

// appendMask makes one mask of a time, a path or a list of numbers, however many parts it has.
func appendMask(out []byte, start int) []byte {
	if before := bytes.TrimRight(out[start:], ":/+, "); bytes.HasSuffix(before, []byte(maskedWord)) {
		return out[:start+len(before)]
	}
	return append(out, maskedWord...)
}
