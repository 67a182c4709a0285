// Package dtype names the element types of tensors and says how each is stored.
//
// A plain type holds one value in a whole number of bytes, and every op
// computes on it. A coded type (8-bit floats and block formats) is storage for
// weights: a run of bytes decodes to a run of float32 values.
//
// The package imports nothing else of weft.
package dtype

import (
	"fmt"
	"strings"
)

// DType is an element type. The zero DType is Invalid.
type DType uint8

// The plain types.
const (
	Invalid DType = iota
	F32
	F64
	F16
	BF16
	I8
	U8
	I16
	U16
	I32
	U32
	I64
	U64
	Bool
	firstCoded
)

type kind uint8

const (
	floating kind = iota + 1
	integer
	boolean
	coded
)

// A row describes one type: length values are stored in size bytes.
type row struct {
	name   string
	kind   kind
	length int
	size   int
	// decode expands one block of a coded type.
	decode func(dst []float32, block []byte)
}

// table has a row for every DType value, so that look-ups need no bounds check.
var table = func() (t [256]row) {
	for d := range t {
		t[d].length = 1
	}
	copy(t[F32:], []row{
		{"f32", floating, 1, 4, nil},
		{"f64", floating, 1, 8, nil},
		{"f16", floating, 1, 2, nil},
		{"bf16", floating, 1, 2, nil},
		{"i8", integer, 1, 1, nil},
		{"u8", integer, 1, 1, nil},
		{"i16", integer, 1, 2, nil},
		{"u16", integer, 1, 2, nil},
		{"i32", integer, 1, 4, nil},
		{"u32", integer, 1, 4, nil},
		{"i64", integer, 1, 8, nil},
		{"u64", integer, 1, 8, nil},
		{"bool", boolean, 1, 1, nil},
	})
	for d, r := range codedRows {
		t[d] = r
	}
	return t
}()

// All returns every valid type, the plain ones first.
func All() []DType {
	var all []DType
	for d := range table {
		if DType(d).Valid() {
			all = append(all, DType(d))
		}
	}
	return all
}

// Parse returns the type that String names so, in any letter case.
func Parse(name string) (DType, error) {
	for _, d := range All() {
		if strings.EqualFold(name, d.String()) {
			return d, nil
		}
	}
	return Invalid, fmt.Errorf("dtype: unknown type %q", name)
}

// String returns the type's name, such as "f32" or "q8_0".
func (d DType) String() string {
	if !d.Valid() {
		return "invalid"
	}
	return table[d].name
}

// MarshalText returns the type's name, or nothing for Invalid.
func (d DType) MarshalText() ([]byte, error) { return []byte(table[d].name), nil }

// UnmarshalText is Parse for flags and configuration files. No text means Invalid.
func (d *DType) UnmarshalText(text []byte) (err error) {
	if *d = Invalid; len(text) > 0 {
		*d, err = Parse(string(text))
	}
	return err
}

// Valid reports whether d is one of this package's types.
func (d DType) Valid() bool { return table[d].kind != 0 }

// IsFloat reports whether d is F32, F64, F16 or BF16.
func (d DType) IsFloat() bool { return table[d].kind == floating }

// IsInteger reports whether d is a signed or unsigned integer type.
func (d DType) IsInteger() bool { return table[d].kind == integer }

// IsCoded reports whether d must be decoded before arithmetic.
func (d DType) IsCoded() bool { return table[d].kind == coded }

// BlockLen returns how many values are stored together: 1, except for block formats.
func (d DType) BlockLen() int { return table[d].length }

// Size returns the bytes in one block, which for a plain type is one value.
func (d DType) Size() int { return table[d].size }

// Bytes returns the storage for n values, where n is a multiple of BlockLen.
func (d DType) Bytes(n int) int {
	r := &table[d]
	if r.length > 1 {
		n /= r.length
	}
	return n * r.size
}

// Wide returns the type that arithmetic on d is carried out in: F64 for F64,
// I64 for integers and Bool, and F32 for the rest.
func (d DType) Wide() DType {
	switch {
	case d == F64:
		return F64
	case table[d].kind == integer || d == Bool:
		return I64
	}
	return F32
}

// Decode expands the blocks in src, of a coded type, into dst. It decodes as
// many whole blocks as both slices have room for, and returns the number of values.
func (d DType) Decode(dst []float32, src []byte) int {
	r := &table[d]
	if r.decode == nil {
		return 0
	}
	blocks := min(len(dst)/r.length, len(src)/r.size)
	for b := range blocks {
		r.decode(dst[b*r.length:][:r.length], src[b*r.size:][:r.size])
	}
	return blocks * r.length
}
