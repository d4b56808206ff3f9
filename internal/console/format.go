package console

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hearken-go/hearken/deadletter"
)

const day = 24 * time.Hour

// number writes a count with commas between its thousands.
func number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(max(n, 0)), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func words[Name ~string](name Name) string { return strings.ReplaceAll(string(name), "-", " ") }

func stamp(t time.Time) string {
	if t.IsZero() {
		return "unknown"
	}
	return t.UTC().Format(time.DateTime)
}

func ago(t time.Time) string {
	switch age := time.Since(t); {
	case age < -time.Minute || age > 60*day:
		return stamp(t)
	case age < time.Minute:
		return "just now"
	case age < 2*time.Hour:
		return count(int(age/time.Minute), "minute") + " ago"
	case age < 2*day:
		return count(int(age/time.Hour), "hour") + " ago"
	default:
		return count(int(age/day), "day") + " ago"
	}
}

const maxCauseShown = 300

var mask = regexp.MustCompile(`<[a-z]{1,8}>`)

// A phrase is plain text and the mask that follows it, if any.
type phrase struct{ Text, Mask string }

// masked splits a cause's text at its masks, so that they can be set apart.
func masked(cause string) []phrase {
	cause = deadletter.Inert(cause, maxCauseShown)
	var phrases []phrase
	from := 0
	for _, at := range mask.FindAllStringIndex(cause, -1) {
		phrases = append(phrases, phrase{cause[from:at[0]], cause[at[0]:at[1]]})
		from = at[1]
	}
	return append(phrases, phrase{Text: cause[from:]})
}

// span writes a step of the chart in the largest unit that divides it.
func span(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{day, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}} {
		if d%unit.size == 0 {
			return count(int(d/unit.size), unit.name)
		}
	}
	return d.String()
}
