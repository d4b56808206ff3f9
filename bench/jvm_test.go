package main

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestTheNewestJDKIsChosen(t *testing.T) {
	install := func(version, tool string) string {
		home := t.TempDir()
		files := fstest.MapFS{"release": {Data: []byte(`JAVA_VERSION="` + version + `"`)}, "bin/" + tool: {}}
		if err := os.CopyFS(home, files); err != nil {
			t.Fatal(err)
		}
		return home
	}
	tooOld, runtimeOnly, newest := install("1.8.0_402", "javac"), install("26", "java"), install("25.0.1", "javac")
	unfit := []string{tooOld, runtimeOnly, filepath.Join(newest, "missing")}

	if got, err := newestJDK(append(unfit, newest, install("17.0.15", "javac"))); got != newest {
		t.Errorf("chose %q (error: %v), want %q", got, err, newest)
	}
	if got, err := newestJDK(unfit); err == nil {
		t.Errorf("chose %q, want an error", got)
	}
}
