package llm

import (
	"testing"

	"github.com/weft/weft/internal/expect"
)

// BenchmarkDecodeOverhead times a model so small that a token costs only its ops and views.
func BenchmarkDecodeOverhead(b *testing.B) {
	const tokens = 16
	m := mustLoad(b, tinyGGUF("llama"), Options{})
	prompt := Prompt{[]int32{1}, m.NewSequence()}
	defer prompt.Sequence.Close()
	for b.Loop() {
		for _, err := range m.GenerateTokens(b.Context(), exactly(tokens), prompt) {
			expect.NoError(b, err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*tokens), "ns/token")
}
