//go:build release

package release

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestANewUser(t *testing.T) {
	p := publish(t)
	for name, try := range map[string]func(*testing.T, publication){
		"gets the library from git":       getFromGit,
		"gets the pulsar module from git": getPulsar,
		"installs the CLI":                installCLI,
		"runs the README from a zip":      runReadme,
		"links only what Kafka needs":     linkOnlyKafka,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			try(t, p)
		})
	}
}

func getFromGit(t *testing.T, p publication) {
	program := p.fromGit.newProgram(t, readmeProgram(t, readmeSeed))
	program.run(t, "go", "get", module)
	program.run(t, "go", "get", ".")
	wantRelease(t, program)
	p.buildFetched(t, program, module)
}

func getPulsar(t *testing.T, p publication) {
	program := p.fromGit.newProgram(t, read(t, "testdata/pulsar.go"))
	program.run(t, "go", "get", module+"/pulsar")
	program.run(t, "go", "get", ".")
	wantRelease(t, program)
	p.buildFetched(t, program, module, module+"/pulsar")
}

func wantRelease(t *testing.T, program shell) {
	t.Helper()
	if got := program.run(t, "go", "list", "-m", "-f={{.Version}}", module); got != version {
		t.Fatalf("the user gets %s %s, want %s", module, got, version)
	}
}

func installCLI(t *testing.T, p publication) {
	bin := t.TempDir()
	p.fromZip.with("GOBIN="+bin).run(t, "go", "install", module+"/cmd/hearken@"+p.snapshot)
	if got := p.fromZip.run(t, filepath.Join(bin, "hearken"), "--version"); !strings.HasSuffix(got, p.snapshot) {
		t.Errorf("--version prints %q, want %s", got, p.snapshot)
	}
}

var notForKafka = regexp.MustCompile(`(?m)^.*(amqp|rabbitmq|pulsar|opentelemetry|hearkenotel|spf13|progressbar|/deadletter|/console).*$`)

func linkOnlyKafka(t *testing.T, p publication) {
	packages := readmeFromZip(t, p, readmeSeed).run(t, "go", "list", "-deps")
	if !strings.Contains(packages, module+"/kafka") {
		t.Fatalf("the README's example is not for Kafka. It links:\n%s", packages)
	}
	if extra := notForKafka.FindAllString(packages, -1); extra != nil {
		t.Errorf("a Kafka program links:\n%s", strings.Join(extra, "\n"))
	}
}
