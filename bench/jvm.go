package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	jvmProject = "contenders/jvm"
	oldestJDK  = 17
)

// jvmProgram builds the Maven project, which does little once it is built.
func jvmProgram(mainClass string) builder {
	return func(ctx context.Context, _ string, progress io.Writer) (program, error) {
		jdk, err := findJDK()
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(progress, "building %s with %s\n", mainClass, jdk)
		maven := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "compile", "dependency:copy-dependencies")
		maven.Dir, maven.Env = jvmProject, append(os.Environ(), "JAVA_HOME="+jdk)
		if err := runTool(maven); err != nil {
			return nil, err
		}
		target := jvmProject + "/target/"
		classPath := []string{target + "classes", target + "overrides/" + mainClass + "/*", target + "dependency/*"}
		return program{
			filepath.Join(jdk, "bin", "java"), "-XX:+UseParallelGC", "-Xms1g",
			"-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
			"-cp", strings.Join(classPath, ":"), "bench." + mainClass,
		}, nil
	}
}

// findJDK returns the home of the newest JDK: of JAVA_HOME, the one on the path,
// and those where installers put them.
func findJDK() (string, error) {
	homes := []string{os.Getenv("JAVA_HOME")}
	if javac, err := exec.LookPath("javac"); err == nil {
		if javac, err = filepath.EvalSymlinks(javac); err == nil {
			homes = append(homes, filepath.Dir(filepath.Dir(javac)))
		}
	}
	for _, pattern := range []string{"/usr/lib/jvm/*", "/Library/Java/JavaVirtualMachines/*/Contents/Home"} {
		installed, _ := filepath.Glob(pattern) // fails only on a bad pattern
		homes = append(homes, installed...)
	}
	return newestJDK(homes)
}

func newestJDK(homes []string) (string, error) {
	newest, version := "", oldestJDK-1
	for _, home := range homes {
		if v, err := jdkVersion(home); err == nil && v > version {
			newest, version = home, v
		}
	}
	if newest == "" {
		return "", fmt.Errorf("no JDK of version %d or later: set JAVA_HOME, or choose other -contenders", oldestJDK)
	}
	return newest, nil
}

func jdkVersion(home string) (major int, err error) {
	_, compilerErr := os.Stat(filepath.Join(home, "bin", "javac"))
	release, err := os.ReadFile(filepath.Join(home, "release"))
	if err := errors.Join(compilerErr, err); err != nil {
		return 0, err
	}
	_, version, _ := strings.Cut(string(release), `JAVA_VERSION="`)
	_, err = fmt.Sscanf(version, "%d", &major)
	return major, err
}
