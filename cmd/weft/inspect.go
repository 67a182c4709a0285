package main

import (
	"bufio"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/format/safetensors"
)

type inspectCommand struct {
	File string `arg:"" help:"A GGUF file, a safetensors file, or the index of a sharded checkpoint."`
}

// A tensorFile is a file in either format, whose metadata has values of type V.
type tensorFile[M ~map[string]V, V any] interface {
	Names() []string
	Info(name string) (gguf.Info, bool)
	Metadata() M
	Close() error
}

func (cmd *inspectCommand) Run(c console) error {
	// A file in a cache is named by its hash, so the name decides only which error to give.
	if file, err := gguf.Open(cmd.File, gguf.Options{NoMap: true}); err == nil {
		return inspect(c, file)
	} else if strings.EqualFold(filepath.Ext(cmd.File), ".gguf") {
		return err
	}
	file, err := safetensors.Open(cmd.File, safetensors.Options{NoMap: true})
	if err != nil {
		return err
	}
	return inspect(c, file)
}

func inspect[M ~map[string]V, V any](c console, file tensorFile[M, V]) error {
	defer file.Close()

	// Names come last, so that a long one does not widen every row.
	rows := [][]string{{"DTYPE", "SHAPE", "SIZE", "NAME"}}
	values, bytes := 0, 0
	for _, name := range file.Names() {
		info, _ := file.Info(name)
		rows = append(rows, []string{info.DType.String(), fmt.Sprint(info.Shape), byteSize(info.Bytes), name})
		values += info.Bytes / info.DType.Size() * info.DType.BlockLen()
		bytes += info.Bytes
	}
	out := bufio.NewWriter(c.out)
	if err := printTable(out, rows); err != nil {
		return err
	}
	fmt.Fprintf(out, "\ntensors: %d\nvalues: %d\nsize: %s\n", len(rows)-1, values, byteSize(bytes))
	metadata := file.Metadata()
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		fmt.Fprintf(out, "metadata %s: %s\n", printable(key), printable(summary(metadata[key])))
	}
	return out.Flush()
}

// summary formats a value, and only the start of a long array such as a vocabulary.
func summary(value any) string {
	const shown = 8
	array := reflect.ValueOf(value)
	if array.Kind() != reflect.Slice {
		return fmt.Sprint(value)
	}
	var items []string
	for i := range min(array.Len(), shown) {
		if text, ok := array.Index(i).Interface().(string); ok {
			items = append(items, strconv.Quote(text))
		} else {
			items = append(items, summary(array.Index(i).Interface()))
		}
	}
	if array.Len() > shown {
		items = append(items, fmt.Sprintf("... (%d in all)", array.Len()))
	}
	return fmt.Sprint(items)
}
