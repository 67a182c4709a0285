package kernel

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/weft/weft/formula"
)

//go:generate go run -C ../../../../tools/cpugen . ../../backend/cpu/internal/kernel

// SecondCache is the bytes in a core's L2 cache, as far as blocking should believe.
var SecondCache = min(max(secondCache(), 512<<10), 2<<20)

// SlowSubnormals says that the processor multiplies subnormal numbers in microcode, and so many times more slowly than others.
var SlowSubnormals = slowSubnormals()

// An isa is an instruction set that has generated kernels.
type isa struct {
	name      string
	supported bool
	install   func()
}

// levels returns the values of a cap on this architecture, from the least.
func levels() []string {
	names := []string{"portable"}
	for _, set := range slices.Backward(instructionSets()) {
		names = append(names, set.name)
	}
	return names
}

// Select installs the best kernels that the processor has and that limit, which
// may be empty, allows. It returns their level. It is called once, before any kernel.
func Select(limit string) (string, error) {
	allowed := levels()
	if limit != "" {
		at := slices.Index(allowed, strings.ToLower(limit))
		if at < 0 {
			return "", fmt.Errorf("%q is not one of %s", limit, strings.Join(allowed, ", "))
		}
		allowed = allowed[:at+1]
	}
	for _, set := range instructionSets() {
		// The race detector cannot see what assembly reads and writes.
		if set.supported && slices.Contains(allowed, set.name) && !Race {
			set.install()
			completePartialMaps()
			return set.name, nil
		}
	}
	return allowed[0], nil
}

// completePartialMaps gives the portable kernels what the partial ones leave.
func completePartialMaps() {
	F32.completePartialMaps()
	F64.completePartialMaps()
}

func (s *Set[T]) completePartialMaps() {
	for op, partial := range s.partialMap {
		if partial == nil {
			continue
		}
		exact := portableMap[T](formula.Op(op))
		s.Map[op] = eachRow(formula.Op(op), func(dst, a, b, _ *T, n int, splats Splats) {
			from := func(x *T, splats Splats, at int) *T {
				if x == nil || splats&1 != 0 {
					return x
				}
				return startOf(x, int(unsafe.Sizeof(*x)), at)
			}
			for done, alone := 0, 0; done < n; {
				count := n - done
				if done < alone {
					count = 1
				}
				dst, a, b := from(dst, 0, done), from(a, splats, done), from(b, splats>>1, done)
				did := partial(dst, a, b, nil, count, splats)
				if did == 0 && count == 1 {
					exact(dst, a, b, nil, 1, splats, nil)
					did = 1
				}
				// Values near one that was refused go one by one, so that no result depends on its neighbours.
				if done += did; did < count {
					alone = done + 4*MaxLanes
				}
			}
		})
	}
}
