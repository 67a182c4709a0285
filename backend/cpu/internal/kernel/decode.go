package kernel

import (
	"unsafe"

	"github.com/weft/weft/dtype"
)

// Decoder decodes any coded dtype to the bits that its own Decode gives, which is the portable form.
type Decoder struct {
	halves [256]float32
	stored [256]uint16
}

// Decode fills dst, which holds whole blocks, from src.
func (d *Decoder) Decode(dt dtype.DType, dst []float32, src []byte) {
	layout := &blockLayouts[dt]
	if layout.Blocks == nil || layout.decode == nil {
		dt.Decode(dst, src)
		return
	}
	length, size := dt.BlockLen(), dt.Size()
	for len(dst) > 0 {
		blocks := min(len(dst)/length, len(d.halves)/2)
		stored := src[:blocks*size]
		for half := range layout.Halves {
			first := unsafe.Pointer(&stored[layout.HalvesAt+2*half])
			for i := range blocks {
				d.stored[uint8(i*layout.Halves+half)] = *(*uint16)(unsafe.Add(first, i*size))
			}
		}
		Movers.Convert[dtype.F32][dtype.F16](unsafe.Pointer(&d.halves), 0, unsafe.Pointer(&d.stored), 0, 1, (blocks*layout.Halves+MaxLanes-1)&-MaxLanes)
		layout.decode(blocks, &dst[0], unsafe.Pointer(&stored[layout.WordsAt]), &d.halves[0])
		dst, src = dst[blocks*length:], src[blocks*size:]
	}
}
