package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/weft/weft/internal/expect"
)

func TestEveryCommandInTheManualParses(t *testing.T) {
	var (
		line     = regexp.MustCompile(`(?m)^weft ([^<>#|\n]*)`)
		argument = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
		count    int
	)
	for _, page := range append(expect.Must(filepath.Glob("../../docs/*.md")), "../../README.md") {
		for _, block := range regexp.MustCompile("(?s)```sh\n.*?```").FindAllString(string(expect.Must(os.ReadFile(page))), -1) {
			for _, command := range line.FindAllStringSubmatch(block, -1) {
				args := argument.FindAllString(command[1], -1)
				for i := range args {
					args[i] = strings.Trim(args[i], `"'`)
				}
				if _, err := kong.Must(new(commands)).Parse(args); err != nil {
					t.Errorf("%s: %s: %v", page, command[0], err)
				}
				count++
			}
		}
	}
	if count == 0 {
		t.Error("the manual shows no command")
	}
}
