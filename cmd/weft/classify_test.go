package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
)

const (
	resNets = "../../model/resnet/testdata/"
	drawing = resNets + "images/colour.png"
)

func TestClassifyPrintsTheLikeliestLabelsOfTransformers(t *testing.T) {
	probabilities := referenceValues(resNets+"expected.safetensors", "probabilities basic")
	want := slices.Index(probabilities, slices.Max(probabilities))

	var got struct {
		Image  string
		Labels []struct {
			Class int
			Label string
		}
	}
	expect.NoError(t, json.Unmarshal([]byte(succeed(t, "", "classify", "--model", resNets+"basic", "--json", "--top=2", drawing)), &got))
	if got.Image != drawing || len(got.Labels) != 2 || got.Labels[0].Class != want {
		t.Fatalf("got %+v, want class %d first", got, want)
	}
	lines := strings.Split(strings.TrimSpace(succeed(t, "", "classify", "--model", resNets+"basic", drawing)), "\n")
	if len(lines) != 6 || lines[0] != drawing || !strings.HasSuffix(lines[1], "%  "+got.Labels[0].Label) {
		t.Errorf("got %q", lines)
	}
}

func TestClassifyGoesOnPastAnImageThatItCannotRead(t *testing.T) {
	stdout, stderr, status := weft("", "classify", "--model", resNets+"basic", "missing.png", resNets+"basic/config.json", drawing)
	if status != failed || !strings.HasPrefix(stdout, drawing) || !strings.Contains(stderr, "missing.png") || !strings.Contains(stderr, "not a JPEG or PNG") {
		t.Errorf("status %d, output %q, errors %q", status, stdout, stderr)
	}
	if _, stderr, status := weft("", "classify", "--top=0", drawing); status != misused {
		t.Errorf("--top=0: status %d, errors %q", status, stderr)
	}
}
