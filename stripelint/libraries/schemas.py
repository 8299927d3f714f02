"""Classes that parse and dump their own data, as pydantic's do."""

from __future__ import annotations

from stripelint.graph.values import Body, Class, Object, Site, Value
from stripelint.interpreter import containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import REST, State
from stripelint.libraries import json_text

_PARSERS = frozenset(
    ("model_validate", "model_validate_json", "parse_obj", "parse_raw", "model_construct")
)
_DUMPERS = frozenset(("model_dump", "dict", "model_dump_json", "json"))


def _inherited(
    m: Machine,
    state: State,
    cls: Class,
    subject: Value,
    name: str,
    arguments: Arguments,
    site: Site,
) -> Value | None:
    if isinstance(subject, Class) and name in _PARSERS and arguments.positional:
        data = arguments.positional[0]
        if isinstance(data, Body) or name in ("model_validate_json", "parse_raw"):
            data = json_text.loaded(m, state, data, site)
        return Object("instance", {REST: data}, cls, site)
    if isinstance(subject, Object) and name in _DUMPERS:
        return containers.new_dict(containers.entries(state, subject))
    return None


def register(hooks: Hooks) -> None:
    hooks.inherited.add(_inherited)
