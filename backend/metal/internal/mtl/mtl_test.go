package mtl

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
)

// facts is what reference/metal_fixture.py read in Apple's headers.
type facts struct {
	Constants map[string]int
	Methods   []struct {
		Selector, Result string
		Arguments        []string
	}
}

// parse returns the files that match a pattern, without the tests.
func parse(pattern string) (files []*ast.File) {
	for _, name := range expect.Must(filepath.Glob(pattern)) {
		if !strings.HasSuffix(name, "_test.go") {
			files = append(files, expect.Must(parser.ParseFile(token.NewFileSet(), name, nil, 0)))
		}
	}
	return files
}

// declared returns the expression that names.go gives for each name of a kind.
func declared(t *testing.T, kind token.Token) map[string]ast.Expr {
	values := map[string]ast.Expr{}
	for _, declaration := range parse("names.go")[0].Decls {
		if group, ok := declaration.(*ast.GenDecl); ok && group.Tok == kind && group.Lparen.IsValid() {
			for _, spec := range group.Specs {
				values[spec.(*ast.ValueSpec).Names[0].Name] = spec.(*ast.ValueSpec).Values[0]
			}
		}
	}
	if len(values) == 0 {
		t.Fatalf("names.go has no %v group", kind)
	}
	return values
}

func TestConstantsAgreeWithApplesHeaders(t *testing.T) {
	f := sample.Read[facts]("testdata/metal.json")
	for name, expression := range declared(t, token.CONST) {
		got, err := types.Eval(token.NewFileSet(), nil, token.NoPos, types.ExprString(expression))
		if want, ok := f.Constants[strings.ToLower(name)]; err != nil || !ok || got.Value.String() != strconv.Itoa(want) {
			t.Errorf("%s is %v, and %d in the headers (%v)", name, got.Value, want, err)
		}
	}
}

// wordsOf returns how many integers a method's arguments are sent as, or -1 if that depends on the processor.
func wordsOf(arguments []string) (words int) {
	for _, argument := range arguments {
		switch words++; argument {
		case "NS::Range":
			words++
		case "MTL::Size":
			return -1
		}
	}
	return words
}

// senderOf returns the method of Messenger that can receive a result.
func senderOf(result string) string {
	switch result {
	case "bool":
		return "Bool"
	case "CFTimeInterval":
		return "Seconds"
	case "void*", "const char*":
		return "Pointer"
	}
	return "Send"
}

func TestEveryMessageAgreesWithApplesHeaders(t *testing.T) {
	f := sample.Read[facts]("testdata/metal.json")
	selectorOf, sent := map[string]string{}, map[string]bool{}
	for name, expression := range declared(t, token.VAR) {
		selectorOf[name], _ = strconv.Unquote(types.ExprString(expression.(*ast.CallExpr).Args[0])) // it is a literal
	}
	for _, file := range slices.Concat(parse("*.go"), parse("../../*.go")) {
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok || len(call.Args) < 2 {
				continue
			}
			selector := selectorOf[strings.TrimPrefix(types.ExprString(call.Args[1]), "mtl.")]
			for _, method := range f.Methods {
				if method.Selector != selector {
					continue
				}
				sent[selector] = true
				words := wordsOf(method.Arguments)
				if call.Fun.(*ast.SelectorExpr).Sel.Name != senderOf(method.Result) || words >= 0 && words != len(call.Args)-2 {
					t.Errorf("%s does not agree with %+v", types.ExprString(call), method)
				}
			}
		}
	}
	for _, selector := range selectors {
		if !sent[selector] {
			t.Errorf("%s is not in the headers, or is never sent", selector)
		}
	}
}
