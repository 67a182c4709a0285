package hub

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCacheFolderFollowsPythonsPrecedence(t *testing.T) {
	clearEnvironment(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for _, step := range []struct{ variable, value, want string }{
		{"HF_HOME", "", ".cache/huggingface/hub"},
		{"XDG_CACHE_HOME", home + "/xdg", "xdg/huggingface/hub"},
		{"HF_HOME", "~/hf", "hf/hub"},
		{"HUGGINGFACE_HUB_CACHE", "$HOME/older", "older"},
		{"HF_HUB_CACHE", home + "/cache", "cache"},
	} {
		t.Setenv(step.variable, step.value)
		if env, err := readEnvironment(); err != nil || env.cacheDir != filepath.Join(home, step.want) {
			t.Errorf("%s=%s: got %q, %v", step.variable, step.value, env.cacheDir, err)
		}
	}
}

func TestTokenVariableWinsOverSavedToken(t *testing.T) {
	clearEnvironment(t)
	home := t.TempDir()
	writeFile(t, home+"/token", "\ufeffsaved\r\n")
	writeFile(t, home+"/other", "moved\n")
	for _, step := range []struct{ variable, value, want string }{
		{"HF_HOME", home, "saved"},
		{"HF_TOKEN_PATH", home + "/other", "moved"},
		{"HF_TOKEN", "given\r", "given"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", ""},
	} {
		t.Setenv(step.variable, step.value)
		if env, err := readEnvironment(); err != nil || env.token != step.want {
			t.Errorf("%s: got %q, %v", step.variable, env.token, err)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for variable, value := range map[string]string{"HF_ENDPOINT": "no-scheme", "HF_HUB_ETAG_TIMEOUT": "soon", "HF_HUB_DOWNLOAD_TIMEOUT": "NaN"} {
		clearEnvironment(t)
		t.Setenv("HF_HOME", t.TempDir())
		t.Setenv(variable, value)
		_, err := readEnvironment()
		wantError(t, err, variable)
	}
}

func clearEnvironment(t *testing.T) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for _, prefix := range []string{"HF_", "HUGGING", "TRANSFORMERS_", "XDG_"} {
			if strings.HasPrefix(name, prefix) {
				t.Setenv(name, "")
			}
		}
	}
}
