package cpu

import (
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/hostmem"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
)

func TestPagesAreAskedForOnlyAsTheyAreWritten(t *testing.T) {
	if kernel.Race {
		t.Skip("race builds use Go's heap")
	}
	const page = hostmem.HugePage
	found, err := devices()
	expect.NoError(t, err)
	q, x := newQueue(), zeros(dtype.F32, 2)
	scan := func(m *backend.Memory, offset, stride int) error {
		y := x
		y.Mem, y.Offset, y.Strides[0] = m, offset, stride
		return q.Run(&backend.Instr{Params: backend.Params{Op: backend.Scan, Reducer: backend.Sum}, In: []backend.Operand{x}, Out: []backend.Operand{y}})
	}
	for name, test := range map[string]struct {
		write func(m *backend.Memory, start int) error
		want  []int
	}{
		"an upload":     {func(m *backend.Memory, start int) error { return q.Upload(m, start+page-1, []byte{1, 2}) }, []int{1, 2}},
		"a fill":        {func(m *backend.Memory, start int) error { return q.Zero(m, start+page, page) }, []int{2}},
		"a copy":        {func(m *backend.Memory, _ int) error { return q.Copy(m, 0, x.Mem, 0, 4) }, []int{0}},
		"a result":      {func(m *backend.Memory, start int) error { return scan(m, start+2*page-4, 1) }, []int{2, 3}},
		"a sparse view": {func(m *backend.Memory, start int) error { return scan(m, start, page) }, nil},
	} {
		m, err := found[0].Alloc(7*page, 64, backend.Local)
		expect.NoError(t, err)
		block := m.Handle.(*mapped)
		expect.NoError(t, test.write(m, page-block.skew)) // where page 1 starts
		var got []int
		for i := range block.present {
			if block.present[i].Load() {
				got = append(got, i)
			}
		}
		t.Run(name, func(t *testing.T) { expect.Elements(t, got, test.want...) })
		found[0].Free(m)
	}
}
