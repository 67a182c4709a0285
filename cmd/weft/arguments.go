package main

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/weft/weft/internal/textfile"
)

// withoutSynonyms respells the other usual ways to ask for help or the version.
func withoutSynonyms(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return slices.Concat(args[1:], []string{"--help"})
	case args[0] == "--version":
		return []string{"version"}
	}
	return args
}

// verbatimStrings keeps the bytes of each argument. Left alone, kong would put
// U+FFFD for any that are not UTF-8, as a file's name need not be.
var verbatimStrings = kong.TypeMapper(reflect.TypeFor[string](), kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
	value, err := popString(ctx)
	target.SetString(value)
	return err
}))

func popString(ctx *kong.DecodeContext) (string, error) {
	token, err := ctx.Scan.PopValue("string")
	return fmt.Sprint(token.Value), err
}

// A typedText is an argument for a model to read. It may well be "$(cat file)", so
// it loses any byte-order mark, and the CR that Windows ends a line with.
type typedText string

// Decode is called as the arguments are parsed.
func (t *typedText) Decode(ctx *kong.DecodeContext) error {
	value, err := popString(ctx)
	if err != nil {
		return err
	}
	text, err := textfile.Decode([]byte(value), maxTextBytes)
	*t = typedText(strings.TrimSuffix(strings.ReplaceAll(string(text), "\r\n", "\n"), "\r"))
	return err
}

const maxTextBytes = 64 << 20

// readText joins words, or if there are none, returns all of standard input.
func readText(c console, words []typedText) (string, error) {
	if len(words) > 0 {
		return strings.Join(asStrings(words), " "), nil
	}
	if isTerminal(c.in) {
		fmt.Fprintln(c.err, "weft: reading the text from standard input")
	}
	text, err := textfile.ReadAll(c.in, maxTextBytes)
	if err != nil {
		return "", fmt.Errorf("the input: %w", err)
	}
	return string(text), nil
}

func asStrings(texts []typedText) (all []string) {
	for _, text := range texts {
		all = append(all, string(text))
	}
	return all
}
