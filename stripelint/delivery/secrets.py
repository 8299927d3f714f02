"""Signing secrets that are written in the code. Reports hide them."""

from collections.abc import Iterator
from dataclasses import dataclass

from stripelint.graph.values import Const, Setting, Site, Value, options


@dataclass(frozen=True, slots=True)
class KnownSecret:
    text: str
    site: Site
    setting: Setting | None
    """The setting of which it is the default."""


def written(value: Value, setting: Setting | None = None) -> Iterator[KnownSecret]:
    for option in options(value):
        if isinstance(option, Const) and isinstance(option.value, str) and option.site:
            yield KnownSecret(option.value, option.site, setting)
        elif isinstance(option, Setting) and option.default:
            yield from written(option.default, setting or option)
