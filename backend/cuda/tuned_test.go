package cuda

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/backend/internal/gpu/ptx"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// wantProduct checks a product of threes and twos on cuda:0.
func wantProduct(t *testing.T, dt dtype.DType, m, n, k int) {
	t.Helper()
	s := tensor.NewScope(tensor.WithDevice(cuda0))
	defer s.Close()
	y := tensor.MatMul(s, tensor.Full(s, dt, 3, m, k), tensor.Full(s, dt, 2, k, n))
	wantValues(t, must(tensor.Read[float32](s, tensor.Cast(s, y, dtype.F32)))(t), ramp(m*n, float32(6*k), 0))
}

func tunedKernels(t *testing.T) map[string]device.TunedKernel {
	t.Helper()
	byName := map[string]device.TunedKernel{}
	for _, k := range must(cuda0.TunedKernels())(t) {
		byName[k.Name] = k
	}
	return byName
}

func TestAWrongTunedKernelIsReportedAndNotUsed(t *testing.T) {
	needStandIn(t).set("wrongHalves", 1) // tensor cores then take BF16 for F16
	t.Setenv("WEFT_GPU_TUNED", "")
	wantProduct(t, dtype.BF16, 16, 16, 16)
	wantProduct(t, dtype.F16, 16, 16, 16)
	for name, k := range tunedKernels(t) {
		if strings.Contains(name, "mma") && strings.HasSuffix(name, "_bf16") {
			expect.Error(t, k.Err, nil, "disagrees with the portable kernel")
		} else if k.Err != nil {
			t.Errorf("%s: %v", name, k.Err)
		}
		if used := name == "matmul_mma_small_f16"; used != (k.Launches > 0) {
			t.Errorf("%s had %d launches", name, k.Launches)
		}
	}
}

func TestATunedKernelIsCheckedOnceAndOnlyWhenNeeded(t *testing.T) {
	s := needStandIn(t)
	t.Setenv("WEFT_GPU_TUNED", "")
	wantProduct(t, dtype.F32, 16, 16, 16)
	modules := s.get("modules")
	wantProduct(t, dtype.F16, 16, 16, 16)
	first := s.get("launches")
	wantProduct(t, dtype.F16, 16, 16, 16)
	if loaded, again := s.get("modules")-modules, s.get("launches")-first; loaded != 1 || again != 4 {
		t.Errorf("F16 loaded %d kernels, and then made %d launches for two fills, a product and a cast", loaded, again)
	}
}

func TestTheSettingAndTheHardwareChooseTunedKernels(t *testing.T) {
	for _, c := range []struct {
		name, setting, limit string
		value                int
		want                 []string
	}{
		{"off", "off", "capability", 90, nil},
		{"some", "mma_small,-conv,-bf16", "capability", 90, []string{"matmul_mma_small_f16"}},
		{"Blackwell", "wgmma", "capability", 120, nil},
		{"Turing", "mma", "capability", 75, nil},
		{"little shared memory", "matmul_mma_large,matmul_mma_medium_f16", "shared", 99 << 10, []string{"matmul_mma_medium_f16"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			needStandIn(t).set(c.limit, c.value)
			t.Setenv("WEFT_GPU_TUNED", c.setting)
			wantProduct(t, dtype.F16, 16, 16, 16)
			for name, k := range tunedKernels(t) {
				if want := slices.Contains(c.want, name); want != (k.Err == nil) || want != (k.Launches > 0) {
					t.Errorf("%s had %d launches, and the error %v", name, k.Launches, k.Err)
				}
			}
		})
	}
	t.Run("misspelt", func(t *testing.T) {
		needStandIn(t)
		t.Setenv("WEFT_GPU_TUNED", "of")
		wantUnavailable(t, "WEFT_GPU_TUNED", `"of"`)
	})
}

func TestALibraryThatIsWrongOrFailsIsNotUsed(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*standIn)
		want    string
	}{
		"TF32":         {func(s *standIn) { s.set("tf32", 1) }, "disagrees"},
		"no handle":    {func(s *standIn) { s.fail("cublasLtCreate", 1) }, "cublasLtCreate"},
		"no algorithm": {func(s *standIn) { s.fail("cublasLtMatmulAlgoGetHeuristic", 1) }, "declined"},
	} {
		t.Run(name, func(t *testing.T) {
			c.arrange(needStandIn(t))
			t.Setenv("WEFT_GPU_TUNED", "cublaslt_f32")
			wantProduct(t, dtype.F32, 16, 16, 16)
			k := tunedKernels(t)["cublaslt_f32"]
			if expect.Error(t, k.Err, nil, c.want); k.Launches != 0 {
				t.Errorf("it had %d launches", k.Launches)
			}
		})
	}
}

