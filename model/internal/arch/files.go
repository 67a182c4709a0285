package arch

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/textfile"
	"github.com/weft/weft/model/internal/weights"
)

// Files is a model's open files, in either format.
type Files struct {
	Settings   *Settings
	Checkpoint weights.Checkpoint
	// Metadata is nil unless the model is in GGUF.
	Metadata gguf.Metadata
}

// Open opens the model in the root of fsys, or in the GGUF file that ChooseGGUF
// gives for name. The caller must close the Checkpoint.
func Open(fsys fs.FS, name string, opts gguf.Options) (f Files, err error) {
	if name, err = ChooseGGUF(fsys, name); err != nil {
		return f, err
	}
	if name == "" {
		if f.Settings, err = FromConfig(fsys); err == nil {
			f.Checkpoint, err = safetensors.OpenModel(fsys, opts)
		}
		return f, err
	}
	file, err := gguf.OpenFS(fsys, name, opts)
	if err != nil {
		return f, err
	}
	if f.Settings, err = FromGGUF(file); err != nil {
		return f, errors.Join(fmt.Errorf("%q: %w", name, err), file.Close())
	}
	f.Checkpoint, f.Metadata = file, file.Metadata()
	return f, nil
}

var partSuffix = regexp.MustCompile(`-\d{5}-of-\d{5}\.gguf$`)

// ChooseGGUF returns the name of the model's GGUF file, or "" if it is in safetensors.
func ChooseGGUF(fsys fs.FS, name string) (string, error) {
	if fsys == nil {
		return "", errors.New("the file system is nil")
	}
	if repo, ok := fsys.(interface{ File() string }); ok && name == "" {
		name = repo.File() // hub.Open was given a file
	}
	switch extension := path.Ext(name); {
	case isSafetensorsModel(name), name == "tokenizer.json":
		return "", nil
	case extension == ".safetensors" || extension == ".json":
		return "", fmt.Errorf("%q is only part of a model: give its folder", name)
	case name != "":
		return name, nil
	}
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil {
		return "", fmt.Errorf("listing the model's folder: %w", textfile.WithoutPath(err))
	}
	var choices []string
	seen := map[string]bool{}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case isSafetensorsModel(name):
			return "", nil
		case strings.EqualFold(path.Ext(name), ".gguf") && !seen[partSuffix.ReplaceAllString(name, "")]:
			choices, seen[partSuffix.ReplaceAllString(name, "")] = append(choices, name), true
		}
	}
	if len(choices) > 1 {
		return "", fmt.Errorf("there are several GGUF files, so choose one with Options.File or --file: %q", choices)
	}
	return strings.Join(choices, ""), nil
}

func isSafetensorsModel(name string) bool {
	return name == "model.safetensors" || name == "model.safetensors.index.json"
}
