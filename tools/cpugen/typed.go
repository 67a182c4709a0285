package main

import (
	"strings"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

// The sets of elements that a description may serve.
var (
	singles = []Element{Float32}
	floats  = []Element{Float32, Float64}
	numbers = []Element{Float32, Float64, Int64}
)

// typed returns a kernel that is written for float32, for each of some elements.
// Its slot is given within a Set.
func typed(k kernel, elements []Element) (kernels []kernel) {
	for _, e := range elements {
		set := []string{Float32: "F32", Float64: "F64", Int64: "I64"}[e]
		retype := strings.NewReplacer("float32", []string{Float32: "float32", Float64: "float64", Int64: "int64"}[e]).Replace
		kernels = append(kernels, kernel{
			name: k.name + set, slot: set + "." + k.slot, signature: retype(k.signature), result: retype(k.result), threes: k.threes,
			describe: func(m Machine, unroll int) {
				if m.Use(e); e != Float32 {
					unroll = min(unroll, 2) // which keeps the rarer kernels small
				}
				k.describe(m, unroll)
			},
		})
	}
	return kernels
}
