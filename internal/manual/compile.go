package manual

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

var (
	leadingImports = regexp.MustCompile(`^(\s*import (\([^)]*\)|.*)\n)*`)
	namedFunc      = regexp.MustCompile(`(?m)^func (\w+)\(`)
	bareFunc       = regexp.MustCompile(`(?m)^func\(`)
	unusedName     = regexp.MustCompile(`(declared|imported|imported as \w+) and not used`)
)

// Compile type-checks each block by itself, against the module in the working directory.
// Its errors name the Markdown file and line.
//
// A block that starts with a package clause must be a whole file. Any other is a fragment:
// imports, then statements and functions, as in a function that returns an error. A fragment may
// use what the given Go files declare and import, and may leave its own names unused.
func Compile(ctx context.Context, blocks []Block, givenFiles ...string) error {
	if len(blocks) == 0 {
		return errors.New("there are no snippets to compile")
	}
	fset := token.NewFileSet()
	var given []*ast.File
	for _, name := range givenFiles {
		file, err := parser.ParseFile(fset, name, nil, 0)
		if err != nil {
			return err
		}
		given = append(given, file)
	}

	var errs []error
	files := make([]*ast.File, len(blocks))
	for i, block := range blocks {
		var err error
		files[i], err = parser.ParseFile(fset, "", block.source(importsOf(given)), 0)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}

	packages, err := build(ctx, fset, importsOf(slices.Concat(given, files)))
	if err != nil {
		return err
	}
	for i, block := range blocks {
		unit := []*ast.File{files[i]}
		if block.isFragment() {
			unit = append(unit, given...)
		}
		config := types.Config{Importer: packages, Error: func(err error) {
			if !block.isFragment() || !unusedName.MatchString(err.Error()) {
				errs = append(errs, err)
			}
		}}
		_, _ = config.Check("snippet", fset, unit, nil) // Error has been given every error
	}
	return errors.Join(errs...)
}

func (b Block) isFragment() bool { return !strings.HasPrefix(b.Text, "package ") }

// source makes the block a Go file, whose line directives point into the page.
func (b Block) source(givenImports []string) string {
	at := func(line int) string { return fmt.Sprintf("\n//line %s:%d\n", b.Page, line) }
	if !b.isFragment() {
		return at(b.Line) + b.Text
	}
	imports := leadingImports.FindString(b.Text)
	body := namedFunc.ReplaceAllString(b.Text[len(imports):], "$1 := func(")
	body = bareFunc.ReplaceAllString(body, "_ = func(")

	head := "package snippet;"
	for _, path := range givenImports {
		if !strings.Contains(imports, `"`+path+`"`) {
			head += fmt.Sprintf("import %q;", path)
		}
	}
	return head + at(b.Line) + imports + "func _() error {" + body + "return nil }"
}

func importsOf(files []*ast.File) []string {
	var paths []string
	for _, file := range files {
		for _, spec := range file.Imports {
			paths = append(paths, strings.Trim(spec.Path.Value, `"`))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// build compiles the packages with one run of the go command, mostly from its cache. One
// that does not build is an error where it is imported.
func build(ctx context.Context, fset *token.FileSet, paths []string) (types.Importer, error) {
	args := []string{"list", "-e", "-export", "-f", "{{.ImportPath}}={{.Export}}", "--"}
	cmd := exec.CommandContext(ctx, "go", append(args, paths...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[path] = file
	}
	return importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) {
		if exports[path] == "" {
			return nil, errors.New("it does not build in this module")
		}
		return os.Open(exports[path])
	}), nil
}
