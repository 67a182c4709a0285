package device_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
)

func TestProfilesUseTheDevicesClock(t *testing.T) {
	var profile device.Profile
	for _, d := range []device.Device{install(t, "mock").Device(0), device.CPU} {
		b := buffer(t, d, 0)
		s := streamWith(t, d, device.StreamOptions{Profile: &profile})
		for range 2 {
			expect.NoError(t, errors.Join(public(s).Launch(ramp, device.Grid{}, b, int32(1)), s.Zero(region(t, b))))
		}
		expect.NoError(t, s.Close())
		expect.NoError(t, public(stream(t, d)).Launch(ramp, device.Grid{}, b, int32(1))) // the pooled stream has stopped timing
	}
	expect.NoError(t, device.SyncAll())
	expect.Equal(t, "events", len(profile.Events()), 4)
	if table := strings.Join(strings.Fields(profile.String()), " "); !strings.Contains(table, "kernel ramp mock:0 2 2ms 1ms") ||
		!strings.Contains(table, "kernel ramp cpu 2") {
		t.Errorf("the table is\n%v", &profile)
	}

	var text bytes.Buffer
	var trace struct {
		TraceEvents []struct {
			Ph, Name string
			Tid      int
			TS, Dur  float64
			Args     struct{ Name string }
		}
	}
	expect.NoError(t, errors.Join(profile.WriteTrace(&text), json.Unmarshal(text.Bytes(), &trace)))
	tracks, spans := map[int]string{}, map[string][]string{}
	for _, e := range trace.TraceEvents {
		if e.Ph == "M" {
			tracks[e.Tid] = e.Args.Name
		} else {
			spans[tracks[e.Tid]] = append(spans[tracks[e.Tid]], fmt.Sprintf("%s %s %v+%v", e.Ph, e.Name, e.TS, e.Dur))
		}
	}
	expect.Elements(t, spans["mock:0"], "X kernel ramp 0+1000", "X kernel ramp 1000+1000")
	expect.Equal(t, "spans on the CPU", len(spans["cpu"]), 2)
}

func TestProfilingNeedsAClock(t *testing.T) {
	d := mockdevice.Install(t, "mock", mockdevice.Options{Bare: true}).Device(0)
	_, err := d.NewStream(device.StreamOptions{Profile: new(device.Profile)})
	expect.Error(t, err, errors.ErrUnsupported, "mock:0")
	holds(t, buffer(t, d, 1), 1)
}
