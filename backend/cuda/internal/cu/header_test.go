package cu

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/internal/expect"
)

// signatures turns a C function's type into the letters of Func.signature.
const signatures = `
#include <cublasLt.h>
#include <cuda.h>
#include <cudaTypedefs.h>
#include <string_view>
#include <type_traits>
#define QUOTE(x) #x
#define EXPANDED(x) std::string_view(QUOTE(x))

template <class T> constexpr char letter() {
	using Target = std::remove_cv_t<std::remove_pointer_t<T>>;
	if constexpr (std::is_floating_point_v<T> || std::is_class_v<T>) return '?';
	else if constexpr (!std::is_pointer_v<T> || std::is_class_v<Target>) return sizeof(T) == 4 ? 'i' : sizeof(T) == 8 ? 'l' : '?';
	else if constexpr (std::is_void_v<Target> || std::is_same_v<Target, char>) return 'p';
	else return sizeof(Target) == 4 ? 'I' : sizeof(Target) == 8 ? 'L' : '?';
}
template <class R, class... T> constexpr bool takes(R (*)(T...), std::string_view want) {
	const char have[] = {letter<T>()..., 0};
	return sizeof(R) == 4 && want == have;
}
static_assert(CUBLAS_STATUS_SUCCESS == 0 && offsetof(cublasLtMatmulHeuristicResult_t, algo) == 0);
`

// headers returns the folder of cuda.h.
func headers(t *testing.T) string {
	include := os.Getenv("WEFT_TEST_CUDA_INCLUDE")
	if include == "" {
		expect.Available(t, "cuda", errors.New("WEFT_TEST_CUDA_INCLUDE must name the folder of cuda.h: run .ci/cuda"))
	}
	return include
}

func TestEveryErrorThatTheHeaderCallsFinalLosesTheDevice(t *testing.T) {
	header, err := os.ReadFile(filepath.Join(headers(t), "cuda.h"))
	expect.NoError(t, err)
	final := regexp.MustCompile(`relaunched\.[\s*]*/\s*(CUDA_ERROR_\w+) += (\d+)`).FindAllSubmatch(header, -1)
	if len(final) < 10 {
		t.Errorf("only %d such errors were found", len(final))
	}
	for _, found := range final {
		var r Result
		if _, err := fmt.Sscan(string(found[2]), &r); err != nil || !r.Is(backend.ErrLost) {
			t.Errorf("%s does not match ErrLost", found[1])
		}
	}
}

// The compiler does the comparing: each claim of the binding becomes a static_assert.
func TestBindingMatchesHeader(t *testing.T) {
	include := headers(t)
	typedefs, err := os.ReadFile(filepath.Join(include, "cudaTypedefs.h"))
	expect.NoError(t, err)
	var claims []string
	for _, f := range funcs {
		claims = append(claims,
			fmt.Sprintf("EXPANDED(%s) == %q", f.name, f.name+f.suffix),
			fmt.Sprintf("takes(%s, %q)", f.name, f.signature))
		// The first type that the header gives a function is numbered with its release.
		var since Version
		if found := regexp.MustCompile(`\*PFN_` + f.name + `_v(\d+)\)`).FindSubmatch(typedefs); found == nil {
			t.Errorf("cudaTypedefs.h does not have %s", f.name)
		} else if _, err := fmt.Sscan(string(found[1]), &since); err != nil || since > f.since {
			t.Errorf("%s is expected from CUDA %v, but came in %v", f.name, f.since, since)
		}
	}
	for _, f := range ltFuncs {
		claims = append(claims, fmt.Sprintf("takes(%s, %q)", f.name, f.signature))
	}
	for _, descriptor := range []string{"MatrixLayout", "MatmulDesc", "MatmulPreference"} {
		claims = append(claims, fmt.Sprintf("sizeof(cublasLt%sOpaque_t) <= %d", descriptor, unsafe.Sizeof(LtDescriptor{})))
	}
	claims = append(claims, fmt.Sprint("sizeof(cublasLtMatmulHeuristicResult_t) <= ", unsafe.Sizeof(LtHeuristic{})))
	source, err := os.ReadFile("constants.go")
	expect.NoError(t, err)
	constants := regexp.MustCompile(`= (\d+) +// (CU\w+)`).FindAllStringSubmatch(string(source), -1)
	if all := strings.Count(string(source), " = "); len(constants) != all {
		t.Errorf("only %d of %d constants give their name in cuda.h", len(constants), all)
	}
	for _, c := range constants {
		claims = append(claims, c[2]+" == "+c[1])
	}

	compile := func(claims ...string) ([]byte, error) {
		cmd := exec.Command("c++", "-std=c++17", "-fsyntax-only", "-I", include, "-x", "c++", "-")
		cmd.Stdin = strings.NewReader(signatures + "static_assert(" + strings.Join(claims, ");\nstatic_assert(") + ");\n")
		return cmd.CombinedOutput()
	}
	if out, err := compile(claims...); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	out, _ := compile(`EXPANDED(cuMemAlloc) == "cuMemAlloc"`, `takes(cuMemAlloc, "Li")`, "CUDA_SUCCESS == 1")
	if n := strings.Count(string(out), "error: static"); n != 3 {
		t.Errorf("the check caught %d of 3 false claims:\n%s", n, out)
	}
}
