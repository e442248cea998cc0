package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module = "github.com/callboard/callboard/"
	// root is the module's folder, seen from this package's.
	root = "../../"
)

// layers are in the order that a request passes them. Each imports only those after it.
var layers = []string{"cmd", "chaos", "runtime", "actors", "tools", "persistence", "protocol"}

func layerOf(path string) int {
	folder, _, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
	return slices.Index(layers, folder)
}

// within reports whether a path is the folder or lies under it.
func within(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

// forEachImport calls check for each import of each package, leaving out those of tests.
// Paths in this module are given without its prefix, and own is then true.
func forEachImport(t *testing.T, check func(pkg, imported string, own bool)) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		for _, full := range paths[1:] {
			imported, own := strings.CutPrefix(full, module)
			check(strings.TrimPrefix(paths[0], module), imported, own)
		}
	}
}

func TestImportsRunOneWay(t *testing.T) {
	// Apart from the layers, these folders do not import those listed for them.
	forbidden := map[string][]string{
		"cmd/callboard":   {"chaos"},
		"tools/workers":   {"tools/handlers"},
		"tools/handlers":  {"tools/workers"},
		"tools/detect":    {"tools/handlers", "tools/workers"},
		"tools/workspace": {"tools/handlers", "tools/workers", "tools/detect"},
	}
	forEachImport(t, func(pkg, imported string, own bool) {
		if own && layerOf(imported) < layerOf(pkg) {
			t.Errorf("%s must not import %s, which is in a layer above it", pkg, imported)
		}
		for folder, others := range forbidden {
			if own && within(pkg, folder) && slices.ContainsFunc(others, func(other string) bool { return within(imported, other) }) {
				t.Errorf("%s must not import %s", pkg, imported)
			}
		}
	})
}

func TestEachFrameworkIsImportedByOneFolder(t *testing.T) {
	owners := map[string]string{
		"github.com/cockroachdb/pebble":     "persistence",
		"github.com/nats-io":                "runtime/cluster/bus",
		"github.com/asynkron/protoactor-go": "actors",
	}
	forEachImport(t, func(pkg, imported string, _ bool) {
		for library, owner := range owners {
			if within(imported, library) && !within(pkg, owner) {
				t.Errorf("%s imports %s, which only %s may", pkg, imported, owner)
			}
		}
	})
}

func TestTheBinaryHasNoTestServer(t *testing.T) {
	listing, err := exec.Command("go", "list", "-deps", module+"cmd/callboard").Output()
	if err != nil {
		t.Fatal(err)
	}
	if slices.Contains(strings.Fields(string(listing)), "net/http/httptest") {
		t.Error("the binary depends on net/http/httptest")
	}
}

// forEachReference calls check for each name that the product's code takes from another
// package of this module, such as "persistence/spans.Open". It leaves out tests and chaos.
func forEachReference(t *testing.T, check func(file, name string)) {
	for _, layer := range slices.DeleteFunc(slices.Clone(layers), func(layer string) bool { return layer == "chaos" }) {
		err := filepath.WalkDir(root+layer, func(file string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
				return err
			}
			for _, name := range references(parse(t, file)) {
				check(strings.TrimPrefix(filepath.ToSlash(file), root), name)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func parse(t *testing.T, file string) *ast.File {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// references returns the names that a file takes from this module's packages.
func references(file *ast.File) (names []string) {
	packages := map[string]string{} // By the name that the file uses.
	for _, spec := range file.Imports {
		full, _ := strconv.Unquote(spec.Path.Value)
		imported, own := strings.CutPrefix(full, module)
		if own && spec.Name != nil {
			packages[spec.Name.Name] = imported
		} else if own {
			packages[path.Base(imported)] = imported
		}
	}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if qualifier, ok := selector.X.(*ast.Ident); ok && packages[qualifier.Name] != "" {
				names = append(names, packages[qualifier.Name]+"."+selector.Sel.Name)
			}
		}
	}
	return names
}

func TestOnlyPersistenceBuildsKeys(t *testing.T) {
	// A key starts from one of these, or from a constant of type Table.
	builders := []string{"persistence.Table", "persistence.TenantKey", "persistence/spans.AnnotationKey"}
	for node := range ast.Preorder(parse(t, root+"persistence/keys.go")) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			if kind, ok := spec.Type.(*ast.Ident); ok && kind.Name == "Table" {
				builders = append(builders, "persistence."+spec.Names[0].Name)
			}
		}
	}
	if !slices.Contains(builders, "persistence.Fixes") {
		t.Fatal("the tables are not declared in persistence/keys.go")
	}
	forEachReference(t, func(file, name string) {
		// The cluster carries keys from one store to another, so it may name their type.
		if slices.Contains(builders, name) && !within(file, "persistence") || name == "persistence.Key" && within(file, "tools") {
			t.Errorf("%s uses %s: give a package under persistence a function for the job", file, name)
		}
	})
}

func TestOnlyHandlersDefineTools(t *testing.T) {
	defined := 0
	forEachReference(t, func(file, name string) {
		if name != "tools.Define" {
			return
		}
		defined++
		if !within(file, "tools/handlers") {
			t.Errorf("%s defines a tool", file)
		}
	})
	if defined == 0 {
		t.Error("found no call of tools.Define")
	}
}
