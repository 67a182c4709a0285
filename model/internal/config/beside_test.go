package config

import (
	"context"
	"io"
	"testing"

	"github.com/weft/weft/internal/expect"
)

func TestALoadIsWaitedForUntilItsContextIsDone(t *testing.T) {
	value, err := Beside(t.Context(), func() (int, error) { return 7, io.EOF })()
	expect.Equal(t, "the value", value, 7)
	expect.Error(t, err, io.EOF)

	ctx, cancel := context.WithCancel(t.Context())
	_, err = Beside(ctx, func() (int, error) {
		cancel()
		<-t.Context().Done()
		return 7, nil
	})()
	expect.Error(t, err, context.Canceled)
}
