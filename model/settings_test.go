package model_test

import (
	"path"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
)

func TestFilesGiveTheSameResultHoweverTheyWereSaved(t *testing.T) {
	for _, file := range textFiles() {
		clean := file.text()
		want, err := file.with(t, clean)
		expect.NoError(t, err)
		saved := "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")
		if path.Ext(file.name) == ".json" {
			saved = strings.ReplaceAll(strings.TrimSpace(saved), "\r\n", "\r\n\r\n")
		}
		if got, err := file.with(t, saved); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s/%s: got %v and error %v, want %v", file.folder, file.name, got, err, want)
		}
		for text, cause := range map[string]string{"\xff\xfe{\x00}\x00": "not UTF-8", "version https://git-lfs.github.com/spec/v1\n": "git lfs pull"} {
			_, err := file.with(t, text)
			expect.Error(t, err, nil, file.name, cause)
		}
	}
}

// scalar matches a value in JSON that is laid out a member or an element to a line.
var scalar = regexp.MustCompile(`(?m)(?:: |^ +)("[^"]*"|[\w.+-]+),?$`)

// Random bytes seldom make valid JSON, so each value in turn takes each of a few extremes.
func TestAnyValueOfASettingIsRefusedOrRuns(t *testing.T) {
	refused, ran := 0, 0
	for _, file := range textFiles() {
		if file.name == "tokenizer.json" {
			continue
		}
		text := file.text()
		for _, at := range scalar.FindAllStringSubmatchIndex(text, -1) {
			values := []string{"null", `"\u001b"`}
			if strings.ContainsAny(text[at[2]:][:1], "-0123456789n") {
				values = []string{"0", "-1", "1", "1073741824", "9223372036854775807", "1e308", "1e-320"}
			}
			for _, value := range values {
				if _, err := file.with(t, text[:at[2]]+value+text[at[3]:]); err != nil {
					expect.Printable(t, err.Error())
					refused++
				} else {
					ran++
				}
			}
		}
	}
	expect.Equal(t, "hundreds were refused, and hundreds ran", min(refused, ran) > 200, true)
}

func FuzzAnySettingsAreRefusedOrRun(f *testing.F) {
	files := textFiles()
	for i, file := range files {
		if file.name != "tokenizer.json" { // which has a target of its own
			f.Add(uint8(i), file.text())
		}
	}
	f.Fuzz(func(t *testing.T, i uint8, text string) {
		if _, err := files[int(i)%len(files)].with(t, text); err != nil {
			expect.Printable(t, err.Error())
		}
	})
}
