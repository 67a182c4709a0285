package jinja

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
)

// A reference is what reference/jinja_fixtures.py wrote.
type reference struct {
	Variables json.RawMessage
	Cases     map[string]string
}

func fixture() reference { return sample.Read[reference]("testdata/cases.json") }

func render(source string, variables []byte) (string, error) {
	template, err := Parse(source)
	if err != nil {
		return "", err
	}
	return template.Render(variables, nil)
}

func TestOutputMatchesJinja2(t *testing.T) {
	reference := fixture()
	for source, want := range reference.Cases {
		if got, err := render(source, reference.Variables); got != want || err != nil {
			t.Errorf("%s\n got %q, %v\nwant %q", source, got, err, want)
		}
	}
}

func TestMistakesGiveTheLineAndTheCause(t *testing.T) {
	for _, tt := range []struct {
		source string
		kind   error
		want   string
	}{
		{"\n{% include 'a' %}", errors.ErrUnsupported, `line 2: the tag "include"`},
		{"\n\n{{ 1 | lipsum }}", errors.ErrUnsupported, `line 3: the filter "lipsum"`},
		{"{{ 1 is odder }}", errors.ErrUnsupported, `the test "odder"`},
		{"{{ {} | dictsort(by='value') }}", errors.ErrUnsupported, `"dictsort" with the argument "by"`},
		{"{{ 'ab'.startswith('b', 1) }}", errors.ErrUnsupported, `"startswith" with 2 arguments`},
		{"{{ namespace({'a': 1}) }}", errors.ErrUnsupported, "namespace"},
		{"{% macro f(a) %}{{ varargs }}{% endmacro %}{{ f(1, 2) }}", errors.ErrUnsupported, `"f" with 2 arguments`},
		{"{% if 1 %}", nil, `"endif" is missing`},
		{"{{ 'a }}", nil, "the string is not closed"},
		{"{{ a", nil, "the tag is not closed"},
		{"{# a", nil, "the comment is not closed"},
		{"{{ a b }}", nil, `want "}}", got "b"`},
		{"{{ a.b }}", nil, `the undefined "a"`},
		{"{{ 'a' + none }}", nil, "want a string, got none"},
		{"{{ [].append(1) }}", nil, `the undefined "append"`},
		{"{{ 1 % 0 }}", nil, "division by zero"},
		{"{% set d = {} %}{% set d.a = 1 %}", nil, "is not a namespace"},
	} {
		_, err := render(tt.source, []byte("{}"))
		expect.Error(t, err, tt.kind, tt.want)
	}
}

func TestWorkIsBounded(t *testing.T) {
	const big = "{% set s = 'a' * 100000 %}"
	for name, source := range map[string]string{
		"large source":    strings.Repeat(" ", maxSourceBytes+1),
		"deep syntax":     "{{ " + strings.Repeat("(", 10000) + " }}",
		"deep tags":       strings.Repeat("{% if 1 %}", 10000),
		"long chain":      "{{ 1" + strings.Repeat("+1", 10000) + " }}",
		"recursion":       "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
		"cycle":           "{% set n = namespace() %}{% set n.n = n %}{{ n | tojson }}",
		"long range":      "{{ range(1000000000000) }}",
		"nested loops":    "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
		"repetition":      "{{ 'a' * 1000000000000 }}",
		"doubling":        big + strings.Repeat("{% set s = s + s %}", 40),
		"shared doubling": big + strings.Repeat("{% set s = [s, s] %}", 40) + "{{ s == s }}",
		"replacement":     big + "{{ s.replace('a', s) }}",
		"join":            big + "{{ s.join(s) }}",
		"escapes":         `{{ ('\x01' * 3000000) | tojson }}`,
		"indent":          "{{ [1] | tojson(indent=1000000000000) }}",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := render(source, []byte("{}"))
			expect.Error(t, err, ErrLimit)
		})
	}
}

func TestDamagedTemplatesFailOrRunAlikeTwice(t *testing.T) {
	reference, rng := fixture(), rand.New(rand.NewPCG(1, 1))
	sources := slices.Sorted(maps.Keys(reference.Cases))
	for range 20000 {
		a, b := sources[rng.IntN(len(sources))], sources[rng.IntN(len(sources))]
		if template, err := Parse(a[:rng.IntN(len(a))] + b[rng.IntN(len(b)):]); err == nil {
			first, _ := template.Render(reference.Variables, nil)
			second, _ := template.Render(reference.Variables, nil)
			expect.Equal(t, "the second output", second, first)
		}
	}
}

func FuzzAnyTemplateFailsOrRunsAlikeTwice(f *testing.F) {
	reference := fixture()
	for source := range reference.Cases {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		first, err := render(source, reference.Variables)
		if err != nil {
			expect.Printable(t, err.Error())
			return
		}
		second, _ := render(source, reference.Variables)
		expect.Equal(t, "the second output", second, first)
	})
}
