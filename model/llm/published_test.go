package llm

import (
	"os"
	"testing"

	"github.com/weft/weft/hub"
	"github.com/weft/weft/internal/expect"
)

func TestPublishedModelsMatchTransformers(t *testing.T) {
	if os.Getenv("WEFT_TEST_MODELS") != "1" {
		t.Skip("set WEFT_TEST_MODELS=1 to download models")
	}
	for name, want := range parse[map[string]reference](expect.Must(os.ReadFile("testdata/published.json"))) {
		t.Run(name, func(t *testing.T) {
			m := mustLoad(t, expect.Must(hub.Open(t.Context(), name, hub.Options{})), inF32)
			t.Run("logits", func(t *testing.T) { want.check(t, m, tolerance, want.Length-1) })
			t.Run("raw", func(t *testing.T) { want.Raw.check(t, m.Generate(t.Context(), want.Input, exactly(64))) })
			if want.Chat.IDs != nil {
				t.Run("chat", func(t *testing.T) { want.Chat.check(t, newChat(t, m).Reply(t.Context(), want.Input, exactly(64))) })
			}
		})
	}
}
