// Package photo reads JPEG and PNG files and resizes them as Python's Pillow
// does, since that is how the pictures that models learnt from were made.
//
// Of weft, it imports only the filters and textfile.
package photo

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg" // registers the format
	_ "image/png"  // registers the format
	"io"
)

// The limits on an image.
const (
	MaxSide   = 1<<16 - 1
	MaxPixels = 120_000_000
)

// Check refuses the size of an image that is empty or over the limits.
func Check(size image.Point) error {
	switch {
	case size.X < 1 || size.Y < 1:
		return errors.New("the image has no pixels")
	case size.X > MaxSide || size.Y > MaxSide || int64(size.X)*int64(size.Y) > MaxPixels:
		return fmt.Errorf("the image is %d by %d, over the limit of %d million pixels or %d a side", size.X, size.Y, MaxPixels/1_000_000, MaxSide)
	}
	return nil
}

// Decode reads an image, and turns it upright if it has an EXIF orientation.
// One that is too large is refused from its header.
func Decode(r io.Reader) (image.Image, error) {
	file, err := readFile(r)
	if err != nil {
		return nil, err
	}
	img, format, err := image.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, unreadable(format, err)
	}
	if orientation := orientationOf(exifOf(format, file)); orientation > 1 {
		return turned{img, orientation}, nil
	}
	return img, nil
}

// A turned is an image as it is meant to be seen. Its orientation is EXIF's, from 2 to 8.
type turned struct {
	image.Image
	orientation int
}

func (t turned) Bounds() image.Rectangle {
	size := t.Image.Bounds().Size()
	if t.orientation > 4 {
		size.X, size.Y = size.Y, size.X
	}
	return image.Rectangle{Max: size}
}

func (t turned) At(x, y int) color.Color { return t.Image.At(t.stored(t.Image.Bounds(), x, y)) }

// stored returns where a pixel is in the file's image, which has the given bounds.
func (t turned) stored(bounds image.Rectangle, x, y int) (int, int) {
	const mirrored, inverted = 1<<2 | 1<<3 | 1<<7 | 1<<8, 1<<3 | 1<<4 | 1<<6 | 1<<7
	if t.orientation > 4 {
		x, y = y, x
	}
	if mirrored>>t.orientation&1 != 0 {
		x = bounds.Dx() - 1 - x
	}
	if inverted>>t.orientation&1 != 0 {
		y = bounds.Dy() - 1 - y
	}
	return bounds.Min.X + x, bounds.Min.Y + y
}

// colours returns a function for an image's red, green and blue. As in Pillow,
// transparency is dropped, which shows whatever colour it hid.
func colours(img image.Image) func(x, y int) (r, g, b uint8) {
	switch img := img.(type) {
	case turned:
		at, bounds := colours(img.Image), img.Image.Bounds()
		return func(x, y int) (r, g, b uint8) { return at(img.stored(bounds, x, y)) }
	case *image.YCbCr:
		return func(x, y int) (r, g, b uint8) {
			c := img.YCbCrAt(x, y)
			return color.YCbCrToRGB(c.Y, c.Cb, c.Cr)
		}
	case *image.NRGBA:
		return func(x, y int) (r, g, b uint8) {
			c := img.NRGBAAt(x, y)
			return c.R, c.G, c.B
		}
	case *image.RGBA:
		if img.Opaque() {
			return colours((*image.NRGBA)(img))
		}
	}
	return func(x, y int) (r, g, b uint8) {
		pixel := img.At(x, y)
		if c, deep := pixel.(color.NRGBA64); deep {
			return uint8(c.R >> 8), uint8(c.G >> 8), uint8(c.B >> 8)
		}
		c, _ := color.NRGBAModel.Convert(pixel).(color.NRGBA)
		return c.R, c.G, c.B
	}
}
