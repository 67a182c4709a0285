package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/weft/weft/model/llm"
	"github.com/weft/weft/tokenizer"
)

type tokenizeCommand struct {
	languageModelFlags
	NoSpecial bool        `help:"Leave out the tokens that the model puts around a text."`
	Text      []typedText `arg:"" optional:"" sep:"none" help:"The text. With none, it is all of standard input."`
}

func (cmd *tokenizeCommand) Run(c console) error {
	repo, err := openModel(context.Background(), cmd.Model, c.err)
	if err != nil {
		return err
	}
	t, err := llm.LoadTokenizer(repo, llm.Options{File: cmd.File})
	if err != nil {
		return fmt.Errorf("loading %q: %w", cmd.Model, err)
	}
	text, err := readText(c, cmd.Text)
	if err != nil {
		return err
	}
	if strings.ContainsRune(text, '\r') {
		fmt.Fprintln(c.err, "weft: the input has CR or CRLF line endings, and each CR counts as text")
	}
	return json.NewEncoder(c.out).Encode(t.Encode(text, tokenizer.EncodeOptions{NoSpecial: cmd.NoSpecial}))
}
