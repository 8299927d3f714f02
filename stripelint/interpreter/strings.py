"""Methods of strings, and of the values that stand for strings."""

from __future__ import annotations

import re

from msgspec.structs import replace

from stripelint.graph.values import (
    UNKNOWN,
    Const,
    Fresh,
    PerType,
    Seq,
    Setting,
    Term,
    Value,
    derived,
    literals,
    sources,
    term,
    text_of,
)
from stripelint.interpreter import containers, floats, operators
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State

SAME_TEXT = frozenset(
    "encode decode strip lstrip rstrip hexdigest digest hex get_secret_value read".split()
)
_FOLDED = frozenset(
    "lower upper casefold title capitalize replace split rsplit partition rpartition startswith "
    "endswith removeprefix removesuffix strip lstrip rstrip count find".split()
)
COARSE = "coarse"
"""The operator of a term that is a moment, cut down to a minute or more."""
_FIELD = re.compile(r"\{(\w*)[^{}]*\}")


def call_method(m: Machine, state: State, subject: Value, name: str, arguments: Arguments) -> Value:
    arguments = arguments.frozen(state)
    if isinstance(subject, PerType) and subject.is_identity and name in ("strip", "lower"):
        return subject
    if name in _FOLDED and (
        folded := operators.fold(
            lambda text, *rest: getattr(str, name)(text, *rest), subject, *arguments.positional
        )
    ):
        return folded
    if name in SAME_TEXT or (isinstance(subject, Setting) and name in ("lower", "upper")):
        return subject
    if isinstance(subject, Setting) and name == "split":
        # Splitting at white space leaves nothing of an empty default.
        is_gone = not arguments.positional and text_of(subject.default) == ""
        return Seq((replace(subject, default=None) if is_gone else subject,), exact=False)
    if isinstance(subject, Fresh) and _is_coarse(name, arguments):
        return derived()
    is_coarse = _is_coarse(name, arguments) or _drops_seconds(name, arguments)
    if (is_coarse or _is_cut_down(subject)) and is_moment(subject):
        return term(COARSE, subject, *arguments.all())
    if name == "quantize" or name.startswith("to_integral"):
        return term("round", subject)
    if name == "scaleb" and (product := floats.shifted(m, subject, arguments.get(0))):
        return product
    if name == "format" and (template := text_of(subject)):
        return _format(template, arguments)
    if name == "join" and isinstance(subject, Const) and arguments.positional:
        if folded := operators.fold(str.join, subject, arguments.positional[0]):
            return folded
        items = containers.elements(m, state, arguments.positional[0], None)
        parts = [part for item in items.items for part in (subject, state.freeze(item))][1:]
        return operators.text(parts) if items.exact else derived(*parts)
    if name == "timestamp" or (
        name in ("startswith", "endswith") and literals(Seq(arguments.all()))
    ):
        return term(name, subject, *arguments.all())
    return derived(subject, *arguments.all())


def is_moment(value: Value) -> bool:
    """Whether it comes from the clock, or from chance."""
    return any(isinstance(each, Fresh) for each in sources(value))


def _format(template: str, arguments: Arguments) -> Value:
    pieces = _FIELD.split(template)
    values = [
        arguments.get(int(name) if name.isdigit() else position, name) or UNKNOWN
        for position, name in enumerate(pieces[1::2])
    ]
    return operators.interpolate(pieces[::2], values)


def _is_coarse(method: str, arguments: Arguments) -> bool:
    """A date, or a minute, is chosen to stay the same for the attempts that a key covers."""
    layout = (text_of(arguments.get(0)) or "") if method == "strftime" else ""
    return method in ("date", "isocalendar") or (
        "%" in layout and not re.search("%[SsfTXc]", layout)
    )


def _drops_seconds(method: str, arguments: Arguments) -> bool:
    return method == "replace" and {"second", "microsecond"} <= arguments.keywords.keys()


def _is_cut_down(value: Value) -> bool:
    if isinstance(value, Term) and value.op in ("+", "-"):
        return _is_cut_down(value.args[0])
    return isinstance(value, Term) and value.op == COARSE
