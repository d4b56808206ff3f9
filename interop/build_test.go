//go:build brokers

package interop

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const (
	project = "spring"
	target  = project + "/target"

	classPath = target + "/classes" + string(filepath.ListSeparator) + target + "/lib/*"
)

// build compiles the Spring service, unless the last build had the same sources.
func build(t *testing.T) {
	t.Helper()
	maven, err := exec.LookPath("mvn")
	if err != nil {
		t.Fatalf("Maven is needed to build the Spring service: %v", err)
	}
	stamp := fmt.Sprintf("%s/built-from-%x", target, sourceDigest(t))
	if _, err := os.Stat(stamp); err == nil {
		return
	}

	// Maven would leave the jars of a former version beside the new ones.
	if err := os.RemoveAll(target); err != nil {
		t.Fatal(err)
	}
	compile := exec.CommandContext(t.Context(), maven, "--quiet", "--batch-mode",
		"compile", "dependency:copy-dependencies", "-DoutputDirectory=target/lib")
	compile.Dir = project
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("build the Spring service: %v\n%s", err, output)
	}
	if err := os.WriteFile(stamp, nil, 0o644); err != nil {
		t.Fatal(err)
	}
}

func sourceDigest(t *testing.T) []byte {
	t.Helper()
	digest := sha256.New()
	err := filepath.WalkDir(project, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case filepath.ToSlash(path) == target:
			return fs.SkipDir
		case err != nil || entry.IsDir():
			return err
		}
		content, err := os.ReadFile(path)
		fmt.Fprintf(digest, "%q %q\n", path, content)
		return err
	})
	if err != nil {
		t.Fatalf("read the Spring service's sources: %v", err)
	}
	return digest.Sum(nil)
}
