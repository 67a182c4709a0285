// Gpugen turns each kernel body into GLSL, CUDA C++ and MSL, compiles the first
// two to SPIR-V and PTX, and writes them, with the Go structs that hold their
// parameters, under backend/internal/gpu. Run it through .ci/gpugen, which
// installs the compilers. docs/gpu-kernels.md describes the language.
//
// It skips a kernel whose sources are as kernels.sum records them.
//
// With -sources it only writes the sources of each kernel, which needs no tools.
// A compiler's messages refer to their lines.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// files holds contents by path.
type files map[string][]byte

func main() {
	sourceDir := flag.String("sources", "", "write NAME.comp, NAME.cu and NAME.metal in this `folder`, and nothing else")
	out := flag.String("out", "", "the `folder` of package gpu")
	tools := flag.String("tools", "", "the `prefix` that holds glslang, SPIRV-Tools and NVRTC")
	only := flag.String("only", "", "compile the kernels whose names match this `pattern`, instead of those that have changed")
	check := flag.Bool("check", false, "fail if a file differs, instead of writing it")
	flag.Parse()
	if *check {
		*only = "."
	}

	var made files
	var err error
	switch {
	case *sourceDir != "":
		made, err = allSources(*sourceDir)
	case *out != "" && *tools != "":
		made, err = artefacts(*out, *tools, *only)
	default:
		err = errors.New("give either -sources, or -out and -tools")
	}
	if err == nil && *check {
		err = made.compare()
	} else if err == nil {
		err = made.write()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "gpugen:", err)
		os.Exit(1)
	}
}

func allSources(dir string) (files, error) {
	made := files{}
	extensions := map[string]string{"glsl": ".comp", "cuda": ".cu", "metal": ".metal"}
	for _, k := range variants() {
		for _, language := range k.languages() {
			source, err := k.source(language)
			if err != nil {
				return nil, err
			}
			made[filepath.Join(dir, k.name+extensions[language])] = source
		}
	}
	return made, nil
}

func artefacts(dir, tools, only string) (files, error) {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return nil, err
	}
	sumsPath := filepath.Join(dir, sumsFile)
	sums, err := readSums(sumsPath)
	if err != nil {
		return nil, err
	}
	cuda, err := openNVRTC(tools)
	if err != nil {
		return nil, err
	}
	targets := map[string]struct {
		folder, extension string
		compile           func(k variant, source []byte) ([]byte, error)
	}{
		"glsl":  {"spirv", ".spv", func(_ variant, source []byte) ([]byte, error) { return compileGLSL(tools, source) }},
		"cuda":  {"ptx", ".ptx", cuda.compileCUDA},
		"metal": {"msl", ".metal", func(_ variant, source []byte) ([]byte, error) { return source, nil }},
	}
	host, err := hostCode()
	made, errs := files{filepath.Join(dir, "kernels_generated.go"): host}, []error{err}
	for _, k := range variants() {
		sum, err := k.sum()
		if err != nil {
			return nil, err
		}
		skip := only == "" && sum == sums[k.name] || !wanted.MatchString(k.name)
		if !skip {
			sums[k.name] = sum
		}
		if made[sumsPath] = fmt.Appendln(made[sumsPath], k.name, sums[k.name]); skip {
			continue
		}
		for _, language := range k.languages() {
			t := targets[language]
			code, err := k.source(language)
			if err == nil {
				code, err = t.compile(k, code)
			}
			if err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", k.name, err))
			}
			made[filepath.Join(dir, t.folder, "generated", k.name+t.extension)] = code
		}
	}
	return made, errors.Join(errs...)
}

func (f files) write() error {
	for path, content := range f {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// compare reports each file that differs on disk, and each stray in a generated folder.
func (f files) compare() error {
	var errs []error
	folders := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(f)) {
		if have, err := os.ReadFile(path); err != nil || !bytes.Equal(have, f[path]) {
			errs = append(errs, fmt.Errorf("%s is out of date: run .ci/gpugen write", path))
		}
		if dir := filepath.Dir(path); filepath.Base(dir) == "generated" {
			folders[dir] = true
		}
	}
	for dir := range folders {
		entries, err := os.ReadDir(dir)
		errs = append(errs, err)
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); f[path] == nil {
				errs = append(errs, fmt.Errorf("%s belongs to no kernel", path))
			}
		}
	}
	return errors.Join(errs...)
}
