package kernel

import "testing"

// eachSet runs a test with each instruction set that the processor has.
func eachSet(t *testing.T, test func(t *testing.T)) {
	for _, set := range instructionSets() {
		t.Run(set.name, func(t *testing.T) {
			if !set.supported {
				t.Skip("the processor lacks it")
			}
			f32, f64, i64, movers, coded, narrow, philox := F32, F64, I64, Movers, Coded, Narrow, philoxVectors
			defer func() {
				F32, F64, I64, Movers, Coded, Narrow, philoxVectors = f32, f64, i64, movers, coded, narrow, philox
			}()
			chains, updates, logic, deal := Chains, Updates, logicVectors, Deal
			defer func() { Chains, Updates, logicVectors, Deal = chains, updates, logic, deal }()
			set.install()
			completePartialMaps()
			test(t)
		})
	}
}
