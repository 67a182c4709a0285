// Package config reads the JSON files that describe a published model, and its tokenizer.
//
// It imports tokenizer, nn and formula.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/weft/weft/internal/rawjson"
	"github.com/weft/weft/internal/textfile"
)

// maxBytes is the limit on a file of settings.
const maxBytes = 16 << 20

// Read decodes a JSON file into each of the values. A setting that the file
// leaves out, or gives as null, keeps the default that the value has for it.
func Read(fsys fs.FS, name string, values ...any) error {
	text, err := textfile.Read(fsys.Open, name, maxBytes)
	for i := 0; err == nil && i < len(values); i++ {
		err = rawjson.Decode(text, values[i])
	}
	return inFile(name, err)
}

// ReadOptional is Read for a file that may be absent.
func ReadOptional(fsys fs.FS, name string, values ...any) error {
	if err := Read(fsys, name, values...); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Unsupported returns the error for a setting whose value is not implemented,
// which matches errors.ErrUnsupported. It names the file and the values that are, if they are given.
func Unsupported(file, setting string, value any, implemented ...string) error {
	var others string
	if implemented != nil {
		others = " (only " + strings.Join(implemented, ", ") + ")"
	}
	return inFile(file, fmt.Errorf("%s %.100q is not implemented%s: %w", setting, fmt.Sprint(value), others, errors.ErrUnsupported))
}

func inFile(name string, err error) error {
	if err != nil && name != "" {
		return fmt.Errorf("%.200q: %w", name, err)
	}
	return err
}
