package expect

import (
	"os"
	"strings"
	"testing"
)

// Required reports whether WEFT_TEST_REQUIRE names a backend.
func Required(backend string) bool { return strings.Contains(os.Getenv("WEFT_TEST_REQUIRE"), backend) }

// Available skips the test if err says that something a backend needs is
// missing. If the backend is required, it fails the test instead.
func Available(t testing.TB, backend string, err error) {
	t.Helper()
	if err != nil && !Required(backend) {
		t.Skip(err)
	}
	NoError(t, err)
}

// Amount returns n, or a tenth of it under -short, which the race detector and emulators are given.
func Amount(n int) int {
	if testing.Short() {
		return n / 10
	}
	return n
}
