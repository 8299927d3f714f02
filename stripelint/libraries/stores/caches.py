"""For how long a key is kept, and by whom."""

from __future__ import annotations

import math
import re

from msgspec.structs import replace

from stripelint.graph.steps import Query
from stripelint.graph.values import NONE, Const, Record, Ref, Site, Term, Value, options, text_of
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import settings
from stripelint.libraries.stores.description import Expiry

_DJANGO_TIMEOUT = 300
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
            return max(seconds(option, each.unit) for option in options(given))
    return math.inf if default is None or arguments.more_keywords else default


def seconds(value: Value, unit: float = 1) -> float:
    """A number or a `timedelta`; infinite if it is neither."""
    if isinstance(value, Const) and isinstance(value.value, int | float) and value.value > 0:
        return value.value * unit
    if isinstance(value, Term) and value.op == "*":
        return unit * math.prod(map(seconds, value.args))
    if isinstance(value, Ref) and value.name == "datetime.timedelta()" and not value.args:
        return sum(seconds(part, _UNITS.get(name, math.inf)) for name, part in value.keywords)
    return math.inf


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
