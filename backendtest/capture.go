package backendtest

import (
	"cmp"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

var captureScenarios = []scenario{
	{"capture/replays of random programs equal eager execution", func(r *rig) { replayRandomPrograms(r, 0, 8) }},
	{"capture/replays of random programs equal eager execution, large", func(r *rig) { replayRandomPrograms(r, 8, 120) }},
	{"capture/a replay makes no heap allocation", func(r *rig) {
		s := r.scope()
		x := tensor.Ones(s, dtype.F32, 8, 8)
		plan := tensor.Capture(s, func(c scope) {
			y := nn.Dropout(c, nn.GELU(c, nn.Linear(c, x, x, tensor.Tensor{})), 0.5)
			tensor.Sub(c.Into(x), nn.Softmax(c, y, -1), tensor.Mean(c, y))
		})
		live := r.device.Usage().Live
		r.allocationFree(s, "Replay", func() { r.must(plan.Replay(s)) })
		r.require(r.device.Usage().Live <= live, "replays took %d more bytes", r.device.Usage().Live-live)
	}},
	{"capture/a bad index is an error in the scope that replays", func(r *rig) {
		s, at := r.scope(), []int32{0}
		x, y := tensor.From(s, []float32{1, 2}), tensor.Zeros(s, dtype.F32, 1)
		plan := tensor.Capture(s, func(c scope) { tensor.Neg(c.Into(y), tensor.IndexSelect(c, x, 0, tensor.Feed(c, at, nil))) })
		other := r.scope()
		at[0] = 2
		r.refused("replaying", cmp.Or(plan.Replay(other), other.Sync()), tensor.ErrIndex)
		at[0] = 1
		r.must(plan.Replay(s))
		holds[float32](r, s, y, -2)
	}},
	{"capture/a long plan can be replayed by turns, and freed while it is queued", func(r *rig) {
		const steps = 300
		scopes := []scope{r.scope(), r.scope()}
		x := tensor.Zeros(scopes[0], dtype.F32, 2)
		plan := tensor.Capture(scopes[0], func(c scope) {
			for range steps {
				tensor.AddScalar(c.Into(x), x, 1)
			}
		})
		for _, turn := range []int{0, 0, 1, 1, 0} {
			r.must(plan.Replay(scopes[turn]))
		}
		plan.Free()
		holds[float32](r, scopes[1], x, 6*steps, 6*steps)
	}},
	{"capture/a profile times each instruction of a replay", func(r *rig) {
		s, profile := r.scope(), new(device.Profile)
		x := tensor.Ones(s, dtype.F32, 2, 2)
		plan := tensor.Capture(s, func(c scope) { tensor.Neg(c.Into(x), tensor.CumSum(c, x, 1)) })
		timed := r.scope(tensor.WithProfile(profile))
		r.optional(plan.Replay(timed))
		holds[float32](r, timed, x, 1, 3, 1, 3)
		events := profile.Events()
		r.require(len(events) == 2 && events[0].Name == "Scan" && events[1].Name == "neg", "the profile has %v", events)
	}},
	{"capture/a plan whose buffer was freed or resized gives an error", func(r *rig) {
		for _, resize := range []bool{false, true} {
			s, b := r.scope(), filled[float32](r, r.device, device.Local, 1, 2)
			x := tensor.FromBuffer(s, b)
			plan := tensor.Capture(s, func(c scope) { tensor.Add(c.Into(x), x, x) })
			r.must(plan.Replay(s))
			r.must(s.Sync())
			contains[float32](r, b, 4, 8)
			if resize {
				r.must(b.Resize(3))
			} else {
				b.Free()
			}
			r.refused("replaying", plan.Replay(s), tensor.ErrFreed)
		}
	}},
}
