package config

import "context"

// Beside starts a load that cannot be interrupted, such as a tokenizer's, and returns a
// function that waits for it. Once ctx is done, that leaves the load to finish unheeded.
func Beside[T any](ctx context.Context, load func() (T, error)) (wait func() (T, error)) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = load()
		done <- err
	}()
	return func() (none T, _ error) {
		select {
		case err := <-done:
			return value, err
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}
