"""For how long a key is kept, and by whom."""

from __future__ import annotations

import math
import re

from msgspec.structs import replace

from stripelint import guesses
from stripelint.graph import conditions
from stripelint.graph.steps import Effect, Query
from stripelint.graph.values import (
    NONE,
    Const,
    Fresh,
    Record,
    Ref,
    Site,
    Term,
    Value,
    options,
    sources,
    text_of,
)
from stripelint.graph.vocabulary import Conflict
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import settings
from stripelint.libraries.stores.description import Expiry

_DJANGO_TIMEOUT = 300
_FOR_EVER = 1e15
_CLOCKS = (
    "time.time",
    "datetime.datetime.now",
    "datetime.datetime.utcnow",
    "django.utils.timezone.now",
)
_UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_SHARED_BACKEND = re.compile(
    rb"cache\.backends\.(?!locmem|dummy)|RedisCache|CACHE_URL|\.cache(_url)?\("
)
"""A branch of the settings, or another file of them, may choose one of these."""
_SETS_CACHES = re.compile(rb"\bCACHES\b")
_IS_SETTINGS = re.compile(rb"\bINSTALLED_APPS\s*=")


def lifetime(expiries: tuple[Expiry, ...], arguments: Arguments, default: float | None) -> float:
    """In seconds. What is not known counts as for ever."""
    for each in expiries:
        if given := arguments.get(each.position, each.keyword):
            return seconds(given, each.unit, is_moment=each.is_moment)
    return math.inf if default is None or arguments.more_keywords else default


def of_item(write: Effect) -> float | None:
    """DynamoDB deletes an item once the time in its TTL attribute has passed."""
    tested = {each.column for each in write.where}
    for column, value in write.values.items():
        if guesses.is_time_to_live(column) and column not in tested:
            return seconds(value, 1, is_moment=True)
    return math.inf if write.conflict is Conflict.UPDATE else None


def seconds(value: Value, unit: float = 1, *, is_moment: bool = False) -> float:
    """A number or a `timedelta`, or the time from now to a moment; infinite if not known."""
    if is_moment != any(isinstance(atom, Fresh) for atom in sources(value)):
        return math.inf
    amounts = (_amount(each, unit) for each in options(value))
    return max(each if each > 0 else math.inf for each in amounts)


def window(read: Effect) -> float:
    """How far back a look-up goes, as with `created >= now() - timedelta(hours=1)`."""
    bounds = (each.value for each in conditions.required(read) if each.op in (">", ">="))
    ages = (-_amount(each, 1) for each in bounds if any(type(a) is Fresh for a in sources(each)))
    return min((age for age in ages if age > 0), default=math.inf)


def _amount(value: Value, unit: float) -> float:
    """In seconds, with the present as zero; NaN if it is not known."""
    match value:
        case Const(value=int(number) | float(number)):
            return number * unit if abs(number) < _FOR_EVER else math.nan
        case Fresh():
            return 0 if value.call in _CLOCKS else math.nan
        case Term(op="+", args=(left, right)):
            return _amount(left, unit) + _amount(right, unit)
        case Term(op="-", args=(left, right)):
            return _amount(left, unit) - _amount(right, unit)
        case Term(op="*", args=(left, right)):
            return _amount(left, unit) * _amount(right, 1)
        case Term(op="int" | "float" | "round" | "str" | "text" | "timestamp", args=(inner,)):
            return _amount(inner, unit)
        case Ref(name="datetime.timedelta()" | "datetime.timedelta().total_seconds()"):
            made = value.base if value.base and value.last != "timedelta" else value
            parts = (*zip(("days", "seconds"), made.args, strict=False), *made.keywords)
            return sum(_amount(part, _UNITS.get(name, math.nan)) for name, part in parts)
    return math.nan


def of_django(m: Machine, state: State, query: Query, site: Site) -> Query:
    """The default cache, as the settings have it. Without any, each process keeps its own."""

    def matching(pattern: re.Pattern[bytes]) -> list[str]:
        m.run.files.update(found := m.project.matching(pattern))
        return found

    if not matching(_SETS_CACHES):
        is_known = bool(matching(_IS_SETTINGS))
        return replace(query, is_local=is_known, lifetime=_DJANGO_TIMEOUT if is_known else None)
    caches = settings.from_object(m, Ref("django.conf.settings"), "CACHES", site) or NONE
    defaults = [_entry(each, "default") for each in options(state.freeze(caches))]
    if not all(isinstance(each, Record) and not each.rest for each in defaults):
        return query
    timeouts = (_entry(each, "TIMEOUT") or Const(_DJANGO_TIMEOUT) for each in defaults)
    is_local = all("locmem" in (text_of(_entry(each, "BACKEND")) or "") for each in defaults)
    return replace(
        query,
        is_local=is_local and not matching(_SHARED_BACKEND),
        lifetime=max(seconds(each, 1) for each in timeouts),
    )


def _entry(record: Value | None, key: str) -> Value | None:
    return record.get(key) if isinstance(record, Record) else None
