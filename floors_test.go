// Package weft_test checks the rules that hold for the module as a whole.
package weft_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
)

const module = "github.com/weft/weft/"

// floors goes upward. A folder covers those inside it, unless they are named
// too, and one that ends in a slash covers only those.
var floors = [][]string{
	{"internal"},
	{"backend", "dtype", "formula"},
	{"backend/"},
	{"device", "internal/engine"},
	{"tensor", "internal/mockdevice", "internal/compose", "internal/stopwatch", "internal/tensortest"},
	{"nn", "optim", "audio", "vision", "diffusion", "format"},
	{"model", "tokenizer", "hub", "internal/transformer"},
	{"backendtest"},
	{"cmd", "examples", "tools"},
}

func within(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		return pkg == folder || strings.HasPrefix(pkg, strings.TrimSuffix(folder, "/")+"/")
	})
}

func floorOf(pkg string) int {
	floor, longest := -1, 0
	for i, folders := range floors {
		for _, folder := range folders {
			if within(pkg, folder) && len(folder) > longest {
				floor, longest = i, len(folder)
			}
		}
	}
	return floor
}

// sources returns the module's files with an extension, for every platform, without its tests.
func sources(t *testing.T, extension string) []string {
	t.Helper()
	return slices.DeleteFunc(files(t, extension), func(name string) bool { return strings.HasSuffix(name, "_test.go") })
}

// files returns all the module's files with an extension.
func files(t *testing.T, extension string) (found []string) {
	t.Helper()
	expect.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			if nested, _ := filepath.Glob(filepath.Join(name, "go.mod")); nested != nil || entry.Name() == "testdata" || entry.Name()[0] == '.' {
				return fs.SkipDir
			}
		} else if path.Ext(name) == extension {
			found = append(found, name)
		}
		return nil
	}))
	return found
}

// imports returns what each package imports, with ours named from the module's root.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	graph := map[string][]string{}
	for _, name := range sources(t, ".go") {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		expect.NoError(t, err)
		all := graph[path.Dir(name)]
		for _, spec := range file.Imports {
			all = append(all, strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), module))
		}
		graph[path.Dir(name)] = all
	}
	delete(graph, ".")
	return graph
}

func TestImportsPointOnlyDownward(t *testing.T) {
	graph := imports(t)
	for pkg, imported := range graph {
		if floorOf(pkg) < 0 {
			t.Errorf("%s is on no floor", pkg)
		}
		for _, other := range imported {
			if _, ours := graph[other]; ours && floorOf(other) > floorOf(pkg) {
				t.Errorf("%s imports %s, which is on a higher floor", pkg, other)
			}
			if within(other, "backend/") && !within(pkg, "backend/", "internal/engine", "cmd", "examples", "tools", "backendtest/internal/timer") {
				t.Errorf("%s imports the backend %s", pkg, other)
			}
		}
	}
}

func TestOnlyGPUBackendsAndTheirProgramsReachPurego(t *testing.T) {
	graph := imports(t)
	known := map[string]bool{}
	var reaches func(pkg string) bool
	reaches = func(pkg string) bool {
		if _, ok := known[pkg]; !ok {
			known[pkg] = within(pkg, "github.com/ebitengine/purego") || slices.ContainsFunc(graph[pkg], reaches)
		}
		return known[pkg]
	}
	expect.Equal(t, "backend/cuda reaches purego", reaches("backend/cuda"), true)
	for pkg := range graph {
		if reaches(pkg) && !within(pkg, "backend/cuda", "backend/vulkan", "backend/metal", "backend/all", "backend/internal", "cmd", "examples", "tools") {
			t.Errorf("%s reaches purego, which makes programs dynamically linked", pkg)
		}
	}
}

// A program that leans on the runtime's internals may stop working with the next release of Go.
func TestNothingIsTiedToOneReleaseOfGo(t *testing.T) {
	for _, name := range append(sources(t, ".go"), "go.mod") {
		text, err := os.ReadFile(name)
		expect.NoError(t, err)
		for _, tie := range []string{"//go:linkname", "//go:build go1", "//go:build !go1", "assume-no-moving-gc"} {
			if strings.Contains(string(text), tie) {
				t.Errorf("%s has %s", name, tie)
			}
		}
	}
}
