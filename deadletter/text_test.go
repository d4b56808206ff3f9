package deadletter

import (
	"strings"
	"testing"
	"time"
)

func TestMasking(t *testing.T) {
	for message, want := range map[string]string{
		"order 42 not found.":                               "order <n> not found.",
		"no user 6f1c2e9a-bbbb-4c1d-9e2f-aabbccddeeff here": "no user <n> here",
		"trace deadbeefcafe faded":                          "trace <n> faded",
		"dial tcp 10.0.0.7:5432: refused after 1.5s":        "dial tcp <n>: refused after <n>",
		"due 2026-03-01T10:00:00+01:00, total -3.50":        "due <n>, total <n>",
		"no rows for [1, 2, 3]":                             "no rows for [<n>]",
		`parsing "a \"b\"": not an int64`:                   `parsing "…": not an int64`,
		"mail to ann.lee@example.com bounced":               "mail to <n> bounced",
		`cut "in a quote\`:                                  `cut "…"`,
		strings.Repeat("x", 999):                            strings.Repeat("x", maxMasked) + "…",
	} {
		if got := string(appendMasked(nil, []byte(message))); got != want {
			t.Errorf("%q is masked as %q, want %q", message, got, want)
		}
	}
}

func TestCauseIDsAreStable(t *testing.T) {
	if got := newCauseKind("*errors.errorString", "order <n> not found", "").id; got != "14cb2001b1" {
		t.Errorf("the id is %s, which breaks the scripts that name it", got)
	}
}

func TestInert(t *testing.T) {
	for text, want := range map[string]string{
		`café "日本" \`:            `café "日本" \`,
		"\x1b[2J\r\n\x00":        `\x1b[2J\r\n\x00`,
		"a\u202eb\u2066\u009b":   `a\u202eb\u2066\u009b`,
		"\xff\xc3(\u2028":        `\xff\xc3(\u2028`,
		strings.Repeat("é", 100): strings.Repeat("é", 24) + "… [152 more bytes]",
	} {
		if got := Inert([]byte(text), 24); got != want {
			t.Errorf("Inert(%q) = %s, want %s", text, got, want)
		}
	}
	if got := InertLines("a\n\tb\r", 0); got != "a\n\tb\\r" {
		t.Errorf("InertLines gave %q", got)
	}
}

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"2026-03-01T15:04:05Z": "2026-03-01T15:04:05Z",
		"2026-03-01":           "2026-03-01T00:00:00+01:00",
		"2026-03-01 15:04":     "2026-03-01T15:04:00+01:00",
		"now":                  "2026-03-10T12:00:00+01:00",
		"2h ago":               "2026-03-10T10:00:00+01:00",
		"1d12h":                "2026-03-09T00:00:00+01:00",
		"03/04/2026":           "ambiguous",
		"3.4.26 10:00":         "ambiguous",
		"6M":                   "ambiguous",
		"0001-01-01T00:00:00Z": "zero time",
		"2026-02-30":           "not a time",
		"-2h":                  "not a time",
		"5":                    "not a time",
		"":                     "not a time",
	} {
		parsed, err := ParseTime(text, now)
		got := parsed.Format(time.RFC3339)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("ParseTime(%q) gave %s, want %s", text, got, want)
		}
	}
}

func TestParseIDAndState(t *testing.T) {
	if id, err := ParseID("3:42"); err != nil || id != (ID{3, 42}) {
		t.Errorf("ParseID gave %v, %v", id, err)
	}
	for _, bad := range []string{"", "3", "3:-1", "4294967296:1", "1:2:3"} {
		if _, err := ParseID(bad); err == nil {
			t.Errorf("ParseID took %q", bad)
		}
	}
	if state, err := ParseState("Failed again"); err != nil || state != StateFailedAgain {
		t.Errorf("ParseState gave %v, %v", state, err)
	}
	if _, err := ParseState("lost"); err == nil {
		t.Error("ParseState took an unknown state")
	}
}
