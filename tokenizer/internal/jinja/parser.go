package jinja

// A parser turns a template into closures that run it.
type parser struct {
	depth
	source string  // what is left to lex
	tokens []token // what is left to parse
	line   int
}

func (p *parser) next() token {
	t := p.tokens[0]
	if p.line = t.line; t.kind != endOfFile {
		p.tokens = p.tokens[1:]
	}
	return t
}

// at reports whether the next tokens are these symbols or names.
func (p *parser) at(texts ...string) bool {
	for i, text := range texts {
		if t := p.tokens[i]; t.text != text || t.kind != symbolToken && t.kind != nameToken {
			return false
		}
	}
	return true
}

// take is at, but moves past the tokens if they are there.
func (p *parser) take(texts ...string) bool {
	found := p.at(texts...)
	for i := 0; found && i < len(texts); i++ {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.take(text) {
		failf("want %q, got %.40q", text, p.next().text)
	}
}

func (p *parser) name() string {
	t := p.next()
	if t.kind != nameToken {
		failf("want a name, got %.40q", t.text)
	}
	return t.text
}

// each parses items, with commas between, up to and including end.
func (p *parser) each(end string, item func()) {
	for !p.take(end) {
		if item(); !p.take(",") {
			p.expect(end)
			return
		}
	}
}