func TestTheLibraryIsLeftAloneForSmallProductsAndForShapesThatItDeclines(t *testing.T) {
	s := needStandIn(t)
	t.Setenv("WEFT_GPU_TUNED", "")
	if wantProduct(t, dtype.F32, 128, 128, 128); s.get("products") != 0 {
		t.Error("a small product had the library checked")
	}
	expect.NoError(t, device.Shutdown())
	t.Setenv("WEFT_GPU_TUNED", "cublaslt_f32")
	wantProduct(t, dtype.F32, 16, 16, 16)
	s.fail("cublasLtMatmulAlgoGetHeuristic", 1)
	if wantProduct(t, dtype.F32, 24, 16, 16); tunedKernels(t)["cublaslt_f32"].Launches != 1 {
		t.Error("the library should have had the first product alone")
	}
}

func TestATunedKernelFirstUsedInACaptureIsPartOfItsGraph(t *testing.T) {
	for _, name := range []string{"matmul_mma_medium_f16", "cublaslt_f16"} {
		t.Run(name, func(t *testing.T) {
			driver := needStandIn(t)
			t.Setenv("WEFT_GPU_TUNED", name)
			s := tensor.NewScope(tensor.WithDevice(cuda0))
			defer s.Close()
			x, y := tensor.Ones(s, dtype.F16, 16, 16), tensor.Zeros(s, dtype.F16, 16, 16)
			plan := tensor.Capture(s, func(c tensor.Scope) { tensor.Neg(c.Into(y), tensor.CumSum(c, tensor.MatMul(c, x, x), 0)) })
			tensor.Add(s.Into(x), x, x)
			expect.NoError(t, plan.Replay(s))
			wantValues(t, must(tensor.Read[float32](s, tensor.Cast(s, tensor.Select(s, y, 1, 0), dtype.F32)))(t), ramp(16, -64, -64))
			// One launch ran while the plan was captured, and one was recorded.
			if graphs, launches := driver.get("graphLaunches"), tunedKernels(t)[name].Launches; graphs != 1 || launches != 2 {
				t.Errorf("there were %d launches of a graph, and %d of the kernel", graphs, launches)
			}
		})
	}
}

func TestF32NeverReachesATensorCore(t *testing.T) {
	needStandIn(t)
	t.Setenv("WEFT_GPU_TUNED", "matmul_mma_small")
	s := tensor.NewScope(tensor.WithDevice(cuda0))
	defer s.Close()
	y := tensor.MatMul(s, tensor.Full(s, dtype.F32, 1+0x1p-19, 16, 16), tensor.Ones(s, dtype.F16, 16, 16))
	wantValues(t, must(tensor.Read[float32](s, y))(t), ramp(256, 16+0x1p-15, 0))
}

// Each kernel is assembled for three generations, which between them take both its forms.
func TestTensorCoreKernelsAssembleAsDesigned(t *testing.T) {
	tools := os.Getenv("WEFT_TEST_CUDA_TOOLS")
	if tools == "" {
		t.Skip("needs ptxas and nvdisasm: run .ci/cuda")
	}
	for _, k := range gpu.TunedKernels() {
		architectures, wanted := []string{"sm_80", "sm_120"}, []string{`HMMA\.16816\.F32%s `, `LDSM\.16\.M88\.4 `}
		suffix := ""
		if strings.HasSuffix(k.Name, "_bf16") {
			architectures, suffix = []string{"sm_90"}, `\.BF16`
		}
		if k.Needs == "wgmma" {
			architectures, wanted = []string{"sm_90a"}, []string{`HGMMA\.64x256x16\.F32%s `}
		} else if k.Needs != "mma" {
			continue
		}
		wanted[0] = fmt.Sprintf(wanted[0], suffix)
		t.Run(k.Name, func(t *testing.T) {
			t.Parallel()
			source, binary := filepath.Join(t.TempDir(), "kernel.ptx"), filepath.Join(t.TempDir(), "kernel.cubin")
			expect.NoError(t, os.WriteFile(source, must(ptx.Code(k.Name))(t), 0o644))
			run := func(tool string, args ...string) []byte {
				out, err := exec.Command("env", append([]string{"PATH=" + tools, tool}, args...)...).CombinedOutput()
				if err != nil {
					t.Fatalf("%s %v: %v\n%s", tool, args, err, out)
				}
				return out
			}
			for _, architecture := range architectures {
				remarks := run("ptxas", "--warning-as-error", "--warn-on-spills", "--warn-on-local-memory-usage", "--gpu-name", architecture, "-o", binary, source)
				if len(remarks) > 0 { // such as that it had to serialise the products
					t.Errorf("for %s ptxas says %s", architecture, remarks)
				}
				if architecture == "sm_120" {
					continue
				}
				code := run("nvdisasm", "--print-code", binary)
				for _, instruction := range append(wanted, `LDGSTS\.E\.BYPASS\S*\.128`, `STG\.E\.128 `) {
					if !regexp.MustCompile(instruction).Match(code) {
						t.Errorf("for %s there is no %s", architecture, instruction)
					}
				}
			}
		})
	}
}
