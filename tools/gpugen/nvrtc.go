package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/ebitengine/purego"
)

// nvrtc is NVIDIA's run-time compiler, which needs neither a GPU nor a host compiler.
type nvrtc struct {
	create           func(program *uintptr, source, name string, headers int32, texts, names uintptr) int32
	compile          func(program uintptr, count int32, options **byte) int32
	destroy          func(program *uintptr) int32
	logSize, ptxSize func(program uintptr, size *int) int32
	log, ptx         func(program uintptr, text *byte) int32
}

func openNVRTC(tools string) (*nvrtc, error) {
	library, err := purego.Dlopen(filepath.Join(tools, "lib", "libnvrtc.so.12"), purego.RTLD_NOW)
	if err != nil {
		return nil, err
	}
	n := &nvrtc{}
	for name, function := range map[string]any{
		"CreateProgram": &n.create, "CompileProgram": &n.compile, "DestroyProgram": &n.destroy,
		"GetProgramLogSize": &n.logSize, "GetProgramLog": &n.log, "GetPTXSize": &n.ptxSize, "GetPTX": &n.ptx,
	} {
		purego.RegisterLibFunc(function, library, "nvrtc"+name)
	}
	return n, nil
}

func (n *nvrtc) compileCUDA(k variant, source []byte) ([]byte, error) {
	var program uintptr
	if status := n.create(&program, string(source), "kernel.cu", 0, 0, 0); status != 0 {
		return nil, fmt.Errorf("nvrtcCreateProgram: error %d", status)
	}
	defer n.destroy(&program)
	text := func(size func(uintptr, *int) int32, get func(uintptr, *byte) int32) []byte {
		var length int
		size(program, &length)
		b := make([]byte, length+1)
		get(program, &b[0])
		return bytes.TrimRight(b, "\x00")
	}
	architecture := map[string]string{"": "compute_75", "mma": "compute_80", "wgmma": "compute_90a"}[k.needs]
	option := &[]byte("--gpu-architecture=" + architecture + "\x00")[0]
	if status := n.compile(program, 1, &option); status != 0 {
		return nil, fmt.Errorf("nvrtcCompileProgram: error %d\n%s", status, text(n.logSize, n.log))
	}
	return clutter.ReplaceAll(text(n.ptxSize, n.ptx), nil), nil
}

// clutter is the comments around inline assembly, and the constants that NVRTC adds to every program.
var clutter = regexp.MustCompile(`(?m)^(\t// (begin|end) inline asm|\.global .*2nv6target.*)\n`)
