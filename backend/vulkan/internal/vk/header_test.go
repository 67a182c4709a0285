package vk

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
)

var sizes = types.SizesFor("gc", "amd64")

// A header is vulkan_core.h.
type header struct {
	path, text string
	// names finds an identifier by its letters and digits, in lower case.
	names map[string]string
}

func readHeader(t *testing.T) *header {
	h := &header{path: filepath.Join(os.Getenv("VULKAN_SDK"), "include", "vulkan", "vulkan_core.h"), names: map[string]string{}}
	text, err := os.ReadFile(h.path)
	if err != nil {
		expect.Available(t, "vulkan", fmt.Errorf("%w: run .ci/vulkan, which sets VULKAN_SDK", err))
	}
	h.text = string(text)
	for _, name := range regexp.MustCompile(`\b(VK_|Vk)\w+`).FindAllString(h.text, -1) {
		// VK_FOO and VkFoo are told apart by the case of the prefix.
		h.names[name[:2]+strings.ToLower(strings.ReplaceAll(name[2:], "_", ""))] = name
	}
	return h
}

func (h *header) name(t *testing.T, prefix, goName string) string {
	for _, suffix := range []string{"", "ext", "khr"} {
		if name, ok := h.names[prefix+strings.ToLower(goName)+suffix]; ok {
			return name
		}
	}
	t.Fatalf("the header has nothing like %s", goName)
	return ""
}

// compile has a C++ compiler check conditions, and returns its complaints.
func (h *header) compile(t *testing.T, conditions []string) string {
	source := "#include <cstddef>\n#include <string_view>\n#include \"" + h.path + "\"\n" +
		"template <class R, class... A> constexpr size_t arity(R (*)(A...)) { return sizeof...(A); }\n" +
		"template <class R, class... A> constexpr size_t argument(R (*)(A...), int i) { size_t s[] = {sizeof(A)...}; return s[i]; }\n" +
		"template <class R, class... A> constexpr size_t result(R (*)(A...)) { return sizeof(R); }\n" +
		"template <class... A> constexpr size_t result(void (*)(A...)) { return 0; }\n"
	for _, condition := range conditions {
		source += fmt.Sprintf("static_assert(%s, %q);\n", condition, condition)
	}
	cmd := exec.CommandContext(t.Context(), "c++", "-std=c++17", "-fsyntax-only", "-I", filepath.Dir(filepath.Dir(h.path)), "-x", "c++", "-")
	cmd.Stdin = strings.NewReader(source)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Sprintf("%v\n%s", err, output)
	}
	return ""
}

// declarations type-checks this package, so that nothing can be left off a list.
func declarations(t *testing.T) (*types.Scope, []*ast.File) {
	paths, _ := filepath.Glob("*.go") // the pattern is well formed
	positions := token.NewFileSet()
	var files []*ast.File
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") {
			file, err := parser.ParseFile(positions, path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
	}
	// The importer's own search needs GOROOT, which a program built with -trimpath does not know.
	compiled := func(path string) (io.ReadCloser, error) {
		name, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		return os.Open(strings.TrimSpace(string(name)))
	}
	config := types.Config{Importer: importer.ForCompiler(positions, "gc", compiled)}
	pkg, err := config.Check("vk", positions, files, nil)
	expect.NoError(t, err)
	return pkg.Scope(), files
}

