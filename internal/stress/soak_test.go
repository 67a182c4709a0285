package stress

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft/backend"
	_ "github.com/weft/weft/backend/all"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
)

const goroutines = 64

// A request is a job with one seed, on one device, and what it gave when nothing else ran.
type request struct {
	service *service
	job     int
	seed    uint64
	want    string
}

func (r *request) run(ctx context.Context) (string, error) {
	return jobs[r.job].run(r.service, ctx, rand.New(rand.NewPCG(r.seed, 0)))
}

type soak struct {
	t        *testing.T
	mock     *mockdevice.Backend
	services []*service
	requests []request

	mu       sync.Mutex
	outcomes map[string]int
}

// TestSoak serves requests on the default device and on a mock GPU, for as long
// as WEFT_TEST_SOAK says, such as 15m. Requests are cancelled, models are
// replaced under them, and allocations fail.
func TestSoak(t *testing.T) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("WEFT_TEST_SOAK"), "1.5s"))
	expect.NoError(t, err)
	rounds, seeds := 3, 2
	if length >= time.Minute {
		rounds, seeds = 12, 40
	}
	k := &soak{t: t, outcomes: map[string]int{}}
	k.mock = mockdevice.Install(t, "mock", mockdevice.Options{Classes: []backend.Class{backend.Software}})
	usual, err := device.Default()
	expect.NoError(t, err)
	k.prepare(seeds, usual, k.mock.Device(0))

	start := k.measure()
	var history []footprint
	for round := 0; !t.Failed() && (round < rounds || k.missing() != ""); round++ {
		if round == 20*rounds {
			t.Fatalf("no request ever ended as %q", k.missing())
		}
		// Failures empty the caches, so they stop halfway and let those fill.
		k.serve(2*round, length/time.Duration(2*rounds), k.failAllocations)
		k.serve(2*round+1, length/time.Duration(2*rounds), func(*rand.Rand) {})
		now := k.measure()
		t.Logf("round %d: %+v", round, now)
		expect.Equal(t, "bytes live with fresh models", now.weights, start.weights)
		history = append(history, now)
	}
	t.Log(k.outcomes)
	for _, v := range k.services {
		expect.NoError(t, v.close())
		expect.Equal(t, "bytes live with the models closed", v.device.Usage().Live, 0)
	}
	if !t.Failed() {
		for _, growth := range grown(history) {
			t.Error(growth)
		}
	}
}

// prepare loads the models, and runs each request alone.
func (k *soak) prepare(seeds int, devices ...device.Device) {
	for _, d := range devices {
		v := &service{device: d}
		k.services = append(k.services, v)
		for model := range models {
			expect.NoError(k.t, v.reload(k.t.Context(), model))
		}
		for i := range seeds * len(jobs) {
			r := request{service: v, job: i % len(jobs), seed: uint64(i)}
			var err error
			r.want, err = r.run(k.t.Context())
			expect.NoError(k.t, err)
			k.requests = append(k.requests, r)
		}
	}
}

// serve runs requests for a time, while one goroutine reloads models and another calls disturb.
func (k *soak) serve(seed int, length time.Duration, disturb func(*rand.Rand)) {
	end := time.Now().Add(length)
	var group sync.WaitGroup
	repeat := func(id int, step func(*rand.Rand), pause time.Duration) {
		group.Go(func() {
			for random := rand.New(rand.NewPCG(uint64(seed), uint64(id))); time.Now().Before(end) && !k.t.Failed(); time.Sleep(pause) {
				step(random)
			}
		})
	}
	repeat(goroutines, disturb, 20*time.Millisecond)
	repeat(goroutines+1, k.reload, 50*time.Millisecond)
	for id := range goroutines {
		repeat(id, k.request, 0)
	}
	group.Wait()
}

// impatient returns a context that, one time in four, ends at a random moment.
func impatient(random *rand.Rand) (context.Context, context.CancelFunc) {
	if random.IntN(4) != 0 {
		return context.WithCancel(context.Background())
	}
	return context.WithTimeout(context.Background(), 20*time.Microsecond<<random.IntN(14))
}

func (k *soak) request(random *rand.Rand) {
	r := &k.requests[random.IntN(len(k.requests))]
	ctx, cancel := impatient(random)
	defer cancel()
	got, err := r.run(ctx)
	if k.count(ctx, jobs[r.job].name, err); err == nil && got != r.want {
		k.t.Errorf("%s with seed %d on %v gave\n%.300s\nand alone it gave\n%.300s", jobs[r.job].name, r.seed, r.service.device, got, r.want)
	}
}

func (k *soak) reload(random *rand.Rand) {
	ctx, cancel := impatient(random)
	defer cancel()
	k.count(ctx, "reload", k.services[random.IntN(len(k.services))].reload(ctx, random.IntN(models)))
}

// failAllocations makes a budget refuse for a moment, or the mock's driver.
func (k *soak) failAllocations(random *rand.Rand) {
	d := k.services[random.IntN(len(k.services))].device
	if d == k.mock.Device(0) && random.IntN(2) == 0 {
		k.mock.Fail(mockdevice.Alloc, random.IntN(30), backend.ErrOutOfMemory)
		defer k.mock.Heal()
	} else {
		budget, _ := d.SetBudget(d.Usage().Live/2 + random.IntN(d.Usage().Live+1)) // Trim reports an absent device
		defer d.SetBudget(budget)                                                  //nolint:errcheck // the same
	}
	expect.Equal(k.t, "Trim", d.Trim(0), nil)
	time.Sleep(5 * time.Millisecond)
}

// count fails the test if an error is not one that the soak has caused.
func (k *soak) count(ctx context.Context, outcome string, err error) {
	switch {
	case err == nil:
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		outcome = "cancelled"
	case errors.Is(err, device.ErrOutOfMemory):
		outcome = "out of memory"
	case closed(err) && outcome != "reload":
		outcome = "model closed"
	default:
		k.t.Errorf("%s: %v", outcome, err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.outcomes[outcome]++
}

// missing returns an outcome that there has not been, if any.
func (k *soak) missing() string {
	needed := []string{"cancelled", "out of memory", "reload"}
	for _, j := range jobs {
		needed = append(needed, j.name)
	}
	needed = slices.DeleteFunc(needed, func(outcome string) bool { return k.outcomes[outcome] > 0 })
	return cmp.Or(needed...)
}
