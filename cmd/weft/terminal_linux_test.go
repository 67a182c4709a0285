package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/model/llm"
)

func TestGeneratedTextLosesItsControlCodesOnlyOnATerminal(t *testing.T) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skipf("there are no pseudo-terminals: %v", err)
	}
	defer screen.Close()
	expect.NoError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	terminal := expect.Must(os.OpenFile(fmt.Sprint("/dev/pts/", expect.Must(unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN))), os.O_WRONLY|unix.O_NOCTTY, 0))
	defer terminal.Close()

	const text = "é\t\x1b[2J\u009b\a\r."
	tokens := func(yield func(llm.Token, error) bool) { yield(llm.Token{Text: text}, nil) }
	var piped strings.Builder
	expect.NoError(t, printTokens(console{out: &piped}, tokens, false))
	expect.NoError(t, printTokens(console{out: terminal}, tokens, false))
	expect.Equal(t, "in a pipe", piped.String(), text)
	expect.Equal(t, "on a terminal", expect.Must(bufio.NewReader(screen).ReadString('.')), "é\t[2J.")
}
