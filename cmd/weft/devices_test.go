package main

import (
	"encoding/json"
	"errors"
	"fmt"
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
