package manual_test

import (
	"io/fs"
	"os"
	"testing"

	"github.com/hearken-go/hearken/internal/manual"
)

var repo = os.DirFS("../..")

func read(t *testing.T, repo fs.FS) []manual.Page {
	t.Helper()
	pages, err := manual.Read(repo)
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func TestSnippetsCompile(t *testing.T) {
	snippets, _ := manual.Snippets(read(t, repo)) // the pulsar module has a test for the rest
	if err := manual.Compile(t.Context(), snippets, "testdata/given.go", "testdata/given_root.go"); err != nil {
		t.Errorf("fix the snippet, or declare what it takes for granted in testdata:\n%v", err)
	}
}

func TestLinksResolve(t *testing.T) {
	if err := manual.CheckLinks(repo, read(t, repo)); err != nil {
		t.Error(err)
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	if err := manual.CheckContents(read(t, repo)); err != nil {
		t.Error(err)
	}
}
