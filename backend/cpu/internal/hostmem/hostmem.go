// Package hostmem gets memory from the operating system, where failure is an
// error instead of the end of the process, and says how much there is.
//
// The package imports nothing else of weft.
package hostmem

// HugePage is the most memory that one page fault supplies.
const HugePage = 2 << 20
