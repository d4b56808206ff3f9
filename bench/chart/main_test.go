package main

import (
	"errors"
	"os"
	"testing"
)

func TestTheChartShowsTheManualsFigures(t *testing.T) {
	page, pageErr := os.ReadFile("../../docs/performance.md")
	stored, storedErr := os.ReadFile("../../docs/performance.svg")
	drawn, err := draw(string(page))
	if err := errors.Join(pageErr, storedErr, err); err != nil {
		t.Fatal(err)
	}
	if drawn != string(stored) {
		t.Error("docs/performance.svg is out of date: the package comment says how to draw it")
	}
}
