// Package chat turns a conversation into the ids of a prompt, with the Jinja
// template that the model came with, as transformers' apply_chat_template does.
//
// A template can read nothing but the conversation, and its size and work are
// bounded, as docs/limits.md says. A tag, filter or test that is not
// implemented is an error that names it and matches [errors.ErrUnsupported].
//
// The package imports only tokenizer from weft. It stands apart so that programs
// which never chat do not hold the template interpreter.
package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/weft/weft/internal/textfile"
	"github.com/weft/weft/tokenizer"
	"github.com/weft/weft/tokenizer/internal/jinja"
)

var (
	// ErrNoTemplate says that a model has no chat template, as one that is not tuned to chat does not.
	ErrNoTemplate = errors.New("chat: the model has no chat template")
	// ErrLimit says that a template is too large, or asks for too much work.
	ErrLimit = jinja.ErrLimit
)

// A Message is one turn of a conversation.
type Message struct {
	// Role is "system", "user" or "assistant", or another that the template knows.
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Options adjusts a prompt. The zero value is the usual case.
type Options struct {
	// NoReply leaves out the opening of the assistant's next turn.
	NoReply bool
	// Variables holds more values for the template, such as Qwen3's "enable_thinking",
	// or "tools". They pass through encoding/json, and are trusted as the template is.
	Variables map[string]any
	// Now is the time for a template that gives the date. The zero Time is the present.
	Now time.Time
}

// A Template is a model's way to write conversations. It is safe for concurrent use.
type Template struct {
	tokenizer *tokenizer.Tokenizer
	jinja     *jinja.Template
}

// New returns the template that came with a tokenizer.
func New(t *tokenizer.Tokenizer) (*Template, error) {
	if t == nil || t.ChatTemplate() == "" {
		return nil, ErrNoTemplate
	}
	return Parse(t, t.ChatTemplate())
}

// Parse returns a template of the caller's own, for a tokenizer.
func Parse(t *tokenizer.Tokenizer, source string) (*Template, error) {
	if t == nil {
		return nil, errors.New("chat: the tokenizer is nil")
	}
	parsed, err := jinja.Parse(strings.TrimPrefix(source, textfile.ByteOrderMark))
	if err != nil {
		return nil, fmt.Errorf("chat: the template: %w", err)
	}
	return &Template{t, parsed}, nil
}

// Encode returns the ids of the prompt for a conversation. A special token that
// is spelled in a message stays text. If the model's texts start with a token,
// the prompt starts with it once, whether or not the template writes it.
func (t *Template) Encode(messages []Message, opts Options) ([]int32, error) {
	quoted := make([]Message, len(messages))
	for i, m := range messages {
		quoted[i] = Message{t.tokenizer.Quote(m.Role), t.tokenizer.Quote(m.Content)}
	}
	prompt, err := t.Render(quoted, opts)
	if err != nil {
		return nil, err
	}
	return t.tokenizer.EncodePrompt(prompt), nil
}

// Render returns the prompt as text, to be read by people. In it, a message can
// no longer be told from the template's own special tokens, so use Encode for a model.
func (t *Template) Render(messages []Message, opts Options) (string, error) {
	variables := map[string]any{"messages": append([]Message{}, messages...), "add_generation_prompt": !opts.NoReply, "tools": nil, "documents": nil}
	for _, role := range []tokenizer.Role{tokenizer.Begin, tokenizer.End, tokenizer.Unknown, tokenizer.Padding} {
		if id, ok := t.tokenizer.Special(role); ok {
			variables[string(role)], _ = t.tokenizer.Token(id)
		}
	}
	maps.Copy(variables, opts.Variables)
	data, err := json.Marshal(variables)
	if err != nil {
		return "", fmt.Errorf("chat: %w", err)
	}
	if opts.Now.IsZero() {
		opts.Now = time.Now()
	}
	prompt, err := t.jinja.Render(data, map[string]func(string) (string, error){
		"raise_exception": func(reason string) (string, error) {
			return "", fmt.Errorf("it refuses the conversation: %.300q", reason)
		},
		"strftime_now": func(format string) (string, error) { return strftime(opts.Now, format) },
	})
	if err != nil {
		return "", fmt.Errorf("chat: the template: %w", err)
	}
	return prompt, nil
}

// layouts holds Go's layout for each of C's directives.
var layouts = map[string]string{
	"Y": "2006", "y": "06", "m": "01", "B": "January", "b": "Jan", "d": "02", "A": "Monday", "a": "Mon",
	"H": "15", "I": "03", "M": "04", "S": "05", "p": "PM", "Z": "MST", "z": "-0700", "%": "%",
}

func strftime(now time.Time, format string) (string, error) {
	const maxFormatBytes = 256
	if len(format) > maxFormatBytes {
		return "", fmt.Errorf("the format of a time is %w of %d bytes", ErrLimit, maxFormatBytes)
	}
	var text strings.Builder
	for {
		before, after, _ := strings.Cut(format, "%")
		if text.WriteString(before); after == "" {
			return text.String(), nil
		}
		layout, ok := layouts[after[:1]]
		if !ok {
			return "", fmt.Errorf("the time format %q: %w", "%"+after[:1], errors.ErrUnsupported)
		}
		text.WriteString(now.Format(layout))
		format = after[1:]
	}
}
