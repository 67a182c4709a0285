package kernel

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/cpu"
)

func cpuid(leaf uint32) (a, b, c, d uint32)

func instructionSets() []isa {
	const f16c = 1 << 29
	_, _, features, _ := cpuid(1)
	x := &cpu.X86
	avx2 := x.HasAVX2 && x.HasFMA && x.HasBMI2 && features&f16c != 0
	return []isa{
		{"avx512", avx2 && x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL, installWidest},
		{"avx2", avx2, installAVX2},
	}
}

// installWidest leaves out what needs VNNI or BF16 on a processor that lacks it. Block formats then keep AVX2's kernels.
func installWidest() {
	installAVX2()
	coded, peak := Coded, PeakInt8
	installAVX512()
	if !cpu.X86.HasAVX512VNNI {
		Coded, PeakInt8, F32.Tiles[Quads] = coded, peak, Tiles[float32]{}
	}
	if !cpu.X86.HasAVX512BF16 {
		F32.Tiles[Pairs], PeakBF16 = Tiles[float32]{}, nil
	}
}

// Product returns the processor's name, if it has one.
func Product() string {
	const firstLeaf, lastLeaf = 0x80000002, 0x80000004
	var name []byte
	if highest, _, _, _ := cpuid(0x80000000); highest >= lastLeaf {
		for leaf := uint32(firstLeaf); leaf <= lastLeaf; leaf++ {
			a, b, c, d := cpuid(leaf)
			name, _ = binary.Append(name, binary.LittleEndian, [4]uint32{a, b, c, d})
		}
	}
	return strings.Trim(string(name), " \x00")
}

// secondCache returns the bytes in a core's L2 cache, or 0 if the processor does not say.
func secondCache() int {
	const leaf = 0x80000006
	if highest, _, _, _ := cpuid(0x80000000); highest < leaf {
		return 0
	}
	_, _, c, _ := cpuid(leaf)
	return int(c>>16) << 10
}

// slowSubnormals is true of Intel's processors, and of AMD's before Zen.
func slowSubnormals() bool {
	const authentic, zen = 'A' | 'u'<<8 | 't'<<16 | 'h'<<24, 0x17
	_, vendor, _, _ := cpuid(0)
	version, _, _, _ := cpuid(1)
	return vendor != authentic || version>>8&0xf+version>>20&0xff < zen
}
