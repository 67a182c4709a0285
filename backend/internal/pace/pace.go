// Package pace decides when a backend that records commands should submit them,
// and follows the batches until they finish.
//
// Submitting costs as much as recording dozens of commands, but the device sits
// idle until it happens. So the first batch after a wait is short, each one
// after it is twice as long, and any batch goes as soon as it holds real work.
//
// The package imports gpu.
package pace

const (
	shortest  = 8
	doublings = 4
	// heavy is enough to keep a large GPU busy for longer than a submission takes.
	heavy         = 1 << 13
	bytesPerBlock = 4 << 10
)

// Work is a rough measure of a command, in blocks of threads.
type Work int

// Launch measures a kernel by its grid.
func Launch(grid [3]int) Work {
	work := 1
	for _, size := range grid {
		work = min(work*min(size, heavy), heavy)
	}
	return Work(work)
}

// Transfer measures a copy or a fill.
func Transfer(bytes int) Work { return Work(bytes / bytesPerBlock) }

// A pacer measures the batch that is being recorded.
type pacer struct {
	commands, doubled int
	work              Work
}

// Add counts a command.
func (p *pacer) Add(work Work) {
	p.commands++
	p.work += work
}

// Due reports whether the batch should be submitted.
func (p *pacer) Due() bool { return p.commands >= shortest<<p.doubled || p.work >= heavy }
