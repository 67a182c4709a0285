package shader

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/weft/weft/internal/expect"
)

var threads = []uint32{32, 2, 1}

func fixture(t testing.TB, name string) []byte {
	code, err := os.ReadFile("../../testdata/" + name + ".spv")
	expect.NoError(t, err)
	return code
}

func TestInspectSaysWhatAKernelNeeds(t *testing.T) {
	for name, want := range map[string]Module{
		"axpy":   {Capabilities: []Capability{PhysicalStorageBufferAddresses}, Block: [3]int{32, 2, 1}, PushConstants: 28},
		"bound":  {Block: [3]int{32, 1, 1}, Descriptors: true},
		"greedy": {Block: [3]int{32, 1, 1}, Shared: 32 * 4096},
		"varied": {
			Capabilities: []Capability{Float64, Int64, GroupNonUniform, GroupNonUniformArithmetic, PhysicalStorageBufferAddresses},
			Block:        [3]int{64, 1, 1}, PushConstants: 24, Shared: 65 * 4,
		},
	} {
		got, err := Inspect(fixture(t, name), threads)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got.Words = nil; !reflect.DeepEqual(*got, want) {
			t.Errorf("%s: got %+v, want %+v", name, *got, want)
		}
	}
}

// find returns the place of the nth instruction of a kind.
func find(t *testing.T, words []uint32, name string, n int) int {
	for at := headerWords; at < len(words); at += int(words[at] >> 16) {
		if core[words[at]&0xffff].name == name {
			if n--; n < 0 {
				return at
			}
		}
	}
	t.Fatalf("there are too few of Op%s", name)
	return 0
}

func encode(words []uint32) []byte {
	code, _ := binary.Append(nil, binary.LittleEndian, words) // words have a fixed size
	return code
}

func TestDamageIsNamed(t *testing.T) {
	original, err := Words(fixture(t, "varied"))
	expect.NoError(t, err)
	at := func(name string, n int) int { return find(t, original, name, n) }
	word := func(name string, n, i int) uint32 { return original[at(name, n)+i] }
	for _, c := range []struct {
		name  string
		at    int
		value uint32
		want  string
	}{
		{"another format", 0, 0x464c457f, `starts with "\x7fELF`},
		{"a later version", 1, 0x00010600, "SPIR-V 1.6"},
		{"a vast bound", 3, 1 << 31, "header"},
		{"a low bound", 3, 4, "out of bounds"},
		{"an empty instruction", at("Load", 0), 61, "a length of 0"},
		{"an unknown opcode", at("Load", 0), 4<<16 | 9999, "opcode 9999"},
		{"a vertex shader", at("EntryPoint", 0) + 1, 0, "must be a compute shader"},
		{"another entry point", at("EntryPoint", 0) + 3, 0x6c69616d, `"mail"`},
		{"a result defined twice", at("Load", 1) + 2, word("Load", 0, 2), "already defined"},
		{"an undefined operand", at("IAdd", 0) + 3, original[3], "undefined"},
		{"a type as a value", at("IAdd", 0) + 3, word("TypeFloat", 0, 1), "wrong kind"},
		{"an integer sum of floats", at("IAdd", 0) + 1, word("TypeFloat", 0, 1), "cannot have a result"},
		{"a store of another type", at("Store", 0) + 2, word("Store", 0, 1), "do not agree"},
		{"an odd width", at("TypeFloat", 0) + 2, 33, "not a type"},
		{"a loop flag with no operand", at("LoopMerge", 0) + 3, 8, "flags"},
		{"a jump to the start", at("Branch", 0) + 1, word("Label", 0, 1), "goes back"},
		{"a jump to another function", at("Branch", 0) + 1, word("Function", 1, 2), "wrong kind"},
		{"a call of the wrong function", at("FunctionCall", 0) + 3, word("Function", 0, 2), "do not agree"},
	} {
		words := slices.Clone(original)
		words[c.at] = c.value
		_, err := Inspect(encode(words), threads)
		t.Run(c.name, func(t *testing.T) { expect.Error(t, err, nil, c.want) })
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	code := fixture(t, "varied")
	for size := range code {
		if _, err := Inspect(code[:size], threads); err == nil {
			t.Fatalf("the first %d of %d bytes were accepted", size, len(code))
		}
	}
}

func FuzzInspectNeverPanics(f *testing.F) {
	for _, name := range []string{"axpy", "varied", "greedy"} {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		if m, err := Inspect(code, threads); (m == nil) == (err == nil) {
			t.Errorf("got %v and %v", m, err)
		}
	})
}

func TestOpcodesAgreeWithTheHeader(t *testing.T) {
	header, err := os.ReadFile(filepath.Join(os.Getenv("VULKAN_SDK"), "include", "glslang", "SPIRV", "spirv.hpp11"))
	if err != nil {
		expect.Available(t, "vulkan", fmt.Errorf("%w: run .ci/vulkan, which sets VULKAN_SDK", err))
	}
	opcodes := map[string]string{}
	for _, match := range regexp.MustCompile(`\n +Op(\w+) = (\d+),`).FindAllStringSubmatch(string(header), -1) {
		opcodes[match[1]] = match[2]
	}
	for opcode, form := range core {
		if want := opcodes[form.name]; want != strconv.Itoa(int(opcode)) {
			t.Errorf("Op%s is %d, and %s in the header", form.name, opcode, want)
		}
	}
}
