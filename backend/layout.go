package backend

// MaxRank is the most axes that a tensor has.
const MaxRank = 8

// MaxElements is the most elements that a tensor has, which leaves room to count its bits in an int.
// An empty axis counts as one, so that the strides of an empty tensor fit too.
const MaxElements = 1 << 59

// Layout places the elements of a tensor. Strides count elements and are never
// negative; a stride of zero repeats an element. Entries from Rank on are zero.
type Layout struct {
	Rank           int
	Shape, Strides [MaxRank]int
}

// Dims returns the sizes of the axes, as a slice of l.
func (l *Layout) Dims() []int { return l.Shape[:l.Rank] }

// Len returns the number of elements.
func (l *Layout) Len() int {
	n := 1
	for _, size := range l.Dims() {
		n *= size
	}
	return n
}

// Span returns the distance from the first element to just past the last.
func (l *Layout) Span() int {
	span := 1
	for axis, size := range l.Dims() {
		if size == 0 {
			return 0
		}
		span += (size - 1) * l.Strides[axis]
	}
	return span
}

// IsDense reports whether the elements are contiguous, in row-major order.
func (l *Layout) IsDense() bool {
	want := 1
	for axis := l.Rank - 1; axis >= 0; axis-- {
		if l.Shape[axis] != 1 && l.Strides[axis] != want {
			return l.Len() == 0
		}
		want *= l.Shape[axis]
	}
	return true
}

// IsCrossed reports whether the elements are contiguous along an axis that is not the last, as a transposed matrix's are.
func (l *Layout) IsCrossed() bool {
	if _, stride := l.Last(); stride != 1 {
		for axis, size := range l.Dims() {
			if size > 1 && l.Strides[axis] == 1 {
				return true
			}
		}
	}
	return false
}

// MakeDense gives l the strides of contiguous, row-major elements.
func (l *Layout) MakeDense() {
	stride := 1
	for axis := l.Rank - 1; axis >= 0; axis-- {
		l.Strides[axis] = stride
		stride *= max(l.Shape[axis], 1)
	}
}

// Last returns the size and stride of the last axis, taking a scalar for one element.
func (l *Layout) Last() (size, stride int) {
	if l.Rank == 0 {
		return 1, 1
	}
	if size = l.Shape[l.Rank-1]; size <= 1 {
		return size, 1
	}
	return size, l.Strides[l.Rank-1]
}

// MaxLoopOperands is the most operands that a Loop walks.
const MaxLoopOperands = 10

// Loop walks some axes of several operands in step. Reset it to a shape, Add
// each operand's strides, and Simplify.
type Loop struct {
	Rank, Operands int
	Shape          [MaxRank]int
	Strides        [MaxLoopOperands][MaxRank]int
}

// Reset starts a loop over shape, with no operands.
func (l *Loop) Reset(shape []int) {
	l.Rank, l.Operands = copy(l.Shape[:], shape), 0
}

// Add appends an operand, whose strides start at the loop's first axis.
func (l *Loop) Add(strides []int) {
	copy(l.Strides[l.Operands][:l.Rank], strides)
	l.Operands++
}

// Len returns the number of iterations.
func (l *Loop) Len() int {
	n := 1
	for _, size := range l.Shape[:l.Rank] {
		n *= size
	}
	return n
}

// Swap exchanges two axes.
func (l *Loop) Swap(i, j int) {
	l.Shape[i], l.Shape[j] = l.Shape[j], l.Shape[i]
	for o := range l.Operands {
		s := &l.Strides[o]
		s[i], s[j] = s[j], s[i]
	}
}

// Follow reorders the axes so that the loop walks forward through an operand's memory.
func (l *Loop) Follow(operand int) {
	s := &l.Strides[operand]
	for i := 1; i < l.Rank; i++ {
		for j := i; j > 0 && s[j-1] < s[j]; j-- {
			l.Swap(j-1, j)
		}
	}
}

// Simplify drops axes of size one and merges neighbours that every operand
// steps through evenly. It keeps the order of iteration, and at least one axis.
func (l *Loop) Simplify() {
	rank := 0
	for axis, size := range l.Shape[:l.Rank] {
		if size == 1 {
			continue
		}
		merges := rank > 0
		for o := 0; merges && o < l.Operands; o++ {
			merges = l.Strides[o][rank-1] == size*l.Strides[o][axis]
		}
		if merges {
			rank--
			size *= l.Shape[rank]
		}
		l.Shape[rank] = size
		for o := range l.Operands {
			l.Strides[o][rank] = l.Strides[o][axis]
		}
		rank++
	}
	if rank == 0 {
		rank, l.Shape[0] = 1, 1
		for o := range l.Operands {
			l.Strides[o][0] = 1
		}
	}
	l.Rank = rank
}

// Offsets sets each operand's distance, in elements, at iteration i.
func (l *Loop) Offsets(i int, offsets *[MaxLoopOperands]int) {
	clear(offsets[:])
	for axis := l.Rank - 1; axis >= 0 && i > 0; axis-- {
		at := i
		if size := l.Shape[axis]; i >= size {
			i, at = i/size, i%size
		} else {
			i = 0
		}
		for o := range l.Operands {
			offsets[o] += at * l.Strides[o][axis]
		}
	}
}
