package jinja

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// parameters names the arguments that each filter and method implements, in order,
// with "_" for one that goes only by position. The others take none.
var parameters = map[string]string{
	"default": "default_value boolean", "d": "default_value boolean", "int": "default", "join": "d attribute",
	"tojson": "ensure_ascii indent separators sort_keys", "replace": "_ _ count", "split": "sep maxsplit", "get": "_ _",
	"trim": "_", "strip": "_", "lstrip": "_", "rstrip": "_", "startswith": "_", "endswith": "_",
	"map": "attribute default _ _", "select": "_ _", "reject": "_ _", "selectattr": "_ _ _", "rejectattr": "_ _ _",
}

// check refuses the arguments that a function would ignore, which could change the prompt in silence.
func (a arguments) check(function string, names []string) {
	if len(a.positional) > len(names) {
		failf("%.40q with %d arguments: %w", function, len(a.positional), errors.ErrUnsupported)
	}
	for _, name := range a.named.keys {
		if !slices.Contains(names, name) {
			failf("%.40q with the argument %.40q: %w", function, name, errors.ErrUnsupported)
		}
	}
}

func rangeOf(r *run, a arguments) any {
	start, stop, step := 0, as[int](a.get(0, "", nil)), as[int](a.get(2, "", 1))
	if len(a.positional) > 1 {
		start, stop = stop, as[int](a.positional[1])
	}
	var values list
	for i := start; step > 0 && i < stop || step < 0 && i > stop; i += step {
		r.spend(2, stepCost)
		values = append(values, i)
	}
	return values
}

func newDict(_ *run, a arguments) any {
	arguments{positional: a.positional}.check("dict or namespace", nil)
	return &a.named
}

func newNamespace(r *run, a arguments) any {
	a.named.mutable = true
	return newDict(r, a)
}

func (r *run) test(name string, v any, a arguments) bool {
	switch other := a.get(0, "", nil); name {
	case "defined", "undefined":
		return is[undefined](v) == (name == "undefined")
	case "none":
		return v == nil
	case "true", "false":
		return v == (name == "true")
	case "sameas":
		return describe(v) == describe(other) && r.equal(v, other)
	case "boolean":
		return is[bool](v)
	case "integer":
		return is[int](v)
	case "float":
		return is[float64](v)
	case "number":
		_, ok := number(v)
		return ok
	case "string":
		return is[string](v)
	case "mapping":
		return is[*dict](v)
	case "callable":
		return is[function](v)
	case "iterable", "sequence":
		return is[string](v) || is[list](v) || is[*dict](v) || is[undefined](v)
	case "odd", "even":
		return truth(r.operate("%", v, 2)) == (name == "odd")
	case "divisibleby":
		return !truth(r.operate("%", v, other))
	case "eq", "equalto", "==":
		return r.equal(v, other)
	case "ne", "!=":
		return !r.equal(v, other)
	case "in":
		return r.contains(other, v)
	}
	failf("the test %.40q: %w", name, errors.ErrUnsupported)
	return false
}

func (r *run) filter(name string, v any, a arguments) any {
	a.check(name, strings.Fields(parameters[name]))
	if items, ok := v.(list); ok && (name == "length" || name == "count") {
		return len(items)
	}
	r.touch(v)
	switch name {
	case "default", "d":
		if is[undefined](v) || truth(a.get(1, "boolean", false)) && !truth(v) {
			return a.get(0, "default_value", "")
		}
		return v
	case "string", "safe":
		return r.text(v)
	case "tojson":
		return r.toJSON(v, a)
	case "length", "count":
		if text, ok := v.(string); ok {
			return utf8.RuneCountInString(text)
		}
		return len(r.elements(v))
	case "int":
		if n, ok := number(v); ok {
			return int(n)
		} else if n, err := strconv.ParseFloat(strings.TrimSpace(r.text(v)), 64); err == nil && math.Abs(n) < 1<<53 {
			return int(n)
		}
		return a.get(0, "default", 0)
	case "trim":
		return method(r.text(v), "strip")(r, a)
	case "lower", "upper", "capitalize", "replace":
		return method(r.text(v), name)(r, a)
	case "items":
		if is[undefined](v) {
			return list{}
		}
		return method(as[*dict](v), name)(r, a)
	case "dictsort":
		pairs := as[list](r.filter("items", v, a))
		key := func(pair any) any { return r.filter("lower", r.item(pair, 0), arguments{}) }
		slices.SortStableFunc(pairs, func(x, y any) int { return r.compare(key(x), key(y)) })
		return pairs
	}
	return r.filterElements(name, v, a)
}

