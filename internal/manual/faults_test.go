package manual_test

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hearken-go/hearken/internal/manual"
)

// In these pages ' stands for a backquote.
func TestFaultsAreReportedWhereTheyAre(t *testing.T) {
	for name, c := range map[string]struct{ page, want string }{
		"unknown field":      {"# A\n\n'''go\nlistener.Pause()\nlistener.Threads = 2\n'''", "docs/a.md:5: listener.Threads undefined"},
		"after imports":      {"'''go\nimport \"io\"\n\nfunc f() int { return io.EOF }\n'''", "docs/a.md:4: cannot use io.EOF"},
		"in a bare function": {"'''go\nfunc() error {\n}\n'''", "docs/a.md:3: missing return"},
		"in a list":          {"- a\n  '''go\n  listener.Pause\n  '''", "docs/a.md:3: listener.Pause (value"},
		"syntax":             {"'''go\nx := ...\n'''", "docs/a.md:2: expected operand"},
		"unknown package":    {"'''go\nimport \"./nowhere\"\n'''", "docs/a.md:2: could not import"},
		"in a whole file":    {"'''go\npackage main\nimport \"io\"\n'''", `docs/a.md:3: "io" imported and not used`},
		"no language":        {"\n'''\nx := 1\n'''", `docs/a.md:2: the block's language is ""`},
		"unclosed block":     {"'''go\nx := 1", "docs/a.md:1: the block is never closed"},
		"missing file":       {"\n[b](b.md)", "docs/a.md:2: there is no file docs/b.md"},
		"heading in a block": {"'''sh\n# b\n'''\n['b'](#b)", "docs/a.md:4: docs/a.md has no heading #b"},
		"unlisted page":      {"# A", "the table of pages lacks docs/a.md"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := fstest.MapFS{
				"README.md": {Data: []byte("[Not in a table](docs/a.md)")},
				"docs/a.md": {Data: []byte(strings.ReplaceAll(c.page, "'", "`"))},
			}
			pages, err := manual.Read(repo)
			if err == nil {
				snippets, _ := manual.Snippets(pages)
				err = errors.Join(manual.Compile(t.Context(), snippets, "testdata/given.go"),
					manual.CheckLinks(repo, pages), manual.CheckContents(pages))
			}
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
}
