package main

import (
	"context"
	"path/filepath"
	"strconv"
)

const springSettings = "Spring Kafka: the same cluster, session and heartbeat; its default container and error handler; " +
	"4 consumers in each worker, calls of 1 ms, a fetch wait of 50 ms, starting at the earliest record."

// buildSpring builds the worker in dir, not beside its source, so that runs can overlap.
func buildSpring(ctx context.Context, dir string) (program, error) {
	classes := filepath.Join(dir, "spring")
	classPath := classes + ":" + classes + "/*"
	if _, err := runTool(ctx, nil, "mvn", "--batch-mode", "--quiet", "--file", "spring/pom.xml",
		"dependency:copy-dependencies", "-DoutputDirectory="+classes); err != nil {
		return nil, err
	}
	if _, err := runTool(ctx, nil, "javac", "-cp", classPath, "-d", classes, "spring/Worker.java"); err != nil {
		return nil, err
	}
	return func(spec workerSpec) ([]string, error) {
		return []string{
			"java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx256m", "-Djava.net.preferIPv4Stack=true",
			"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath,
			"Worker", strconv.Itoa(spec.ID), spec.Address, spec.Topic, spec.Journal,
		}, nil
	}, nil
}
