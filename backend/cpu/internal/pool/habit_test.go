package pool

import (
	"testing"

	"github.com/weft/weft/internal/expect"
)

func TestAThreadExpectsTheWeightsThatFollowedLastTime(t *testing.T) {
	withThreads(t, 1)
	var c Caller
	read := func(first uintptr) (next run) {
		expect.NoError(t, c.Run(jobFunc(func(task int, local *Local) {
			local.Streams(first+uintptr(task)<<10, 4<<10)
			next = local.habit.coming
		}), 4, nil))
		return next
	}
	for _, first := range []uintptr{1 << 20, 7 << 20, 3 << 20} {
		expect.Equal(t, "the guess after new weights", read(first), run{})
	}
	expect.Equal(t, "the guess after the first", read(1<<20), run{7 << 20, 4 << 10})
	expect.Equal(t, "the guess after the second", read(7<<20), run{3 << 20, 4 << 10})
}
