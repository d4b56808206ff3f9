//go:build release

package release

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	module  = "github.com/hearken-go/hearken"
	version = "v0.1.0" // of the next release

	checkout = "../.."
)

// A publication is the working tree's tracked files, where the go command can fetch them.
//
// The machine's module cache must never hold a version whose contents may yet change.
// So the release's tags are fetched into a temporary cache, and only the snapshot, which
// is named after its contents, enters the machine's, where dependencies are compiled already.
type publication struct {
	fromGit  shell // a user of the git repository, with a temporary module cache
	fromZip  shell // a user of a proxy that has the snapshot
	snapshot string
}

func publish(t *testing.T) publication {
	t.Helper()
	user := newShell(t.TempDir())
	repository, snapshot := tagRepository(t)
	ownProxy := user.run(t, "go", "env", "GOPROXY")
	downloads := filepath.Join(user.run(t, "go", "env", "GOMODCACHE"), "cache", "download")

	user = user.with("GIT_ALLOW_PROTOCOL=file", "GONOSUMDB="+module)
	fromGit := user.with(
		"GOPRIVATE="+module, "GONOPROXY="+module, "GOPROXY=file://"+downloads+","+ownProxy,
		"GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw",
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
	)
	fromZip := user.with("GONOPROXY=none", "GOPROXY=file://"+fillProxy(t, fromGit, snapshot)+","+ownProxy)
	return publication{fromGit, fromZip, snapshot}
}

// tagRepository commits the tracked files to a new repository, and tags them as a release would.
func tagRepository(t *testing.T) (repository, snapshot string) {
	t.Helper()
	repository = t.TempDir()
	tracked := newShell(checkout).run(t, "git", "ls-files", "-z")
	git := newShell(checkout).with(
		"GIT_DIR="+repository, "GIT_WORK_TREE=.", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
	)
	git.run(t, "git", "init", "--quiet", "--initial-branch=main")
	add := git.command(t, "git", "update-index", "--add", "--remove", "-z", "--stdin")
	add.Stdin = strings.NewReader(tracked)
	must(t, add.Run())
	git.run(t, "git", "-c", "user.name=Release", "-c", "user.email=release@example.com", "commit", "--message=Release")

	snapshot = "v0.0.0-tree" + git.run(t, "git", "write-tree")
	for _, tag := range []string{version, "pulsar/" + version, snapshot} {
		git.run(t, "git", "tag", tag)
	}
	return repository, snapshot
}

// fillProxy has the go command zip the snapshot, as a public proxy does, and serves that version alone.
func fillProxy(t *testing.T, fromGit shell, snapshot string) (proxy string) {
	t.Helper()
	fromGit.run(t, "go", "mod", "download", module+"@"+snapshot)
	built := filepath.Join(fromGit.run(t, "go", "env", "GOMODCACHE"), "cache", "download", module, "@v")

	proxy = t.TempDir()
	served := filepath.Join(proxy, module, "@v")
	write(t, filepath.Join(served, "list"), snapshot+"\n")
	for _, file := range []string{snapshot + ".info", snapshot + ".mod", snapshot + ".zip"} {
		write(t, filepath.Join(served, file), read(t, filepath.Join(built, file)))
	}
	return proxy
}

// buildFetched compiles a program with the given modules as they came from git. It takes
// the others from the machine's cache: in a new place, each would be compiled again.
func (p publication) buildFetched(t *testing.T, program shell, modules ...string) {
	t.Helper()
	dirs := strings.Split(program.run(t, "go", append([]string{"list", "-m", "-f={{.Dir}}"}, modules...)...), "\n")
	for i, path := range modules {
		program.run(t, "go", "mod", "edit", "-replace="+path+"="+dirs[i])
	}
	p.fromZip.in(program.dir).run(t, "go", "build")
}
