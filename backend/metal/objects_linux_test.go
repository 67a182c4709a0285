package metal

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/weft/weft/backend/internal/ffi"
	"github.com/weft/weft/backend/metal/internal/mtl"
	"github.com/weft/weft/internal/expect"
)

// A model stands in for the Objective-C runtime and for Metal, behind the same C
// functions. It counts references, keeps an autorelease pool for each thread, and
// reports a message that Apple's headers do not declare for its receiver.
type model struct {
	t testing.TB
	sync.Mutex
	objects   map[mtl.ID]*object
	lastID    mtl.ID
	pools     map[int][][]*object
	selectors []string
	declared  map[[2]string]bool
	machine
}

type object struct {
	id    mtl.ID
	class string
	refs  int
	// answers holds the results of messages that only read.
	answers map[string]uintptr
	text    *byte
	items   []*object
	// kept is released with the object.
	kept  []*object
	state any
}

// present is the model that the C functions serve. A program can make only so many of those.
var present *model

var functions = sync.OnceValue(func() map[string]uintptr {
	locked := func(f func(m *model) uintptr) uintptr {
		present.Lock()
		defer present.Unlock()
		return f(present)
	}
	return map[string]uintptr{
		"objc_msgSend": purego.NewCallback(func(receiver, selector, a, b, c, d, e, f, g, h, i, j uintptr) uintptr {
			return locked(func(m *model) uintptr {
				return m.send(receiver, m.selectors[selector], []uintptr{a, b, c, d, e, f, g, h, i, j})
			})
		}),
		"sel_registerName": purego.NewCallback(func(name *byte) uintptr {
			present.selectors = append(present.selectors, ffi.GoString(name))
			return uintptr(len(present.selectors) - 1)
		}),
		"objc_getClass": purego.NewCallback(func(name *byte) uintptr {
			class := map[string]string{"NSString": "String", "MTLCompileOptions": "CompileOptions"}[ffi.GoString(name)]
			return locked(func(m *model) uintptr { return m.autorelease(m.create(class)) })
		}),
		"objc_autoreleasePoolPush": purego.NewCallback(func() uintptr { return locked((*model).push) }),
		"objc_autoreleasePoolPop": purego.NewCallback(func(pool uintptr) uintptr {
			return locked(func(m *model) uintptr { return m.pop(pool) })
		}),
		"MTLCopyAllDevices": purego.NewCallback(func() uintptr { return locked((*model).devices) }),
	}
})

// start returns a model of a machine, and its runtime. After the test, no object may be left.
func start(t testing.TB, gpus ...gpuModel) (*model, *mtl.Runtime) {
	m := &model{t: t, objects: map[mtl.ID]*object{}, pools: map[int][][]*object{}, declared: map[[2]string]bool{}}
	m.gpus = gpus
	var facts struct {
		Methods []struct{ Class, Selector string }
	}
	expect.NoError(t, json.Unmarshal(expect.Must(os.ReadFile("internal/mtl/testdata/metal.json")), &facts))
	for _, method := range facts.Methods {
		m.declared[[2]string{method.Class, method.Selector}] = true
	}
	present = m
	objc := expect.Must(mtl.Bind(func(symbol string) (uintptr, error) { return functions()[symbol], nil }))
	objc.SendForFloat = func(receiver mtl.ID, selector uintptr) float64 { // a callback cannot return one
		m.Lock()
		defer m.Unlock()
		return float64(m.send(receiver, m.selectors[selector], nil)) / 1e6
	}
	t.Cleanup(func() {
		for _, o := range m.objects {
			t.Errorf("a %s was leaked", o.class)
		}
	})
	return m, objc
}

func (m *model) require(condition bool, format string, args ...any) bool {
	if !condition {
		m.t.Errorf("misuse of Metal: "+format, args...)
	}
	return condition
}

func (m *model) create(class string) *object {
	m.lastID += 16
	o := &object{id: m.lastID, class: class, refs: 1, answers: map[string]uintptr{}}
	m.objects[o.id] = o
	return o
}

// keep makes child the result of a message to o, and gives o the reference to it.
func (o *object) keep(selector string, child *object) {
	o.answers[selector], o.kept = child.id, append(o.kept, child)
}

func (m *model) string(s string) *object {
	o := m.create("String")
	o.text = ffi.CString(s)
	o.answers["UTF8String"] = uintptr(unsafe.Pointer(o.text))
	return o
}

func (m *model) array(items ...*object) *object {
	o := m.create("Array")
	o.items, o.kept, o.answers["count"] = items, items, uintptr(len(items))
	return o
}

func (m *model) error(code uintptr, description string) *object {
	o := m.create("Error")
	o.answers["code"] = code
	o.keep("localizedDescription", m.string(description))
	return o
}

func (m *model) release(o *object) {
	if o.refs--; o.refs > 0 {
		return
	}
	delete(m.objects, o.id)
	m.destroy(o)
	for _, child := range o.kept {
		m.release(child)
	}
}

func (m *model) autorelease(o *object) mtl.ID {
	if pools := m.pools[syscall.Gettid()]; len(pools) > 0 {
		pools[len(pools)-1] = append(pools[len(pools)-1], o)
	}
	return o.id
}

func poolToken(depth int) uintptr { return uintptr(syscall.Gettid()<<8 | depth) }

func (m *model) push() uintptr {
	thread := syscall.Gettid()
	m.pools[thread] = append(m.pools[thread], nil)
	return poolToken(len(m.pools[thread]))
}

func (m *model) pop(pool uintptr) uintptr {
	thread := syscall.Gettid()
	pools := m.pools[thread]
	if m.require(pool == poolToken(len(pools)), "a pool was drained out of order, or on another thread") {
		m.pools[thread] = pools[:len(pools)-1]
		for _, o := range pools[len(pools)-1] {
			m.release(o)
		}
	}
	return 0
}

func (m *model) send(receiver mtl.ID, selector string, args []uintptr) uintptr {
	o := m.objects[receiver]
	m.require(len(m.pools[syscall.Gettid()]) > 0, "%s was sent with no autorelease pool", selector)
	if receiver == 0 || !m.require(o != nil, "%s was sent to an object that was released", selector) {
		return 0
	}
	classes := []string{o.class, "Referencing", "Object"}
	if strings.HasSuffix(o.class, "CommandEncoder") {
		classes = append(classes, "CommandEncoder")
	}
	m.require(slices.ContainsFunc(classes, func(class string) bool { return m.declared[[2]string{class, selector}] }),
		"a %s has no method %s", o.class, selector)
	if answer, ok := o.answers[selector]; ok {
		return answer
	}
	switch selector {
	case "alloc":
		return m.create(o.class).id
	case "init":
		return o.id
	case "retain":
		o.refs++
		return o.id
	case "release":
		m.release(o)
		return 0
	case "objectAtIndex:":
		return o.items[args[0]].id
	case "stringWithCString:encoding:":
		return m.autorelease(m.string(ffi.GoString(at[byte](args[0]))))
	}
	return m.perform(o, selector, args)
}

// at returns what an argument points to.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// boolean returns a BOOL, with rubbish in the rest of its register.
func boolean(value bool) uintptr { return map[bool]uintptr{false: 0xbad00, true: 0xbad01}[value] }
