package tokenizer

import (
	"testing"
	"testing/fstest"

	"github.com/weft/weft/internal/expect"
)

func TestLoadReadsRolesAndTemplates(t *testing.T) {
	for _, tt := range []struct {
		files    map[string]string
		template string
		ends     []int32
	}{
		{nil, "", nil},
		{map[string]string{settingsFile: `{"eos_token":"</s>","bos_token":null,"chat_template":"a"}`}, "a", []int32{2}},
		{map[string]string{rolesFile: `{"eos_token":{"content":"<s>"}}`}, "", []int32{1}},
		{map[string]string{settingsFile: `{"chat_template":[{"name":"default","template":"b"},{"name":"tools","template":"c"}]}`}, "b", nil},
		{map[string]string{settingsFile: "\ufeff{\"chat_template\":\"a\"}\r\n", templateFile: "\ufeffd"}, "d", nil},
	} {
		fsys := fstest.MapFS{fileName: {Data: subwordFile("GPT-2")}}
		for name, text := range tt.files {
			fsys[name] = &fstest.MapFile{Data: []byte(text)}
		}
		tok := expect.Must(Load(fsys))
		expect.Equal(t, "the template", tok.ChatTemplate(), tt.template)
		expect.Elements(t, tok.EndIDs(), tt.ends...)
	}
	_, err := Load(fstest.MapFS{fileName: {Data: subwordFile("GPT-2")}, settingsFile: {Data: []byte(`{"eos_token":1}`)}})
	expect.Error(t, err, nil, settingsFile, "eos_token")
	_, err = Load(fstest.MapFS{fileName: {Data: subwordFile("GPT-2")}, templateFile: {Data: []byte("\xff\xfea\x00")}})
	expect.Error(t, err, nil, templateFile, "not UTF-8")
}
