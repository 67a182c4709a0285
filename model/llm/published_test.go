package llm

import (
	"testing"

	"github.com/weft/weft/hub"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
)

func TestPublishedModelsMatchTransformers(t *testing.T) {
	sample.NeedModels(t)
	for name, want := range sample.Read[map[string]reference]("testdata/published.json") {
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
