package resnet_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/model/resnet"
)

func TestDecodeNamesWhatIsWrong(t *testing.T) {
	png := expect.Must(os.ReadFile("testdata/images/colour.png"))
	huge := slices.Clone(png[:33]) // the header alone
	binary.BigEndian.PutUint64(huge[16:], 20_000<<32|20_000)
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	for want, file := range map[string][]byte{
		"not a JPEG or PNG": []byte("GIF89a"), "png image cannot be read": png[:len(png)/2], "20000 by 20000, over the limit": huge,
	} {
		_, err := resnet.Decode(bytes.NewReader(file))
		expect.Error(t, err, nil, want)
	}
}

func TestDamagedEXIFLeavesAnImageReadable(t *testing.T) {
	file := expect.Must(os.ReadFile("testdata/images/turned.jpg"))
	start := bytes.Index(file, []byte("Exif\x00\x00"))
	for at := start; at < start+int(binary.BigEndian.Uint16(file[start-2:]))-2; at++ {
		damaged := slices.Clone(file)
		damaged[at] ^= 0xff
		if _, err := resnet.Decode(bytes.NewReader(damaged)); err != nil {
			t.Errorf("byte %d: %v", at, err)
		}
	}
}
