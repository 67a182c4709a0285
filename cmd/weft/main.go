// Weft runs models and examines devices and files from the command line:
//
//	weft generate "Why is the sky blue?"
//	weft chat
//	weft embed "a sentence" "another"
//	weft classify photo.jpg
//	weft tokenize <text.txt
//	weft quantize --type q4_k_m HuggingFaceTB/SmolLM2-135M-Instruct smol.gguf
//	weft devices
//	weft inspect model.safetensors
//	weft selftest --device cuda
//	weft bench
//	weft version
//
// Results go to standard output, and progress and errors to standard error.
// "weft --help" lists every command and flag.
//
// The program is flags and printing, over weft's public packages.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"

	"github.com/alecthomas/kong"

	_ "github.com/weft/weft/backend/all"
)

// commands has a field for each command, whose type has a file of its own.
type commands struct {
	Generate generateCommand `cmd:"" help:"Answer a prompt with a language model."`
	Chat     chatCommand     `cmd:"" help:"Talk with a language model, a line at a time."`
	Embed    embedCommand    `cmd:"" help:"Turn texts into vectors, one JSON array a line."`
	Classify classifyCommand `cmd:"" help:"Print the likeliest labels of JPEG and PNG images."`
	Tokenize tokenizeCommand `cmd:"" help:"Turn a text into one JSON array of token ids."`
	Quantize quantizeCommand `cmd:"" help:"Write a language model as a GGUF file of quantised weights."`
	Devices  devicesCommand  `cmd:"" help:"List the devices, and say why any backend is unavailable."`
	Inspect  inspectCommand  `cmd:"" help:"List the tensors and metadata of a safetensors or GGUF file."`
	Selftest selftestCommand `cmd:"" help:"Check a device's results against a reference."`
	Bench    benchCommand    `cmd:"" help:"Measure this machine's limits, and how near weft gets."`
	Version  versionCommand  `cmd:"" help:"Print the versions of weft and Go."`
}

// A console is the standard streams.
type console struct {
	in       io.Reader
	out, err io.Writer
}

// The exit statuses.
const (
	succeeded = iota
	failed
	misused
)

// errReported fails a command whose own output has said why.
var errReported = errors.New("reported")

// Only quantize catches signals. Ctrl-C otherwise ends the program at once, and a download resumes on the next run.
func main() { os.Exit(run(os.Args[1:], console{os.Stdin, os.Stdout, os.Stderr})) }

func run(args []string, c console) int {
	parser := kong.Must(new(commands), kong.Name("weft"), kong.Writers(c.out, c.err), verbatimStrings,
		kong.Description("Run models on the CPU or any GPU."))
	command, err := parser.Parse(withoutSynonyms(args))
	if err != nil {
		fmt.Fprintf(c.err, "weft: %s (see weft --help)\n", printableLines(err.Error()))
		return misused
	}
	if err = command.Run(c); err == nil || isClosedPipe(err) {
		return succeeded
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintf(c.err, "weft: %s\n", printableLines(err.Error()))
	}
	return failed
}

// isClosedPipe reports whether the reader of the output has gone, as head does.
func isClosedPipe(err error) bool {
	const windowsNoData = syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) || runtime.GOOS == "windows" && errors.Is(err, windowsNoData)
}
