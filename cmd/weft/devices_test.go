package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
)

func TestDevicesReportsTunedKernelsThatAreNotUsed(t *testing.T) {
	wrong := errors.New("it disagrees")
	r := deviceReport{Tuned: tunedReports([]device.TunedKernel{{Name: "a", Err: wrong}, {Name: "b"}, {Name: "c", Err: wrong}, {Name: "d"}})}
	expect.Equal(t, "the rows", fmt.Sprintf("%q", r.tunedRows()), `[["" "tuned" "b, d"] ["" "not used" "a, c: it disagrees"]]`)
	expect.Equal(t, "the JSON", string(expect.Must(json.Marshal(r.Tuned[:2]))), `[{"name":"a","used":false,"reason":"it disagrees"},{"name":"b","used":true}]`)
}

func TestDevicesMarksTheDefaultAndGivesReasons(t *testing.T) {
	t.Setenv("WEFT_DEVICE", "cpu")
	var reports []map[string]any
	expect.NoError(t, json.Unmarshal([]byte(succeed(t, "", "devices", "--json")), &reports))
	table := strings.Split(succeed(t, "", "devices"), "\n")
	if len(reports) < len(device.Backends()) || reports[0]["name"] != "cpu" || !slices.Equal(strings.Fields(table[1])[:2], []string{"cpu", "default"}) {
		t.Fatalf("got %v and %q", reports, table)
	}
	for i, r := range reports {
		if r["default"] != (i == 0) || r["available"] != (r["reason"] == nil) {
			t.Errorf("got %v", r)
		}
	}
	t.Setenv("WEFT_DEVICE", "tpu")
	if stdout, stderr, status := weft("", "devices"); status != failed || !strings.Contains(stdout, "cpu") || !strings.Contains(stderr, "WEFT_DEVICE") {
		t.Errorf("status %d, output %q, error %q", status, stdout, stderr)
	}
}
