package manual

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	codeSpan     = regexp.MustCompile("`[^`]*`")
	linkTarget   = regexp.MustCompile(`(?:\]\(|^\[[^]]+\]: +)([^)\s]+)`)
	heading      = regexp.MustCompile(`^#+ +(.*)`)
	notInAnchors = regexp.MustCompile(`[^\p{L}\p{N}_ -]`)
)

// CheckLinks reports each relative link whose file or heading does not exist.
func CheckLinks(repo fs.FS, pages []Page) error {
	anchors := map[string][]string{}
	for _, page := range pages {
		anchors[page.Path] = page.anchors()
	}
	var errs []error
	for _, page := range pages {
		for _, line := range page.Prose {
			for _, to := range page.links(line) {
				if _, err := fs.Stat(repo, to.file); err != nil {
					errs = append(errs, fmt.Errorf("%s:%d: there is no file %s", page.Path, line.Number, to.file))
				} else if to.anchor != "" && !slices.Contains(anchors[to.file], to.anchor) {
					errs = append(errs, fmt.Errorf("%s:%d: %s has no heading #%s", page.Path, line.Number, to.file, to.anchor))
				}
			}
		}
	}
	return errors.Join(errs...)
}

// CheckContents reports each page under docs that no table in the README links to.
func CheckContents(pages []Page) error {
	listed := map[string]bool{}
	for _, page := range pages {
		for _, line := range page.Prose {
			if page.Path == "README.md" && strings.HasPrefix(line.Text, "|") {
				for _, to := range page.links(line) {
					listed[to.file] = true
				}
			}
		}
	}
	var errs []error
	for _, page := range pages {
		if strings.HasPrefix(page.Path, "docs/") && !listed[page.Path] {
			errs = append(errs, fmt.Errorf("README.md: the table of pages lacks %s", page.Path))
		}
	}
	return errors.Join(errs...)
}

// A link leads to a file, named from the repository's root, and perhaps to a heading in it.
type link struct{ file, anchor string }

func (p Page) links(line Line) []link {
	var links []link
	for _, match := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(line.Text, "code"), -1) {
		switch file, anchor, _ := strings.Cut(match[1], "#"); {
		case strings.Contains(file, ":"): // another site
		case file == "":
			links = append(links, link{p.Path, anchor})
		default:
			links = append(links, link{path.Join(path.Dir(p.Path), file), anchor})
		}
	}
	return links
}

// anchors names the headings as GitHub does.
func (p Page) anchors() []string {
	var anchors []string
	for _, line := range p.Prose {
		match := heading.FindStringSubmatch(line.Text)
		if match == nil {
			continue
		}
		name := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		anchor := name
		for n := 1; slices.Contains(anchors, anchor); n++ {
			anchor = fmt.Sprintf("%s-%d", name, n)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}
