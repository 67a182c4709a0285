"""Write what Jinja2, as transformers sets it up, makes of some templates.

Usage: python reference/jinja_fixtures.py
"""

import json
from pathlib import Path

from transformers.utils.chat_template_utils import _compile_jinja_template

OUT = Path(__file__).parent.parent / "tokenizer/internal/jinja/testdata/cases.json"
VARIABLES = {
    "messages": [
        {"role": "system", "content": " Be brief.\n"},
        {"role": "user", "content": 'héllo "you" <b> 😀'},
        {"role": "assistant", "content": "<think>\nhm\n</think>\n\nHi"},
    ],
    "tool": {"name": "f", "args": {"z": [1, 2.5, None, True], "a": {}}, "items": "it's"},
    "nothing": None,
}
EXPRESSIONS = r"""
1 + 2 * 3 - 4 ; 7 // 2 ; -7 // 2 ; -7 % 3 ; 1 / 2 ; 4 / 2 ; 2.0 * 3 ; 'ab' * 2 ; 1 ~ 2 * 3 ~ none
1 < 2 < 3 ; 3 > 2 > 2 ; 1 <= 1 ; 'a' >= 'b' ; 1 == 1.0 ; true == 1 ; [1, 'a'] == [1, 'a'] ; tool != tool
not 1 == 2 ; 0 or 'x' ; 'a' and '' ; missing or nothing ; (1 == 1) != (2 % 2 == 0) ; not missing is defined
'a' if nothing else 'b' if 1 else 'c' ; 'a' if false ; 'x' + ('y' if true else 'z') | upper ; -1 | string
'ell' in 'hello' ; 'name' in tool ; 3 not in [1, 2] ; 'a' in missing ; 'u' in ('u', 'v') ; [1] + [2]
"a\n\t\\ \"q\" \u00e9 \d" ; 'it\'s' 'joined' ; '}}' ; {'a': {'b': 1}} ; [] ; tool ; messages[1]
messages[-1].role ; messages.0.role ; messages[9] ; tool.missing ; tool['items'] ; nothing.a ; 'héllo'[1]
messages[1:] | length ; 'héllo'[1:-1] ; 'abc'[::-1] ; [1, 2, 3, 4][3:0:-2] ; [1, 2][5:] ; [1, 2, 3][-9:2]
missing is defined ; nothing is defined ; nothing is none ; missing is not none ; false is false ; 0 is false
'a' is string ; tool is mapping ; 'a' is iterable ; 1 is sequence ; 1 is number ; 1.0 is integer ; 3 is odd
4 is divisibleby 2 ; 4 is eq(4) ; 1 is in [1] ; true is boolean ; 1 is float ; true is sameas true
' a ' | trim ; 'xax' | trim('x') ; 'é' | length ; missing | length ; tool | count ; '12' | int ; 'x' | int
missing | default('d') ; nothing | default('d') ; '' | d('e', true) ; 'aB' | capitalize ; 'aB' | lower
[1, 'a'] | join(', ') ; 'ab' | list ; tool | first ; [1, 2] | last ; [1, 2] | reverse | list
'aa' | replace('a', 'b', 1) ; 'nan' | int ; messages | join(',', attribute='role')
[tool] | map(attribute='args.z.1') | list ; [tool] | selectattr('args.z') | list | length
messages | map(attribute='role') | join ; ['a'] | map('upper') | list ; messages | map(attribute='x', default=1) | list
messages | selectattr('role', 'equalto', 'user') | list | length ; messages | rejectattr('x') | list | length
[0, 1, 2] | select | list ; [1, 2] | reject('odd') | list ; tool | dictsort | map('first') | list
tool | tojson ; tool | tojson(indent=2) ; messages[1] | tojson ; messages[1] | tojson(ensure_ascii=true)
tool | tojson(separators=(',', ':'), sort_keys=true) ; 'a' | safe ; tool.get('name') ; tool.get('x') ; tool.get('x', 1)
tool.keys() | list ; tool.args.values() | list ; ' a b  '.split() ; 'a,b,'.split(',') ; 'a b c'.split(' ', 1)
messages[2].content.split('</think>')[-1].lstrip('\n') ; 'a \n'.rstrip() ; '-'.join(['a', 'b']) ; 'ab'.upper()
'abc'.startswith('ab') ; 'abc'.endswith(('x', 'c')) ; range(3) | list ; range(5, 0, -2) | list ; dict(a=1)
"""
TEMPLATES = [
    '{% if true %}A: {{ "x" }}{%- endif %}',
    "a\n  {% if true %}\n  b\n  {% endif %}\n  {# note #}\nc\n",
    "a\r\n\t{% if true %}\r\nb {% endif %}\r\n\r\n",
    "a \n {{- 'b' -}} \n c {#- note -#} d\n  {%+ if true +%}\ne{% endif %}  {{ 1 }}\nf",
    "{% if 0 %}a{% elif nothing %}b{% elif 1 %}c{% else %}d{% endif %}{% if [] %}e{% else %}f{% endif %}",
    "{% for m in messages %}{{ [loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first] }}{% endfor %}",
    "{% for c in 'abc' %}{{ loop.previtem }}{{ loop.nextitem }}{{ loop.last }}{{ loop.length }}{% endfor %}",
    "{% for m in messages if m.role != 'user' %}{{ loop.index }}{% endfor %}",
    "{% for x in missing %}{% else %}e{% endfor %}",
    "{% for k, v in tool.items() %}{{ k }}={{ v }};{% endfor %}{% for k, v in tool | items %}{{ k }}{% endfor %}",
    "{% for i in range(9) %}{% if i == 1 %}{% continue %}{% elif i == 3 %}{% break %}{% endif %}{{ i }}{% endfor %}",
    "{% set x = 1 %}{% for i in [1, 2] %}{{ x }}{% set x = x + i %}{{ x }}{% endfor %}{{ x }}",
    "{% set ns = namespace(n=0) %}{% for i in [1, 2] %}{% set ns.n = ns.n + i %}{% endfor %}{{ ns.n }}",
    "{% if true %}{% set messages = messages[1:] %}{% endif %}{% set a, b = messages %}{{ b.role }}",
    "{% set x %} a{{ 1 }} {% endset %}[{{ x | trim }}]{% generation %}g{% endgeneration %}",
    "{% macro f(n, end='.') %}{{ n }}{{ f(n - 1, end=end) if n else end }}{% endmacro %}{{ f(2) }}{{ f(1, '!') }}",
    "{% macro f(a) %}{{ a is defined }}{{ i }}{% endmacro %}{% for i in [1] %}{{ f() }}{% endfor %}",
    "{% set x %}{% set y = 1 %}{% endset %}{% for i in [] %}{% else %}{% set y = 2 %}{% endfor %}[{{ y }}]",
    "{% generation %}{% set y = 1 %}{% endgeneration %}[{{ y }}]",
]


def main() -> None:
    """Write the variables, and each template with its output."""
    expressions = [e for line in EXPRESSIONS.strip().splitlines() for e in line.split(" ; ")]
    templates = [f"{{{{ {expression} }}}}" for expression in expressions] + TEMPLATES
    cases = {template: _compile_jinja_template(template).render(**VARIABLES) for template in templates}
    OUT.write_text(json.dumps({"variables": VARIABLES, "cases": cases}, indent=1) + "\n")


if __name__ == "__main__":
    main()
