"""For how long a signature check accepts a delivery."""

import math
from collections.abc import Iterator

from stripelint.delivery import provenance
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Verify
from stripelint.graph.values import NONE, Const, Header, Ref, Setting, Term, Value, sources
from stripelint.libraries.stores import caches

LONGEST = 3600
"""Seconds. The SDK allows five minutes, and an hour is more than any clock is wrong by."""
_NO_LIMIT = (NONE, Const(0), Const(math.inf), Ref("math.inf"), Ref("sys.maxsize"))


def window(flow: Flow, check: Verify) -> float:
    """In seconds: infinite if the timestamp is not checked, and 0 if the limit is not known."""
    if check.how != "hmac":
        is_off = check.tolerance in _NO_LIMIT
        return math.inf if is_off else _seconds(check.tolerance)
    limits = [
        max(_numbers(each), default=0)
        for each in flow.tested
        if provenance.varies(each) and any(isinstance(atom, Header) for atom in sources(each))
    ]
    return min(limits, default=math.inf)


def _seconds(value: Value | None) -> float:
    if isinstance(value, Term) and value.op in ("int", "float") and value.args:
        return _seconds(value.args[0])
    if isinstance(value, Term) and value.op == "**":
        base, power = map(_seconds, value.args)
        return math.pow(min(base, LONGEST), min(power, 32)) if base and power else 0
    if isinstance(value, Ref) and value.last == "total_seconds":
        return _seconds(value.base)
    if isinstance(value, Setting):
        return _seconds(value.default)
    if isinstance(value, Const) and str(value.value).isdecimal():
        return float(str(value.value))
    span = caches.seconds(value) if value else math.inf
    return span if span < math.inf else 0


def _numbers(value: Value) -> Iterator[float]:
    """The spans in a comparison of times. One that is scaled may be in other units."""
    if seconds := _seconds(value):
        yield seconds
    elif isinstance(value, Term) and not _is_scaled(value):
        for each in value.args:
            yield from _numbers(each)


def _is_scaled(value: Value) -> bool:
    return (
        isinstance(value, Term)
        and not _seconds(value)
        and (value.op in ("*", "/", "//") or any(map(_is_scaled, value.args)))
    )
