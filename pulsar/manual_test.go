package pulsar_test

import (
	"os"
	"testing"

	"github.com/hearken-go/hearken/internal/manual"
)

func TestSnippetsCompile(t *testing.T) {
	pages, err := manual.Read(os.DirFS(".."))
	if err != nil {
		t.Fatal(err)
	}
	_, snippets := manual.Snippets(pages)
	if err := manual.Compile(t.Context(), snippets, "../internal/manual/testdata/given.go"); err != nil {
		t.Error(err)
	}
}
