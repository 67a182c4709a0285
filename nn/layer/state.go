package layer

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/weft/weft/device"
	"github.com/weft/weft/tensor"
)

// State returns all of a model's tensors by name, as PyTorch's state_dict does,
// for safetensors.Save and safetensors.Load. They are not copies.
func State(model any) map[string]tensor.Tensor {
	state := map[string]tensor.Tensor{}
	walk(model, func(name string, t tensor.Tensor, _ bool) { state[name] = t })
	return state
}

// Parameters returns those of a model's tensors that are trained: the floating
// ones that are not frozen, in the order of their fields. One that several
// layers share is listed once.
func Parameters(model any) []tensor.Tensor {
	var params []tensor.Tensor
	listed := map[tensor.Tensor]bool{}
	walk(model, func(_ string, t tensor.Tensor, frozen bool) {
		if !frozen && !listed[t] && (t.DType().IsFloat() || t.Err() != nil) {
			params, listed[t] = append(params, t), true
		}
	})
	return params
}

func walk(model any, visit func(name string, t tensor.Tensor, frozen bool)) {
	w := walker{visit, map[ancestor]bool{}}
	w.value(reflect.ValueOf(model), "", false)
}

type walker struct {
	visit func(name string, t tensor.Tensor, frozen bool)
	// ancestors holds the pointers, slices and maps that lead to the present value, so that a cycle ends.
	ancestors map[ancestor]bool
}

type ancestor struct {
	address uintptr
	of      reflect.Type
}

func (w *walker) value(v reflect.Value, name string, frozen bool) {
	if v.Kind() == reflect.Pointer || v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		here := ancestor{v.Pointer(), v.Type()}
		if w.ancestors[here] {
			return
		}
		w.ancestors[here] = true
		defer delete(w.ancestors, here)
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		w.value(v.Elem(), name, frozen)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			w.value(v.Index(i), join(name, strconv.Itoa(i)), frozen)
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		for _, key := range keys {
			w.value(v.MapIndex(key), join(name, fmt.Sprint(key)), frozen)
		}
	case reflect.Struct:
		if v.Type() != reflect.TypeFor[tensor.Tensor]() {
			w.fields(v, name, frozen)
		} else if v.CanInterface() && !v.IsZero() {
			w.visit(name, v.Interface().(tensor.Tensor), frozen)
		}
	}
}

func (w *walker) fields(v reflect.Value, prefix string, frozen bool) {
	for field, value := range v.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("weft"), ",")
		if name == "" && !field.Anonymous {
			name = snakeCase(field.Name)
		}
		switch {
		case name == "-":
		case field.IsExported() || field.Anonymous:
			w.value(value, join(prefix, name), frozen || option == "frozen")
		case holdsLayers(field.Type, map[reflect.Type]bool{}): // it would go untrained and unsaved, in silence
			s := tensor.NewScope(tensor.WithDevice(device.CPU))
			w.visit(join(prefix, name), s.Fail(tensor.ErrArgument, "the field %s of %v has layers: export it, or tag it `weft:\"-\"`", field.Name, v.Type()), false)
			s.Close()
		}
	}
}

// holdsLayers reports whether a type is made of any of this package's that have parameters.
func holdsLayers(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] || t.Kind() == reflect.Func {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return holdsLayers(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Tag.Get("weft") != "-" && holdsLayers(field.Type, seen) {
				return true
			}
		}
	}
	return t.PkgPath() == reflect.TypeFor[Layer]().PkgPath()
}

func join(prefix, name string) string {
	if prefix == "" || name == "" {
		return prefix + name
	}
	return prefix + "." + name
}

// snakeCase turns InProjWeight into in_proj_weight, and LMHead into lm_head.
func snakeCase(name string) string {
	var out []rune
	letters := []rune(name)
	for i, letter := range letters {
		startsWord := i > 0 && unicode.IsUpper(letter) &&
			(!unicode.IsUpper(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1]))
		if startsWord {
			out = append(out, '_')
		}
		out = append(out, unicode.ToLower(letter))
	}
	return string(out)
}
