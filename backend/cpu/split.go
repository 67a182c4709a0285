package cpu

import (
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// taskWork is about how many cheap element operations make a task worth sharing.
const taskWork = 16 << 10

// A split cuts items into pieces of one length, and a last that may be shorter.
type split struct{ items, each int }

func (s split) tasks() int { return ceilDiv(s.items, s.each) }

func (s split) bounds(task int) (lo, hi int) { return task * s.each, min((task+1)*s.each, s.items) }

// A spread deals items evenly to tasks. It depends on the number of threads, so no result may depend on it.
type spread struct{ items, parts int }

func (s spread) tasks() int { return s.parts }

func (s spread) bounds(task int) (lo, hi int) {
	if s.parts == 1 {
		return 0, s.items
	}
	return evenCut(s.items, s.parts, task), evenCut(s.items, s.parts, task+1)
}

// splitWork makes tasks from items that each cost so much. Every thread gets as many,
// so it has the same part of a tensor in one op as in the last, which is still in its cache.
func splitWork(items, cost int) spread {
	work := min(items, 1<<30) * min(cost, 1<<30)
	if work <= taskWork {
		return spread{items, min(items, 1)}
	}
	// Tasks are longer than taskWork if each thread still has many.
	threads := pool.Threads()
	parts := ceilDiv(items, max(min(max(work/(8*threads), taskWork), 8*taskWork)/cost, 1))
	if parts > threads {
		parts = roundUp(parts, threads)
	}
	return spread{items, min(parts, items, pool.MaxTasks)}
}

// evenCut returns where a part starts, when items are dealt evenly into so many.
func evenCut(items, parts, part int) int { return items/parts*part + items%parts*part/parts }

// balanced returns the length, at most the given one, of one piece of n or of an even
// number of equal ones. A short last piece, or a third, would leave a thread idle.
func balanced(n, most int) int {
	if n <= max(most, 1) {
		return max(n, 1)
	}
	return ceilDiv(n, roundUp(ceilDiv(n, max(most, 1)), 2))
}

// evenly is balanced, in whole vectors.
func evenly(n, most int) int { return roundUp(balanced(n, most), kernel.MaxLanes) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, multiple int) int { return ceilDiv(a, multiple) * multiple }
