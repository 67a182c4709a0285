package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"time"

	"github.com/weft/weft/backend/cpu"
	"github.com/weft/weft/cmd/weft/internal/workload"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/stopwatch"
)

type benchCommand struct {
	modelFlags
	modelBench
	JSON      bool          `help:"Print one JSON object."`
	Rounds    int           `default:"5" help:"Time the limits and each workload in turn this many times, and report medians."`
	Period    time.Duration `default:"100ms" help:"How long to run a workload for in each round."`
	NoLimits  bool          `help:"Do not measure the limits, which takes 1 GiB of memory."`
	Workloads []string      `arg:"" optional:"" help:"What to time, such as matmul:512x512x512. An unknown name lists them all."`
}

// usualWorkloads need no download.
var usualWorkloads = []string{
	"matmul:1024x1024x1024", "matmul:1024x1024x1024:tb", "linear:16x384x1536", "linear:8x4096x4096",
	"linear:512x2048x2048:q8_0",
	"attention:12x1024x64:causal", "softmax:4096x4096", "layernorm:4096x4096", "add:4",
}

type benchReport struct {
	Device    string        `json:"device"`
	Product   string        `json:"product"`
	Platform  string        `json:"platform"`
	Threads   int           `json:"threads"`
	Limits    *benchLimits  `json:"limits,omitempty"`
	Workloads []benchResult `json:"workloads"`
}

type benchLimits struct {
	F32  float64 `json:"f32_flop_s"`
	BF16 float64 `json:"bf16_flop_s"`
	Int8 float64 `json:"int8_op_s"`
	Read float64 `json:"read_byte_s"`
}

type benchResult struct {
	Name       string  `json:"name"`
	Seconds    float64 `json:"seconds"`
	Operations int     `json:"operations"`
	Bytes      int     `json:"bytes"`
	// OfLimit is the least time that the limits allow, over Seconds.
	OfLimit float64 `json:"of_limit,omitempty"`
}

const maxRounds = 1 << 20

// cachedBytes is how much data is taken to stay in the caches, out of reach of the memory's limit.
const cachedBytes = 32 << 20

// Validate is called as the arguments are parsed.
func (b *benchCommand) Validate() (err error) {
	switch {
	case b.Rounds < 1 || b.Rounds > maxRounds || b.Period < 0:
		return fmt.Errorf("--rounds must be from 1 to %d, and --period must not be negative", maxRounds)
	case b.Model != "" && len(b.Workloads) > 0:
		return errors.New("give either --model or workloads")
	case min(b.Prompt, b.Gen, b.Context) < 0 || b.Chats < 1 || b.Chats > maxBenchChats:
		return fmt.Errorf("--prompt, --gen and --context must not be negative, and --chats must be from 1 to %d", maxBenchChats)
	}
	for _, name := range b.Workloads {
		err = cmp.Or(err, workload.CheckName(name))
	}
	return err
}

func (b *benchCommand) Run(c console) error {
	if b.Model != "" {
		return b.runModel(c)
	}
	d, err := b.open()
	if err != nil {
		return err
	}
	var meter *cpu.Meter
	if d == device.CPU && !b.NoLimits {
		if meter, err = cpu.NewMeter(); err == nil {
			defer meter.Close()
		} else if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	if len(b.Workloads) == 0 {
		b.Workloads = usualWorkloads
	}
	setting := workload.Setting{Device: d, Precision: b.Precision.DType, OpenModel: func(ctx context.Context, name string) (fs.FS, error) {
		return openModel(ctx, name, c.err)
	}}
	report := benchReport{Device: d.String(), Product: d.Product(), Platform: d.Platform(), Threads: runtime.GOMAXPROCS(0)}
	var all limitSamples
	for _, name := range b.Workloads {
		result, err := b.time(name, setting, meter, &all)
		if err != nil {
			return err
		}
		report.Workloads = append(report.Workloads, result)
	}
	if meter != nil {
		report.Limits = &benchLimits{stopwatch.Median(all.f32), stopwatch.Median(all.bf16), stopwatch.Median(all.int8), stopwatch.Median(all.read)}
	}
	if b.JSON {
		return json.NewEncoder(c.out).Encode(report)
	}
	return report.print(c)
}

type limitSamples struct{ f32, bf16, int8, read []float64 }

// time takes each round's share of the limit from limits measured in that
// round, because a machine's speed drifts.
func (b *benchCommand) time(name string, setting workload.Setting, meter *cpu.Meter, all *limitSamples) (benchResult, error) {
	w, err := workload.Open(name, setting)
	if err != nil {
		return benchResult{}, err
	}
	defer w.Close()
	times, shares := make([]float64, b.Rounds), make([]float64, b.Rounds)
	for round := range b.Rounds {
		least := 0.0
		if meter != nil {
			read, bytewise, paired, single := meter.Read(), meter.Int8(), meter.BF16(), meter.F32()
			all.f32, all.bf16 = append(all.f32, single), append(all.bf16, paired)
			all.int8, all.read = append(all.int8, bytewise), append(all.read, read)
			rate := cmp.Or(map[dtype.DType]float64{dtype.BF16: paired, dtype.I8: bytewise}[w.Arithmetic], single)
			if least = float64(w.Operations) / rate; w.Bytes > cachedBytes {
				least = max(least, float64(w.Bytes)/read)
			}
		}
		if times[round], err = w.Time(b.Period); err != nil {
			return benchResult{}, err
		}
		shares[round] = least / times[round]
	}
	return benchResult{name, stopwatch.Median(times), w.Operations, w.Bytes, stopwatch.Median(shares)}, nil
}

func (r *benchReport) print(c console) error {
	heading := fmt.Sprintf("%s: %s (%s), %d threads\n", r.Device, printable(r.Product), printable(r.Platform), r.Threads)
	if r.Limits != nil {
		heading += fmt.Sprintf("limits: %.0f GFLOP/s in f32, %.0f in bf16, %.0f GOP/s in int8, %.1f GB/s read from memory\n",
			r.Limits.F32/1e9, r.Limits.BF16/1e9, r.Limits.Int8/1e9, r.Limits.Read/1e9)
	}
	if _, err := fmt.Fprintln(c.out, heading); err != nil {
		return err
	}
	rows := [][]string{{"WORKLOAD", "TIME", "GFLOP/S", "GB/S", "OF LIMIT"}}
	for _, w := range r.Workloads {
		share := "-"
		if w.OfLimit >= 0.005 {
			share = fmt.Sprintf("%.0f%%", 100*w.OfLimit)
		}
		rate := func(count int) string { return fmt.Sprintf("%.1f", float64(count)/w.Seconds/1e9) }
		rows = append(rows, []string{w.Name, duration(w.Seconds), rate(w.Operations), rate(w.Bytes), share})
	}
	return printTable(c.out, rows)
}

// duration formats seconds with three digits, such as "4.31 ms".
func duration(seconds float64) string {
	units := []string{"s", "ms", "µs", "ns"}
	for seconds < 0.9995 && len(units) > 1 {
		seconds, units = seconds*1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", seconds, units[0])
}
