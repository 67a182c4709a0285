package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/hub"
	"github.com/weft/weft/model/llm"
)

// languageModelFlags chooses a language model, or the usual one.
type languageModelFlags struct {
	Model string `default:"HuggingFaceTB/SmolLM2-135M-Instruct" placeholder:"NAME|PATH" help:"A model on huggingface.co, its folder, or a GGUF file. The default is ${default}."`
	fileFlag
}

// generationFlags is what generate and chat share.
type generationFlags struct {
	languageModelFlags
	modelFlags
	System      typedText `placeholder:"TEXT" help:"The system message, in place of the template's own."`
	MaxTokens   int       `placeholder:"N" help:"The most tokens in an answer. The default is as many as the context holds."`
	Temperature float64   `placeholder:"T" help:"Above 0, choose each token at random. The default takes the likeliest."`
	TopK        int       `default:"40" placeholder:"N" help:"Choose among this many tokens, or all if it is 0. The default is ${default}."`
	TopP        float64   `placeholder:"P" help:"Choose among the fewest tokens that have this probability."`
	MinP        float64   `placeholder:"P" help:"Drop tokens whose probability is below this share of the greatest."`
	Seed        uint64    `placeholder:"N" help:"Make the choices repeatable, unless it is 0."`
}

type generateCommand struct {
	generationFlags
	Raw    bool        `help:"Continue the prompt as it is, as for a model with no chat template."`
	Prompt []typedText `arg:"" optional:"" sep:"none" help:"The user's message, or the text to continue. With none, it is all of standard input."`
}

// Validate is called as the arguments are parsed.
func (f *generationFlags) Validate() error { return f.options().Validate() }

func (cmd *generateCommand) Run(c console) error {
	prompt, err := readText(c, cmd.Prompt)
	if err != nil {
		return err
	}
	if len(cmd.Prompt) == 0 { // as "$(cat file)" would give it
		prompt = strings.TrimRight(strings.ReplaceAll(prompt, "\r\n", "\n"), "\n")
	}
	if prompt == "" {
		return errors.New("the prompt is empty: give it as an argument, or on standard input")
	}
	model, err := loadModel(c, cmd.modelFlags, cmd.Model, cmd.load)
	if err != nil {
		return err
	}
	defer model.Close()
	if t := model.Tokenizer(); cmd.Raw || t == nil || t.ChatTemplate() == "" {
		if cmd.System != "" {
			return errors.New("--system needs a chat template, and no --raw")
		}
		return printTokens(c, model.Generate(context.Background(), prompt, cmd.options()), isTerminal(c.out))
	}
	chat, err := cmd.newChat(model)
	if err != nil {
		return err
	}
	defer chat.Close()
	return printTokens(c, chat.Reply(context.Background(), prompt, cmd.options()), isTerminal(c.out))
}

func (f *generationFlags) options() llm.GenerateOptions {
	return llm.GenerateOptions{MaxTokens: f.MaxTokens, Temperature: f.Temperature, TopK: f.TopK, TopP: f.TopP, MinP: f.MinP, Seed: f.Seed}
}

func (f *generationFlags) newChat(model *llm.Model) (*llm.Chat, error) {
	if f.System == "" {
		return model.NewChat()
	}
	return model.NewChat(llm.Message{Role: "system", Content: string(f.System)})
}

func (f fileFlag) load(repo *hub.Repo, d device.Device, precision dtype.DType) (*llm.Model, error) {
	return llm.Load(repo, llm.Options{Device: d, File: f.File, Precision: precision})
}

// printTokens writes text as it comes. A terminal is spared control characters, which could command it.
func printTokens(c console, tokens iter.Seq2[llm.Token, error], endsLine bool) error {
	onScreen := isTerminal(c.out)
	for token, err := range tokens {
		if err != nil {
			return err
		}
		if onScreen {
			token.Text = strings.Map(harmless, token.Text)
		}
		if endsLine && token.Stop != llm.NotStopped {
			token.Text += "\n"
		}
		if _, err := io.WriteString(c.out, token.Text); err != nil {
			return err
		}
		if token.Stop == llm.ContextFull {
			fmt.Fprintln(c.err, "weft: stopped, since the model's context is full")
		}
	}
	return nil
}

func harmless(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return -1
	}
	return r
}