func (h *header) layout(t *testing.T, goName string, s *types.Struct) []string {
	name := h.name(t, "Vk", goName)
	conditions := []string{fmt.Sprintf("sizeof(%s) == %d && alignof(%[1]s) == %[3]d", name, sizes.Sizeof(s), sizes.Alignof(s))}
	var fields []*types.Var
	for field := range s.Fields() {
		fields = append(fields, field)
	}
	_, body, _ := strings.Cut(h.text, "typedef struct "+name+" {")
	body, _, _ = strings.Cut(body, "}")
	for i, offset := range sizes.Offsetsof(fields) {
		if fields[i].Name() == "_" {
			continue
		}
		member := regexp.MustCompile(`(?i) (` + fields[i].Name() + `)[;\[]`).FindStringSubmatch(body)
		if member == nil {
			t.Fatalf("%s has nothing like %s", name, fields[i].Name())
		}
		conditions = append(conditions, fmt.Sprintf("offsetof(%s, %s) == %d && sizeof(%[1]s::%[2]s) == %[4]d",
			name, member[1], offset, sizes.Sizeof(fields[i].Type())))
	}
	return conditions
}

func signatures(table *types.Struct) (conditions []string) {
	for field := range table.Fields() {
		signature, ok := field.Type().Underlying().(*types.Signature)
		if !ok {
			continue
		}
		fn, result := "PFN_vk"+field.Name()+"{}", int64(0)
		if signature.Results().Len() > 0 {
			result = sizes.Sizeof(signature.Results().At(0).Type())
		}
		conditions = append(conditions, fmt.Sprintf("arity(%s) == %d && result(%[1]s) == %[3]d", fn, signature.Params().Len(), result))
		for i := range signature.Params().Len() {
			size := min(sizes.Sizeof(signature.Params().At(i).Type()), 8) // a string is passed as a pointer
			conditions = append(conditions, fmt.Sprintf("argument(%s, %d) == %d", fn, i, size))
		}
	}
	return conditions
}

// rawCalls counts the arguments of each call of the form caller.Call(r.fn.Name, ...).
func rawCalls(file *ast.File) (conditions []string) {
	for node := range ast.Preorder(file) {
		if call, ok := node.(*ast.CallExpr); ok && types.ExprString(call.Fun) == "r.caller.Call" {
			name := strings.TrimPrefix(types.ExprString(call.Args[0]), "r.fn.")
			conditions = append(conditions, fmt.Sprintf("arity(PFN_vk%s{}) == %d", name, len(call.Args)-1))
		}
	}
	return conditions
}

func TestTheBindingAgreesWithTheHeader(t *testing.T) {
	h := readHeader(t)
	scope, files := declarations(t)
	var conditions []string
	for _, name := range scope.Names() {
		object := scope.Lookup(name)
		value, isConstant := object.(*types.Const)
		fields, isStruct := object.Type().Underlying().(*types.Struct)
		switch {
		case name == "MaxPushConstants" || name == "Recorder": // our own
		case isConstant && value.Val().Kind() == constant.String:
			conditions = append(conditions, fmt.Sprintf("std::string_view(%s) == %s", h.name(t, "VK", name), value.Val().ExactString()))
		case isConstant:
			conditions = append(conditions, fmt.Sprintf("%s == %v", h.name(t, "VK", name), value.Val()))
		case isStruct && fields.Field(0).Name() == "_":
			conditions = append(conditions, h.layout(t, name, fields)...)
		case isStruct:
			conditions = append(conditions, signatures(fields)...)
		}
	}
	for _, file := range files {
		conditions = append(conditions, rawCalls(file)...)
	}
	for result, name := range resultNames {
		conditions = append(conditions, fmt.Sprintf("%s == %d", name, int32(result)))
	}
	if complaints := h.compile(t, conditions); complaints != "" {
		t.Error(complaints)
	}
	t.Logf("checked %d conditions", len(conditions))
}

func TestAWrongLayoutIsNoticed(t *testing.T) {
	h := readHeader(t)
	field := func(name string) *types.Var { return types.NewField(0, nil, name, types.Typ[types.Uint32], false) }
	swapped := types.NewStruct([]*types.Var{field("HeapIndex"), field("PropertyFlags")}, nil)
	if complaints := h.compile(t, h.layout(t, "MemoryType", swapped)); !strings.Contains(complaints, "heapIndex") {
		t.Errorf("swapped fields gave %q", complaints)
	}
}
