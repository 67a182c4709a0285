package tokenizer

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// A merge joins two tokens into the token id. Ranks count from 1.
type merge struct {
	left, right, id int32
	rank            uint32
}

// A mergeTable finds the merge of two tokens. It is open-addressed, and at most
// two thirds full.
type mergeTable struct {
	slots      []merge
	count      int
	multiplier uint64 // random, so that no file can make its merges collide
}

func newMergeTable(capacity int) mergeTable {
	return mergeTable{slots: make([]merge, 2<<bits.Len(uint(capacity*3/4))), multiplier: rand.Uint64() | 1}
}

// find returns the slot of a pair's merge, or else the empty one where it belongs.
func (t *mergeTable) find(left, right int32) *merge {
	high, low := bits.Mul64(uint64(left)<<32|uint64(right), t.multiplier)
	for i := (high ^ low) * 0x9E3779B97F4A7C15 >> 32; ; i++ {
		m := &t.slots[i&uint64(len(t.slots)-1)]
		if m.rank == 0 || m.left == left && m.right == right {
			return m
		}
	}
}

// add replaces any earlier merge of the same pair.
func (t *mergeTable) add(m merge) {
	if t.count >= len(t.slots)*2/3 {
		old := t.slots
		*t = newMergeTable(len(old))
		for _, m := range old {
			if m.rank != 0 {
				t.add(m)
			}
		}
	}
	slot := t.find(m.left, m.right)
	if slot.rank == 0 {
		t.count++
	}
	*slot = m
}

// inOrder returns the merges by rank.
func (t *mergeTable) inOrder() []merge {
	merges := slices.DeleteFunc(slices.Clone(t.slots), func(m merge) bool { return m.rank == 0 })
	slices.SortFunc(merges, func(a, b merge) int { return cmp.Compare(a.rank, b.rank) })
	return merges
}

// A merger applies merges to one word. It keeps the candidates in a tournament
// tree, so that each merge costs the logarithm of the word's length.
type merger struct {
	links []link
	// tree has a leaf for each token: the rank of its merge with the next, and
	// then its position. Each node above is the lesser of its two children.
	tree []uint64
}

// A link joins a token to its neighbours, and holds what merging it with the next gives.
type link struct{ previous, next, merged int32 }

const noMerge = math.MaxUint64

// run merges ids in place, and returns how many are left.
func (g *merger) run(ids []int32, table *mergeTable) int {
	n := int32(len(ids))
	if n < 2 {
		return len(ids)
	}
	g.links, g.tree = slices.Grow(g.links[:0], len(ids))[:n], slices.Grow(g.tree[:0], 2*len(ids))[:2*len(ids)]
	links, tree := g.links, g.tree
	candidate := func(i int32) uint64 {
		if next := links[i].next; next < n {
			if m := table.find(ids[i], ids[next]); m.rank != 0 {
				links[i].merged = m.id
				return uint64(m.rank)<<32 | uint64(i)
			}
		}
		return noMerge
	}
	set := func(i int32, key uint64) {
		for node := len(ids) + int(i); node > 0 && tree[node] != key; node /= 2 {
			tree[node], key = key, min(key, tree[node^1])
		}
	}
	for i := range n {
		links[i] = link{previous: i - 1, next: i + 1}
		tree[len(ids)+int(i)] = candidate(i)
	}
	for node := len(ids) - 1; node > 0; node-- {
		tree[node] = min(tree[2*node], tree[2*node+1])
	}
	for tree[1] != noMerge {
		i := int32(tree[1])
		gone := links[i].next
		ids[i], links[i].next = links[i].merged, links[gone].next
		if next := links[i].next; next < n {
			links[next].previous = i
		}
		set(gone, noMerge)
		if previous := links[i].previous; previous >= 0 {
			set(previous, candidate(previous))
		}
		set(i, candidate(i))
	}
	left := 0
	for i := int32(0); i < n; i = links[i].next {
		ids[left] = ids[i]
		left++
	}
	return left
}
