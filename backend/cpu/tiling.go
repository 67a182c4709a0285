package cpu

import "github.com/weft/weft/backend"

// A tiling cuts a loop into tiles: blocks of its last two axes.
type tiling struct {
	// outer is the loop over the other axes.
	outer         backend.Loop
	rows, columns int
	// down and across are each operand's strides along the last two axes.
	down, across [backend.MaxLoopOperands]int

	tileRows, tileColumns  int
	tilesDown, tilesAcross int
	// woven says that the planes' rows lie among each other, so tiles take the same rows of every plane in turn.
	woven bool
	// turned says that a plane's rows do, so tiles go down it before they go across.
	turned bool
}

// takePlane moves the last two axes out of the outer loop, which has been simplified.
func (t *tiling) takePlane() {
	l := &t.outer
	last := l.Rank - 1
	t.rows, t.columns, t.woven, t.turned = 1, l.Shape[last], false, false
	if last > 0 {
		t.rows = l.Shape[last-1]
	}
	for o := range l.Operands {
		t.down[o], t.across[o] = l.Strides[o][max(last-1, 0)], l.Strides[o][last]
	}
	l.Rank = max(last-1, 0)
}

// turn exchanges the plane's axes. Tiles still follow memory, so that no two threads write to one cache line.
func (t *tiling) turn() {
	t.rows, t.columns, t.down, t.across, t.turned = t.columns, t.rows, t.across, t.down, true
}

// pairCrossedAxis finds an operand that is contiguous along an axis other than
// the last, and makes that axis the last but one, so that tiles hold both.
func pairCrossedAxis(loop *backend.Loop) bool {
	last := loop.Rank - 1
	for o := 1; o < loop.Operands; o++ {
		for axis := 0; axis < last && loop.Strides[o][last] > 1; axis++ {
			if loop.Strides[o][axis] == 1 {
				loop.Swap(axis, last-1)
				return true
			}
		}
	}
	return false
}

// pairLongestAxis makes the longest of the outer axes the last but one, if tiles would otherwise be tiny.
// It reports whether it moved one.
func pairLongestAxis(loop *backend.Loop) (moved bool) {
	last := loop.Rank - 1
	for axis := last - 2; axis >= 0 && loop.Shape[last]*loop.Shape[last-1] < 128; axis-- {
		if loop.Shape[axis] > loop.Shape[last-1] {
			loop.Swap(axis, last-1)
			moved = true
		}
	}
	return moved
}

// takeLongPlane is takePlane after pairLongestAxis.
func (t *tiling) takeLongPlane() {
	woven := pairLongestAxis(&t.outer)
	t.takePlane()
	t.woven = woven
}

// choosePlane is takePlane, after it has brought the best two axes together. It reports whether an operand is crossed.
func (t *tiling) choosePlane() (crossed bool) {
	crossed = pairCrossedAxis(&t.outer)
	t.takeLongPlane()
	return crossed && !t.woven
}

// cut sets the size of a full tile.
func (t *tiling) cut(rows, columns int) {
	t.tileRows, t.tileColumns = max(min(rows, t.rows), 1), max(min(columns, t.columns), 1)
	t.tilesDown, t.tilesAcross = ceilDiv(t.rows, t.tileRows), ceilDiv(t.columns, t.tileColumns)
}

// cutEvenly makes balanced tiles of up to size elements, which is whole vectors.
func (t *tiling) cutEvenly(size int) {
	t.cut(balanced(t.rows, size/t.columns), evenly(t.columns, size))
}

// shortRow is the length below which a row is not worth a kernel call of its own.
const shortRow = 96

// cutRuns makes tiles of up to size elements that follow each other in the loop's order.
func (t *tiling) cutRuns(size int) {
	if t.columns < shortRow {
		t.cut(size/max(t.columns, 1), size)
	} else {
		t.cut(1, size)
	}
}

func (t *tiling) count() int { return t.outer.Len() * t.tilesDown * t.tilesAcross }

func (t *tiling) tileSize() int { return t.tileRows * t.tileColumns }

// A cursor walks consecutive tiles.
type cursor struct {
	*tiling
	plane, row, column int
	offsets            [backend.MaxLoopOperands]int // of the plane
	// left is how many more planes there are along the last outer axis, or less if that is not known.
	left int
}

func (c *cursor) seek(t *tiling, tile int) {
	c.tiling, c.plane, c.row, c.column, c.left = t, 0, 0, 0, 0
	if t.turned {
		c.row, tile = tile%t.tilesDown*t.tileRows, tile/t.tilesDown
		c.column, c.plane = tile%t.tilesAcross*t.tileColumns, tile/t.tilesAcross
	} else if tile > 0 {
		c.column, tile = tile%t.tilesAcross*t.tileColumns, tile/t.tilesAcross
		if t.woven {
			c.row, c.plane = tile/t.outer.Len()*t.tileRows, tile%t.outer.Len()
		} else {
			c.row, c.plane = tile%t.tilesDown*t.tileRows, tile/t.tilesDown
		}
	}
	t.outer.Offsets(c.plane, &c.offsets)
}

func (c *cursor) next() {
	if c.turned {
		if c.row += c.tileRows; c.row < c.rows {
			return
		}
		c.row = 0
	}
	if c.column += c.tileColumns; c.column < c.columns {
		return
	}
	c.column = 0
	if c.woven {
		if c.plane++; c.left == 0 && c.plane == c.outer.Len() {
			c.row, c.plane = c.row+c.tileRows, 0
		}
	} else if c.row += c.tileRows; c.row < c.rows && !c.turned {
		return
	} else {
		c.row, c.plane = 0, c.plane+1
	}
	l, last := &c.outer, c.outer.Rank-1
	if c.left--; c.left >= 0 {
		for o := range l.Operands {
			c.offsets[o] += l.Strides[o][last]
		}
	} else if l.Offsets(c.plane, &c.offsets); last >= 0 {
		c.left = l.Shape[last] - 1 - c.plane%l.Shape[last]
	}
}

// size returns the rows and columns of the present tile.
func (c *cursor) size() (rows, columns int) {
	return min(c.tileRows, c.rows-c.row), min(c.tileColumns, c.columns-c.column)
}

// offset returns where the present tile starts in the loop's operand i.
func (c *cursor) offset(i int) int { return c.offsets[i] + c.row*c.down[i] + c.column*c.across[i] }

// block returns the present tile of o, which is the loop's operand i.
func (c *cursor) block(o *backend.Operand, i int) block {
	return block{element(o, c.offset(i)), o.DType, c.down[i], c.across[i]}
}

// position returns how many iterations come before the present tile.
func (c *cursor) position() int { return (c.plane*c.rows+c.row)*c.columns + c.column }
