"""Lowering a file in two steps gives what lowering it at once does."""

from textwrap import indent

import pytest

from robustness.sweep import in_two_steps, outcome
from stripelint.syntax.ir import deferred
from stripelint.syntax.lower import lower, lower_outline

PUT_OFF = [
    '"Docstring."\nreturn a.b(c=1.e5, d=0xFF) if é else None  # "comment',
    "x = ('a'  # one\n  'b' f'c{d!r:>10}e', rb'\\n')\n'bare'\ny = 'p'; z = u'q\\tr'",
    "x = f'{{{a[\"k\"]}}} {b != c} {f(d)=}' if'x'else z",
    'x = """\ndef g():\n  pass\n"""\n\n# Outdented?\ny = \\\n1',
    "match a:\n    case B(c=1) if d:\n        match = 1\n    case _:\n        pass",
    "return sorted(a, key=lambda b: b.c)",
    "async with a as b:\n    await b.c()",
    "from a.b import c as d",
]
AT_ONCE = [
    "yield 1",
    "global a",
    "def g(): pass",
    "a: 'B' = 1",
    "x = f'{a:{b}}'",
    "x = f'\\N{BULLET}'",
    "x = " + "[" * 20 + "]" * 20,
]
INVALID = ["a = = 1", "a = (1]", "a = 'b", "  a\nb", "if a:\npass", "a = 1_", "f(a for a in b, c)"]


def method(body: str) -> str:
    header = "class A(B):\n  @d\n  async def f(\n    self, x='):',\n  ) -> C:  # why:\n"
    return f"{header}{indent(body, '    ')}\n  after = g()\n\ndef last(): return h()"


@pytest.mark.parametrize("body", PUT_OFF + AT_ONCE)
def test_two_steps_give_the_same_ir(body):
    text = method(body)
    assert outcome(in_two_steps, text) == outcome(lower, text)
    names = [function.qualname for function, _ in deferred(lower_outline(text).body)]
    assert names == (["A.f"] if body in PUT_OFF else [])


@pytest.mark.parametrize("body", INVALID)
def test_the_outline_alone_has_the_error_of_the_whole_file(body):
    text = "def valid():\n    a\n    b\n" + method(body)
    error = outcome(lower, text)
    assert isinstance(error, str)
    assert outcome(lower_outline, text) == error


def test_newer_syntax_in_one_body_does_not_hold_back_the_others():
    text = "def new():\n    try: a\n    except B, C: pass\n\ndef old():\n    a"
    assert "old" in [function.name for function, _ in deferred(lower_outline(text).body)]
    assert outcome(in_two_steps, text) == outcome(lower, text)
