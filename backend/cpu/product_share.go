package cpu

import (
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A product is blocked for the L2 cache alone. A block of one operand stays
// there, packed or converted if need be, while all of the other passes over it.
const (
	// productTask is the fewest vector multiplications worth a task, and longTask the most that a cancellation should wait for.
	productTask = 8 << 10
	longTask    = 8 << 20
	// groupColumns is the widest block of sums that waits in the cache for its epilogue.
	groupColumns = 256
)

// blockVectors is the size of the block that stays in the cache.
func blockVectors(lanes int) int { return kernel.SecondCache / 4 / (4 * lanes) }

// shareColumns cuts b into blocks that fit the cache, and a into enough parts for every thread.
func (p *product[T]) shareColumns(words int) {
	set, full, count := p.kernels, p.panelWidth(), p.batch.Len()
	panels := ceilDiv(p.n, full)
	work := p.m*words*ceilDiv(p.n, set.Lanes) + 256 // of one matrix
	p.matrices = split{count, max(productTask/work, ceilDiv(count, 1<<16), 1)}
	blocks, wanted := ceilDiv(panels, max(blockVectors(set.Lanes)/(words*set.Vectors), 1)), 1
	if p.indirect {
		blocks = max(blocks, ceilDiv(p.n, groupColumns))
	}
	if work >= 2*productTask {
		threads := pool.Threads()
		wanted = min(ceilDiv(8*threads, count), work/productTask)
		// Threads that share a block of b each read or pack it, which only many rows repay. A shallow
		// product mostly writes, which is slow if threads have parts of the same rows.
		if shallow := 8*words <= p.m; p.m <= fewRows {
			blocks = max(blocks, wanted)
		} else if !shallow && (p.m < p.n || p.packed.first == nil && p.m < 4*p.n && !p.copiesLeft) {
			blocks = roundUp(blocks, ceilDiv(threads, count))
		}
	}
	p.columns, p.together = split{p.n, ceilDiv(panels, blocks) * full}, full
	rows := p.m
	if p.group = p.columns.each; p.m > fewRows {
		rows = roundUp(min(ceilDiv(p.m, ceilDiv(wanted, p.columns.tasks())), max(8*set.Rows, p.leastRows(words, p.group))), set.Rows)
	}
	p.cutRows(rows)
}

// leastRows returns how many rows repay the start of a task, which matters if they are short. A tile's own start counts as depth.
func (p *product[T]) leastRows(words, columns int) int {
	return 4 * productTask / ((words + 16) * ceilDiv(columns, p.kernels.Lanes))
}

// suitsSlices reports whether a few rows meet a large b that lies by rows. A deep
// block of that would be too narrow to read from memory at speed.
func (p *product[T]) suitsSlices() bool {
	b := &p.operands[productRight]
	return p.m <= 2*fewRows && p.packed.first == nil && p.format == kernel.Native && b.across == 1 && p.n >= 2*p.panelWidth() && p.k*b.down > 4*smallBlock
}

// shareSlices cuts b into wide blocks, each of which is taken in shallow slices. One strip reads
// them in place, and more have them packed. Only a b that must come from memory needs the
// widest blocks, and no more rows at once than prefetchers follow.
func (p *product[T]) shareSlices() {
	count, widest, large := p.batch.Len(), 1024, p.k*p.n > largeMatrix
	switch several := p.m > p.kernels.Rows; {
	case several && large:
		p.slice, widest = 128, groupColumns
	case several:
		p.slice, widest = 128, 4*p.panelWidth()
	case large:
		p.slice = 16
	default:
		p.slice = 32
	}
	blocks := roundUp(ceilDiv(p.n, widest), ceilDiv(pool.Threads(), count))
	p.matrices, p.columns = split{count, ceilDiv(count, 1<<16)}, split{p.n, roundUp(ceilDiv(p.n, blocks), p.panelWidth())}
	p.group, p.rows = p.columns.each, split{p.m, p.m}
}

func (p *product[T]) cutRows(rows int) {
	p.rows = split{p.m, max(rows, ceilDiv(p.m, pool.MaxTasks/p.matrices.tasks()/p.columns.tasks()))}
}

// shareRows cuts a into blocks that fit the cache, for a b that is packed already.
func (p *product[T]) shareRows(words int) {
	set, full, count, threads := p.kernels, p.panelWidth(), p.batch.Len(), pool.Threads()
	room := blockVectors(set.Lanes) * set.Lanes / words // in rows or columns
	p.matrices = split{count, ceilDiv(count, 1<<16)}
	p.group, p.together = groupColumns, min(max(room/2/full, 1)*full, groupColumns)
	blocks := ceilDiv(p.m, max(min(max(room, 8*set.Rows), 16*set.Rows), p.leastRows(words, p.n)))
	if p.m >= 4*set.Rows*threads {
		blocks = roundUp(blocks, threads)
	}
	rows := roundUp(ceilDiv(p.m, blocks), set.Rows)
	work := rows * words * ceilDiv(p.n, set.Lanes)
	parts := max(min(ceilDiv(16*threads, blocks*count), work/productTask), ceilDiv(work, longTask))
	p.columns = split{p.n, roundUp(ceilDiv(p.n, parts), full)}
	if p.columns.each > p.group {
		p.columns.each = roundUp(p.columns.each, p.group)
	}
	p.cutRows(rows)
}
