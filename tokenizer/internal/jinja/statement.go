package jinja

import (
	"errors"
	"slices"
)

// A flow says how a statement ended.
type flow uint8

const (
	onward flow = iota
	breaking
	continuing
)

type statement struct {
	line int
	run  func(*run) flow
}

type block []statement

func (b block) run(r *run) flow {
	r.step()
	defer r.leave()
	for _, s := range b {
		r.line = s.line
		r.spend(1, stepCost)
		if f := s.run(r); f != onward {
			return f
		}
	}
	return onward
}

// block parses up to a tag that has one of the names in ends, and returns that
// name. With no ends, it parses the rest of the template.
func (p *parser) block(ends ...string) (b block, end string) {
	p.enter()
	defer p.leave()
	for {
		switch t := p.next(); {
		case t.kind == endOfFile && ends == nil:
			return b, ""
		case t.kind == endOfFile:
			failf("%q is missing", ends[len(ends)-1])
		case t.kind == textToken:
			b = append(b, statement{t.line, do(func(r *run) { r.write(t.text) })})
		case t.text == "{{":
			value := p.expression()
			p.expect("}}")
			b = append(b, statement{t.line, do(func(r *run) { r.print(r.eval(value)) })})
		default:
			name := p.name()
			if slices.Contains(ends, name) {
				return b, name
			}
			b = append(b, statement{t.line, p.tag(name)})
			p.expect("%}")
		}
	}
}

// body is block, after the end of the tag that opens it.
func (p *parser) body(ends ...string) (block, string) {
	p.expect("%}")
	return p.block(ends...)
}

func do(f func(*run)) func(*run) flow {
	return func(r *run) flow {
		f(r)
		return onward
	}
}

func (p *parser) tag(name string) func(*run) flow {
	switch name {
	case "if":
		return p.ifTag()
	case "for":
		return p.forTag()
	case "set":
		return p.setTag()
	case "macro":
		return p.macroTag()
	case "generation": // marks the assistant's text, for training
		body, _ := p.body("endgeneration")
		return do(func(r *run) { r.within(r.scope, func() { body.run(r) }) })
	case "break":
		return func(*run) flow { return breaking }
	case "continue":
		return func(*run) flow { return continuing }
	}
	failf("the tag %.40q: %w", name, errors.ErrUnsupported)
	return nil
}

func (p *parser) ifTag() func(*run) flow {
	var conditions []expression
	var bodies []block
	for end := "elif"; end != "endif"; {
		condition, ends := constant(true), []string{"endif"}
		if end == "elif" {
			condition, ends = p.expression(), []string{"elif", "else", "endif"}
		}
		var body block
		body, end = p.body(ends...)
		conditions, bodies = append(conditions, condition), append(bodies, body)
	}
	return func(r *run) flow {
		for i, condition := range conditions {
			if truth(r.eval(condition)) {
				return bodies[i].run(r)
			}
		}
		return onward
	}
}

// targets parses the names that a value is assigned to, or unpacked into.
func (p *parser) targets() func(r *run, value any) {
	names := []string{p.name()}
	for p.take(",") {
		names = append(names, p.name())
	}
	return func(r *run, value any) {
		values := list{value}
		if len(names) > 1 {
			values = r.elements(value)
		}
		if len(values) != len(names) {
			failf("cannot unpack %d values into %d names", len(values), len(names))
		}
		for i, name := range names {
			r.spend(1, stepCost+len(name))
			r.scope.names[name] = values[i]
		}
	}
}

func (p *parser) forTag() func(*run) flow {
	assign, condition := p.targets(), constant(true)
	p.expect("in")
	sequence := p.binary(0)
	if p.take("if") {
		condition = p.expression()
	}
	body, end := p.body("else", "endfor")
	var otherwise block
	if end == "else" {
		otherwise, _ = p.body("endfor")
	}
	return func(r *run) (after flow) {
		var items list
		for _, item := range r.elements(r.eval(sequence)) {
			r.within(r.scope, func() {
				if assign(r, item); truth(r.eval(condition)) {
					items = append(items, item)
				}
			})
		}
		if len(items) == 0 {
			r.within(r.scope, func() { after = otherwise.run(r) })
		}
		for i, ended := 0, onward; i < len(items) && ended != breaking; i++ {
			r.within(r.scope, func() {
				assign(r, items[i])
				r.scope.names["loop"] = &loop{items, i}
				ended = body.run(r)
			})
		}
		return after
	}
}

// A loop is the variable that tells a for tag's body where it is.
type loop struct {
	items list
	index int
}

func (l *loop) attribute(name string) any {
	switch left := len(l.items) - l.index; {
	case name == "index":
		return l.index + 1
	case name == "index0":
		return l.index
	case name == "revindex":
		return left
	case name == "revindex0":
		return left - 1
	case name == "first":
		return l.index == 0
	case name == "last":
		return left == 1
	case name == "length":
		return len(l.items)
	case name == "previtem" && l.index > 0:
		return l.items[l.index-1]
	case name == "nextitem" && left > 1:
		return l.items[l.index+1]
	}
	return undefined(name)
}

func (p *parser) setTag() func(*run) flow {
	first := p.tokens[0].text
	assign := p.targets()
	if p.take(".") {
		attribute := p.name()
		assign = func(r *run, value any) {
			namespace := as[*dict](r.lookUp(first))
			if !namespace.mutable {
				failf("%.40q is not a namespace", first)
			}
			r.touch(attribute)
			namespace.set(attribute, value)
		}
	}
	if p.take("=") {
		value := p.expression()
		return do(func(r *run) { assign(r, r.eval(value)) })
	}
	body, _ := p.body("endset")
	return do(func(r *run) { assign(r, r.capture(func() { r.within(r.scope, func() { body.run(r) }) })) })
}

func (p *parser) macroTag() func(*run) flow {
	name := p.name()
	var parameters []string
	var defaults []expression
	p.expect("(")
	p.each(")", func() {
		parameter := p.name()
		fallback := constant(undefined(parameter))
		if p.take("=") {
			fallback = p.expression()
		}
		parameters, defaults = append(parameters, parameter), append(defaults, fallback)
	})
	body, _ := p.body("endmacro")
	return do(func(r *run) {
		home := r.scope
		r.touch(name)
		home.names[name] = function(func(r *run, a arguments) (text any) {
			r.spend(len(a.named.keys), len(parameters))
			a.check(name, parameters)
			r.within(home, func() {
				for i, parameter := range parameters {
					r.spend(1, stepCost+len(parameter))
					r.scope.names[parameter] = a.get(i, parameter, r.eval(defaults[i]))
				}
				text = r.capture(func() { body.run(r) })
			})
			return text
		})
	})
}
