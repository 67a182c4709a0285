package tokenizer

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/internal/expect"
)

const fuzzText = "<s>Héllo  [MASK] abab 中's 12\n\xff"

// checkUsable requires what must hold of any tokenizer and any text.
func checkUsable(t *testing.T, tok *Tokenizer, text string) {
	ids := tok.Encode(text, EncodeOptions{})
	for _, id := range slices.Concat(ids, tok.EncodePrompt(text), tok.EncodePrompt(tok.Quote(text)), tok.EndIDs()) {
		if id < 0 || int(id) >= tok.VocabSize() {
			t.Fatalf("id %d is outside the vocabulary of %d", id, tok.VocabSize())
		}
	}
	expect.Elements(t, tok.appendEncode(nil, text, EncodeOptions{}, 1), ids...)
	expect.Equal(t, "the truncated length", len(tok.Encode(text, EncodeOptions{MaxTokens: 5})), min(len(ids), 5))
	decoded, _ := tok.Decode(ids, DecodeOptions{KeepSpecial: true}) // a post-processor may name an id that has no token
	expect.Equal(t, "the decoded text is UTF-8", utf8.ValidString(decoded), true)
	if size := tok.VocabSize(); size < 1000 {
		if metadata, err := tok.GGUF(size); err == nil {
			_, _ = FromGGUF(metadata)
		}
	}
}

func FuzzAnyTokenizerThatLoadsCanBeUsed(f *testing.F) {
	const (
		settings = `{"bos_token":{"content":"<s>"},"eos_token":"a","chat_template":[{"name":"default","template":"t"}]}`
		added    = `"added_tokens":[{"content":"<s>","special":true},{"content":"[MASK]","normalized":true,"lstrip":true,"rstrip":true,"single_word":true}],`
		bpe      = `"model":{"type":"BPE","unk_token":"<s>","byte_fallback":true,"vocab":{"<s>":0,"a":1,"b":2,"ab":3,"▁":4,"Ġ":5,"<0x0A>":6,"abab":7},"merges":["a b",["ab","ab"]]}`
		unigram  = `"model":{"type":"Unigram","unk_id":0,"vocab":[["<s>",0],["a",-1.5],["b",-2],["▁ab",-1e0]]}`
		pieces   = `"model":{"type":"WordPiece","unk_token":"<s>","vocab":{"<s>":0,"ab":1,"##ab":2,"hello":3}}`
		replace  = `{"type":"Replace","pattern":{"String":"▁"},"content":" "}`
	)
	for _, sections := range []string{
		bpe + `,"pre_tokenizer":{"type":"Sequence","pretokenizers":[{"type":"Digits"},{"type":"ByteLevel"}]},"decoder":{"type":"ByteLevel"}`,
		bpe + `,"normalizer":{"type":"Sequence","normalizers":[{"type":"Prepend","prepend":"▁"},` + replace + `,{"type":"Strip","strip_left":true}]},` +
			`"decoder":{"type":"Sequence","decoders":[` + replace + `,{"type":"ByteFallback"},{"type":"Fuse"},{"type":"Strip","start":1}]}`,
		unigram + `,"normalizer":{"type":"Precompiled","precompiled_charsmap":"CAAAAAAEAAAAAACAYQA="},"pre_tokenizer":{"type":"Metaspace"},"decoder":{"type":"Metaspace"}`,
		pieces + `,"normalizer":{"type":"BertNormalizer"},"pre_tokenizer":{"type":"BertPreTokenizer"},"decoder":{"type":"WordPiece"},` +
			`"post_processor":{"type":"BertProcessing","cls":["<s>",0],"sep":["ab",1]}`,
		pieces + `,"normalizer":{"type":"NFKC"},"pre_tokenizer":{"type":"Whitespace"},"post_processor":{"type":"TemplateProcessing",` +
			`"single":[{"SpecialToken":{"id":"s"}},{"Sequence":{"id":"A"}}],"special_tokens":{"s":{"ids":[0]}}}`,
	} {
		file := []byte("{" + added + sections + "}")
		expect.Must(Parse(file))
		f.Add(file, []byte(settings), fuzzText)
	}
	f.Fuzz(func(t *testing.T, file, settings []byte, text string) {
		if tok, err := Load(fstest.MapFS{fileName: {Data: file}, settingsFile: {Data: settings}}); err != nil {
			expect.Printable(t, err.Error())
		} else {
			checkUsable(t, tok, text)
		}
	})
}

func FuzzAnyGGUFVocabularyThatLoadsCanBeUsed(f *testing.F) {
	name := filepath.Join(f.TempDir(), "v.gguf")
	for _, changes := range []map[string]any{
		{"add_space_prefix": true, "bos_token_id": uint32(1), "eot_token_id": int32(9)},
		{"model": "t5", "remove_extra_whitespaces": true, "precompiled_charsmap": []byte("\x08\x00\x00\x00\x00\x04\x00\x00\x00\x00\x00\x80a\x00")},
		{"model": "bert", "cls_token_id": uint32(1)},
		{"model": "gpt2", "pre": "llama-bpe", "merges": []string{"a b"}},
		{"model": "gpt2", "pre": "qwen2", "merges": []string{"a b", "▁ a"}},
		{"model": "gpt2", "pre": "tekken", "merges": []string{"a b"}, "add_eos_token": true, "eos_token_id": uint32(2)},
	} {
		expect.Must(FromGGUF(pieceMetadata(changes)))
		expect.NoError(f, gguf.Stream(name, pieceMetadata(changes), nil, nil))
		f.Add(expect.Must(os.ReadFile(name)), fuzzText)
	}
	f.Fuzz(func(t *testing.T, data []byte, text string) {
		file, err := gguf.OpenFS(fstest.MapFS{"v": {Data: data}}, "v", gguf.Options{})
		if err != nil {
			return
		}
		defer file.Close()
		if tok, err := FromGGUF(file.Metadata()); err != nil {
			expect.Printable(t, err.Error())
		} else {
			checkUsable(t, tok, text)
		}
	})
}
