package device_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// A Device is only a name. Available says whether it can be used, and if not, why.
func ExampleParse() {
	d, err := device.Parse("VK:1")
	fmt.Println(d, err)
	fmt.Println(d.Available())
	// Output:
	// vulkan:1 <nil>
	// device unavailable: vulkan:1: the vulkan backend is not linked: import _ "github.com/weft/weft/backend/vulkan"
}

// Devices and dtypes go by name in JSON, and with flag.TextVar.
func ExampleDevice_UnmarshalText() {
	var settings struct {
		Device, Unset    device.Device
		Precision, Cache dtype.DType
	}
	fmt.Println(json.Unmarshal([]byte(`{"device": "CUDA:1", "unset": "", "precision": "bf16", "cache": ""}`), &settings))
	text, err := json.Marshal(settings)
	fmt.Println(string(text), err)
	fmt.Println(json.Unmarshal([]byte(`{"precision": "half"}`), &settings))
	// Output:
	// <nil>
	// {"Device":"cuda:1","Unset":"","Precision":"bf16","Cache":""} <nil>
	// dtype: unknown type "half"
}

func ExampleBuffer() {
	b, err := device.NewBuffer[float32](device.CPU, 3, device.BufferOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer b.Free()

	values := make([]float32, 5)
	err = errors.Join(b.Write([]float32{1, 2, 3}), b.Resize(5), b.Read(values))
	fmt.Println(values, err)
	// Output: [1 2 3 0 0] <nil>
}

// Going over a budget fails the scope, and leaves the device working.
func ExampleDevice_SetBudget() {
	previous, err := device.CPU.SetBudget(64 << 20)
	if err != nil {
		log.Fatal(err)
	}
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	tensor.Zeros(s, dtype.U8, 100<<20)
	fmt.Println(errors.Is(s.Close(), device.ErrOutOfMemory))

	if _, err := device.CPU.SetBudget(previous); err != nil {
		log.Fatal(err)
	}
	// Output: true
}

// A service keeps its weights, and gives each request a scope and a context.
func Example_service() {
	loading := tensor.NewScope()
	weights := loading.Keep(tensor.From(loading, []float32{1, 2, 3}))
	defer tensor.Free(weights)
	if err := loading.Close(); err != nil {
		log.Panic(err)
	}

	score := func(ctx context.Context, input []float32) (float32, error) {
		s := tensor.NewScope(tensor.WithContext(ctx))
		defer s.Close()
		return tensor.Item[float32](s, tensor.MatMul(s, weights, tensor.From(s, input)))
	}

	fmt.Println(score(context.Background(), []float32{1, 0, 1}))
	late, cancel := context.WithTimeout(context.Background(), -time.Second)
	defer cancel()
	_, err := score(late, []float32{1, 0, 1})
	fmt.Println(errors.Is(err, context.DeadlineExceeded))
	// Output:
	// 4 <nil>
	// true
}

func ExampleProfile() {
	var profile device.Profile
	s := tensor.NewScope(tensor.WithProfile(&profile))
	x := tensor.From(s, []float32{1, 2, 3, 4}, 2, 2)
	tensor.Exp(s, tensor.MatMul(s, x, x))
	if err := s.Close(); err != nil {
		log.Fatal(err)
	}
	for _, event := range profile.Events() {
		fmt.Println(event.Name, "on", event.Device)
	}
	// Output:
	// MatMul on cpu
	// exp on cpu
}
