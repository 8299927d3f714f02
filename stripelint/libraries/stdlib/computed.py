"""Calls that only compute or wrap a value."""

from __future__ import annotations

import fnmatch
import hashlib
import re
from collections.abc import Callable

from msgspec.structs import replace

from stripelint.graph.values import (
    NONE,
    UNKNOWN,
    Column,
    Const,
    Digest,
    Fresh,
    Func,
    PerType,
    Ref,
    Site,
    Value,
    derived,
    sources,
    text_of,
)
from stripelint.interpreter import floats, operators
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import known

_FRESH = re.compile(
    r"uuid\.uuid[1467]|uuid6\..*|secrets\.(token_.*|choice|rand.*)|random\..*|os\.urandom|ulid\..*"
    r"|nanoid\..*|shortuuid\..*|cuid.*|time\.(time|time_ns|monotonic|perf_counter)"
    r"|datetime\.datetime\.(now|utcnow)|django\.utils\.timezone\.now|arrow\.(now|utcnow)"
    r"|pendulum\.now|django\.utils\.crypto\.get_random_string"
)

_MATCHERS: dict[str, Callable[[str, str], object]] = {
    **dict.fromkeys(("fnmatch.fnmatch", "fnmatch.fnmatchcase"), fnmatch.fnmatchcase),
    "re.match": re.match,
    "re.fullmatch": re.fullmatch,
    "re.search": re.search,
}
_MESSAGE = "$message"
_MAX_REPEATS = 3
_MAX_NAME = 80


def _is_cheap(pattern: str) -> bool:
    repeats = re.findall(r"[*+{]|(?<!\()\?", pattern)
    return (
        len(pattern) < 200 and len(repeats) <= _MAX_REPEATS and not re.search(r"\)[*+{]", pattern)
    )


def _substituted(pattern: Value, new: Value, text: Value) -> Value | None:
    """A method's name, made out of the event's type or the name of a class."""
    is_name = isinstance(text, PerType) or len(text_of(text) or "") in range(1, _MAX_NAME)
    if not (is_name and _is_cheap(text_of(pattern) or "")):
        return None
    try:
        return operators.fold(re.sub, pattern, new, text)
    except re.error:
        return None


def _matched(matcher: Callable[[str, str], object], first: Value, second: Value) -> Value | None:
    """Whether the event's type fits a pattern, unless matching it could take long."""
    pattern = text_of(first) or text_of(second) or ""
    if not (_is_cheap(pattern) and any(isinstance(each, PerType) for each in (first, second))):
        return None
    try:
        return operators.fold(lambda a, b: bool(matcher(a, b)), first, second)
    except re.error:
        return None


def _of_constant(m: Machine, callee: Ref, arguments: Arguments) -> Value | None:
    """The hash of a constant is a constant. One that is kept in a variable may be fed more."""
    given = None
    if callee.name in ("uuid.uuid3", "uuid.uuid5") and not sources(arguments.get(0)):
        given = arguments.get(1, "name")
    elif callee.package == "hashlib" and callee.last == "hexdigest" and m.call:
        is_chained = getattr(getattr(m.call.callee, "value", None), "id", "").startswith("$")
        given = callee.argument(0) if is_chained and len(callee.args) == 1 else None
    text = text_of(given)
    return Const(hashlib.sha256(text.encode(errors="replace")).hexdigest()) if text else None


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Value | None:
    name, first = callee.name, arguments.get(0)
    if name in known.IDENTITIES:
        return arguments.get(known.IDENTITIES[name])
    if _FRESH.fullmatch(name):
        return Fresh(name, site, m.context)
    if name in ("math.floor", "math.trunc") and first and floats.is_float(m, first):
        return floats.to_int(m, first, site)
    if name == "decimal.Decimal" and first and (inexact := floats.to_decimal(m, first)):
        return inexact
    if callee.package == "decimal" and callee.last == "scaleb":
        return floats.shifted(m, callee.receiver, first)
    if name in ("hmac.new", "hmac.digest", "hmac.HMAC"):
        return Digest(arguments.get(0, "key") or UNKNOWN, arguments.get(1, "msg") or UNKNOWN, site)
    if (
        callee.last in ("compare_digest", "constant_time_compare")
        and len(arguments.positional) == 2
    ):
        return operators.signature_match(
            arguments.positional[0], arguments.positional[1], site, True
        )
    if name in ("django.db.models.F", "tortoise.expressions.F") and (column := text_of(first)):
        return Column(column)
    if hashed := _of_constant(m, callee, arguments):
        return hashed
    if name in _MATCHERS and len(arguments.positional) == 2:
        return _matched(_MATCHERS[name], *arguments.positional)
    if (
        name in ("re.sub", "re.compile().sub")
        and len(given := (*callee.args[:1], *arguments.all())) == 3
    ):
        return _substituted(*given)
    if callee.name.startswith("re.compile().") and callee.args and first:
        matcher = _MATCHERS.get(f"re.{callee.last}")
        return _matched(matcher, callee.args[0], first) if matcher else None
    # `wraps(f)(wrapper)`, `app.task(...)(f)`: a decorator applied by hand.
    if isinstance(first, Func) and len(arguments.all()) == 1 and name.endswith("()"):
        return replace(first, marks=(*first.marks, callee))
    return None


def _of_digest(
    m: Machine, state: State, digest: Digest, name: str, arguments: Arguments, site: Site
) -> Value | None:
    """An HMAC that is given its message in parts."""
    fed = state.load(digest, _MESSAGE)
    if name == "update":
        state.store(digest, _MESSAGE, derived(fed or digest.message, *arguments.all()))
        return NONE
    return replace(digest, message=fed) if fed and name in ("digest", "hexdigest") else None


def register(hooks: Hooks) -> None:
    hooks.method.add(_of_digest, Digest)
