// Package manual checks the README and the pages under docs: that their Go compiles, and
// that their links lead somewhere. Only tests import it.
package manual

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Page is a Markdown file, split into its fenced blocks and the rest.
type Page struct {
	Path   string // from the repository's root
	Prose  []Line
	Blocks []Block
}

// A Line is a line outside any block.
type Line struct {
	Number int
	Text   string
}

// A Block is the text between two fences.
type Block struct {
	Page     string
	Line     int // of its first line of text
	Language string
	Text     string
}

// languages are those that a fence may name. Any other is an error, so that Go under a
// bare or misspelt fence cannot escape the compiler.
var languages = []string{"go", "sh", "console", "text", "yaml", "json", "hcl"}

var fencePattern = regexp.MustCompile("^[ \t>]*(`{3,}|~{3,})(.*)$")

// Read returns the Markdown files in the repository's root and under docs.
func Read(repo fs.FS) ([]Page, error) {
	var pages []Page
	err := fs.WalkDir(repo, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && !strings.HasPrefix(name+"/", "docs/"):
			return fs.SkipDir
		case path.Ext(name) != ".md":
			return nil
		}
		text, err := fs.ReadFile(repo, name)
		if err != nil {
			return err
		}
		page, err := parse(name, string(text))
		pages = append(pages, page)
		return err
	})
	return pages, err
}

func parse(name, text string) (Page, error) {
	page := Page{Path: name}
	var fence string // that of the open block
	var block Block
	for i, line := range strings.Split(text, "\n") {
		match := fencePattern.FindStringSubmatch(line)
		switch {
		case fence == "" && match == nil:
			page.Prose = append(page.Prose, Line{Number: i + 1, Text: line})
		case fence == "":
			fence, block = match[1], Block{Page: name, Line: i + 2, Language: strings.TrimSpace(match[2])}
			if !slices.Contains(languages, block.Language) {
				return page, fmt.Errorf("%s:%d: the block's language is %q, and must be one of %v", name, i+1, block.Language, languages)
			}
		case match != nil && match[1] == fence && strings.TrimSpace(match[2]) == "":
			fence, page.Blocks = "", append(page.Blocks, block)
		default:
			block.Text += line + "\n"
		}
	}
	if fence != "" {
		return page, fmt.Errorf("%s:%d: the block is never closed", name, block.Line-1)
	}
	return page, nil
}

// Snippets returns every block of Go, by the module that can compile it. Pulsar's client
// is a dependency of its own module alone, so its pages are checked there.
func Snippets(pages []Page) (root, pulsar []Block) {
	for _, page := range pages {
		for _, block := range page.Blocks {
			switch {
			case block.Language != "go":
			case strings.HasPrefix(page.Path, "docs/pulsar"):
				pulsar = append(pulsar, block)
			default:
				root = append(root, block)
			}
		}
	}
	return root, pulsar
}
