package safetensors

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// A failure in this file ends the test process with SIGBUS.

func needTruncation(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be truncated")
	}
}

func TestFileTruncatedUnderATensorIsAnErrorUnlessUnmapped(t *testing.T) {
	needTruncation(t)
	const n = 256
	name := saveVectors(t, temporary(t), map[string][]float32{"w": slices.Repeat([]float32{1}, n*n)})
	s, unmapped := cpuScope(t), open(t, name, Options{NoMap: true})
	w := tensor.Reshape(s, open(t, name, Options{}).Tensor(s, "w"), n, n)
	copied := tensor.Reshape(s, unmapped.Tensor(s, "w"), n, n)
	expect.NoError(t, os.Truncate(name, 0))

	for use, run := range map[string]func(s tensor.Scope){
		"MatMul":    func(s tensor.Scope) { tensor.MatMul(s, w, w) },
		"one row":   func(s tensor.Scope) { nn.Linear(s, tensor.Slice(s, copied, 0, 0, 1), w, tensor.Tensor{}) },
		"Add":       func(s tensor.Scope) { tensor.Add(s, w, w) },
		"Cast":      func(s tensor.Scope) { tensor.Cast(s, w, dtype.BF16) },
		"transpose": func(s tensor.Scope) { tensor.Contiguous(s, tensor.Transpose(s, w, 0, 1)) },
		"Sum":       func(s tensor.Scope) { tensor.Sum(s, w) },
		"ArgMax":    func(s tensor.Scope) { tensor.ArgMax(s, w, 0) },
		"Softmax":   func(s tensor.Scope) { nn.Softmax(s, w, -1) },
		"Embedding": func(s tensor.Scope) { nn.Embedding(s, tensor.From(s, []int32{n - 1}), w) },
		"Attention": func(s tensor.Scope) { nn.Attention(s, copied, w, w, nn.AttentionOptions{}) },
		"Conv": func(s tensor.Scope) {
			nn.Conv(s, tensor.Reshape(s, w, 1, 64, 32, 32), tensor.Reshape(s, w, 64, 64, 4, 4), tensor.Tensor{}, nn.ConvOptions{})
		},
		"Pack":          func(s tensor.Scope) { tensor.Pack(s, w) },
		"Pack for i8":   func(s tensor.Scope) { tensor.PackFor(s, w, dtype.I8) },
		"Pack for bf16": func(s tensor.Scope) { tensor.PackFor(s, w, dtype.BF16) },
		"Read":          func(s tensor.Scope) { _, _ = tensor.Read[float32](s, w) },
		"Save":          func(s tensor.Scope) { _ = Save(s, temporary(t), map[string]tensor.Tensor{"w": w}, nil) },
	} {
		s := cpuScope(t)
		run(s)
		if err := s.Sync(); !errors.Is(err, tensor.ErrFault) {
			t.Errorf("%s: got %v", use, err)
		}
		expect.Error(t, s.Err(), nil, name)
	}
	wantValues(t, s, tensor.Min(s, tensor.MatMul(s, copied, copied)), n)
	expect.Error(t, unmapped.Tensor(s, "w").Err(), nil, name, "truncated")
}

func TestFileTruncatedWhileGoroutinesMultiplyIsAnErrorInEach(t *testing.T) {
	needTruncation(t)
	const n, goroutines = 128, 3
	name := saveVectors(t, temporary(t), map[string][]float32{"w": slices.Repeat([]float32{1}, n*n)})
	f := open(t, name, Options{})
	var started, ended sync.WaitGroup
	started.Add(goroutines)
	for range goroutines {
		ended.Go(func() {
			s, start := cpuScope(t), sync.OnceFunc(started.Done)
			for w := tensor.Reshape(s, f.Tensor(s, "w"), n, n); s.Err() == nil; start() {
				tensor.Free(tensor.MatMul(s, w, w))
			}
			start()
			expect.Error(t, s.Err(), tensor.ErrFault, name)
		})
	}
	started.Wait()
	expect.NoError(t, os.Truncate(name, 2*n*n)) // half of it stays
	ended.Wait()
}

// Only the end is lost, which is the share of the pool's workers and not of the caller.
func TestFileTruncatedUnderAWorkerIsAnError(t *testing.T) {
	needTruncation(t)
	const n = 1 << 21
	name := saveVectors(t, temporary(t), map[string][]float32{"w": make([]float32, n)})
	w := open(t, name, Options{}).Tensor(cpuScope(t), "w")
	expect.NoError(t, os.Truncate(name, 4*n/2))
	s := cpuScope(t)
	for range 50 {
		expect.Error(t, tensor.Exp(s, w).Err(), tensor.ErrFault, name)
		s.Reset()
	}
}