func (r *run) filterElements(name string, v any, a arguments) any {
	switch name {
	case "list":
		return r.elements(v)
	case "first":
		return r.item(r.elements(v), 0)
	case "last":
		return r.item(r.elements(v), -1)
	case "reverse":
		return r.slice(v, nil, nil, -1)
	case "join":
		if path := a.get(1, "attribute", nil); path != nil {
			each := arguments{}
			each.named.set("attribute", path)
			v = r.filter("map", v, each)
		}
		return r.join(v, r.text(a.get(0, "d", "")))
	case "map":
		items := slices.Clone(r.elements(v))
		for i, item := range items {
			r.step()
			if len(a.positional) == 0 {
				items[i] = r.filter("default", r.follow(item, a.get(0, "attribute", nil)), arguments{positional: list{a.get(0, "default", undefined("attribute"))}})
			} else {
				items[i] = r.filter(as[string](a.positional[0]), item, a.from(1))
			}
			r.leave()
		}
		return items
	case "select", "reject", "selectattr", "rejectattr":
		return slices.DeleteFunc(slices.Clone(r.elements(v)), func(item any) bool {
			a := a
			if strings.HasSuffix(name, "attr") {
				item, a = r.follow(item, a.get(0, "", nil)), a.from(1)
			}
			passes := truth(item)
			if len(a.positional) > 0 {
				passes = r.test(as[string](a.positional[0]), item, a.from(1))
			}
			return passes == strings.HasPrefix(name, "reject")
		})
	}
	failf("the filter %.40q: %w", name, errors.ErrUnsupported)
	return nil
}

// follow returns the item that a path such as "function.name" or "calls.0" leads to.
func (r *run) follow(v, path any) any {
	text, ok := path.(string)
	if !ok {
		return r.item(v, path)
	}
	r.touch(text)
	for key := range strings.SplitSeq(text, ".") {
		if i, err := strconv.Atoi(key); err == nil {
			v = r.item(v, i)
		} else {
			v = r.item(v, key)
		}
	}
	return v
}

func (r *run) join(items any, separator string) string {
	return r.capture(func() {
		for i, item := range r.elements(items) {
			if i > 0 {
				r.write(separator)
			}
			r.print(item)
		}
	})
}

var (
	dictMethods   = []string{"get", "items", "keys", "values"}
	stringMethods = []string{"strip", "lstrip", "rstrip", "startswith", "endswith", "split", "replace", "lower", "upper", "capitalize", "join"}
)

// method returns v's method of that name, or nil.
func method(v any, name string) function {
	if d, ok := v.(*dict); ok && !d.mutable && slices.Contains(dictMethods, name) {
		return func(r *run, a arguments) any { return r.dictMethod(d, name, a) }
	}
	if text, ok := v.(string); ok && slices.Contains(stringMethods, name) {
		return func(r *run, a arguments) any { return r.stringMethod(text, name, a) }
	}
	return nil
}

func (r *run) dictMethod(d *dict, name string, a arguments) any {
	if a.check(name, strings.Fields(parameters[name])); name == "get" {
		return r.filter("default", r.item(d, a.get(0, "", nil)), arguments{positional: list{a.get(1, "", nil)}})
	}
	r.spend(len(d.keys), 2*stepCost)
	items := listOf(d.keys)
	for i, key := range items {
		switch name {
		case "items":
			items[i] = list{key, r.item(d, key)}
		case "values":
			items[i] = r.item(d, key)
		}
	}
	return items
}

func (r *run) stringMethod(text, name string, a arguments) any {
	a.check(name, strings.Fields(parameters[name]))
	first := a.get(0, "sep", nil)
	r.touch(text, first)
	switch name {
	case "lower":
		return strings.ToLower(text)
	case "upper":
		return strings.ToUpper(text)
	case "capitalize":
		_, n := utf8.DecodeRuneInString(text)
		return strings.ToTitle(text[:n]) + strings.ToLower(text[n:])
	case "join":
		return r.join(first, text)
	case "startswith", "endswith":
		choices, ok := first.(list)
		if !ok {
			choices = list{first}
		}
		return slices.ContainsFunc(choices, func(choice any) bool {
			if r.touch(choice); name == "endswith" {
				return strings.HasSuffix(text, as[string](choice))
			}
			return strings.HasPrefix(text, as[string](choice))
		})
	case "replace":
		old, with := as[string](first), as[string](a.get(1, "", nil))
		r.spend(strings.Count(text, old), len(with))
		return strings.Replace(text, old, with, as[int](a.get(2, "count", -1)))
	case "split":
		return r.split(text, first, as[int](a.get(1, "maxsplit", -1)))
	}
	unwanted := isSpace
	if first != nil {
		unwanted = func(c rune) bool {
			r.touch(first)
			return strings.ContainsRune(as[string](first), c)
		}
	}
	if name != "rstrip" {
		text = strings.TrimLeftFunc(text, unwanted)
	}
	if name != "lstrip" {
		text = strings.TrimRightFunc(text, unwanted)
	}
	return text
}

// split cuts text at a separator, or at white space if that is nil, up to limit times unless that is negative.
func (r *run) split(text string, separator any, limit int) (parts list) {
	if separator == "" {
		failf("the separator is empty")
	}
	for ; ; limit-- {
		r.spend(2, stepCost)
		var i, n int
		if separator != nil {
			i, n = strings.Index(text, as[string](separator)), len(separator.(string))
		} else if text = strings.TrimLeftFunc(text, isSpace); text == "" {
			return parts
		} else {
			i = strings.IndexFunc(text, isSpace)
		}
		if i < 0 || limit == 0 {
			return append(parts, text)
		}
		parts, text = append(parts, text[:i]), text[i+n:]
	}
}
