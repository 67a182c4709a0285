package llm

import (
	"iter"
	"testing"

	"github.com/weft/weft/internal/expect"
)

// An outcome is all the tokens for one prompt.
type outcome struct {
	ids  []int32
	text string
	stop Stop
}

func collect(tokens iter.Seq2[Token, error]) (map[int]outcome, error) {
	outcomes := map[int]outcome{}
	for token, err := range tokens {
		if err != nil {
			return outcomes, err
		}
		o := outcomes[token.Index]
		outcomes[token.Index] = outcome{append(o.ids, token.ID), o.text + token.Text, token.Stop}
	}
	return outcomes, nil
}

func only(t *testing.T, tokens iter.Seq2[Token, error]) outcome {
	t.Helper()
	outcomes, err := collect(tokens)
	expect.NoError(t, err)
	return outcomes[0]
}

func failure(tokens iter.Seq2[Token, error]) error {
	_, err := collect(tokens)
	return err
}

func exactly(count int) GenerateOptions { return GenerateOptions{MaxTokens: count, IgnoreEnd: true} }
