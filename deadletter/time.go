package deadletter

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	timeLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

	yearLast = regexp.MustCompile(`^\d{1,2}[-/.]\d{1,2}([-/.]\d{2,4})?( |$)`)
	agoForm  = regexp.MustCompile(`^(?:(\d{1,5})d)?(\d.*[a-z])?$`)
)

// ParseTime reads a time as people type it: RFC 3339; a date such as "2026-03-01", with or
// without a time of day, in now's location; "now"; or how long before now, such as "90m",
// "2h ago" or "1d12h". It refuses a date whose day and month could be mistaken for each other,
// and "6M", which may mean months.
func ParseTime(s string, now time.Time) (time.Time, error) {
	s = strings.TrimSpace(s)
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, strings.Replace(s, " ", "T", 1), now.Location()); err == nil {
			if t.IsZero() { // which to a Filter means no bound
				return time.Time{}, fmt.Errorf("%q is the zero time, which stands for none", s)
			}
			return t, nil
		}
	}
	if ago, ok := parseAgo(strings.ToLower(s)); ok {
		if strings.Contains(s, "M") {
			return time.Time{}, fmt.Errorf("%q is ambiguous, since M may be months or minutes; write days, such as 180d, or minutes, such as 6m", s)
		}
		return now.Add(-ago), nil
	}
	if yearLast.MatchString(s) {
		return time.Time{}, fmt.Errorf("%q is ambiguous, since some put the day first and some the month; write it as 2026-03-01", s)
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write 2026-03-01, 2026-03-01T15:04:05Z, or how long ago, such as 2h or 7d", s)
}

func parseAgo(s string) (time.Duration, bool) {
	if s == "now" {
		return 0, true
	}
	parts := agoForm.FindStringSubmatch(strings.TrimSuffix(s, " ago"))
	if parts == nil || parts[0] == "" {
		return 0, false
	}
	days, _ := strconv.Atoi(parts[1]) // zero if there are none
	ago, err := time.ParseDuration(fmt.Sprintf("%dh%s", 24*days, parts[2]))
	return ago, err == nil
}
