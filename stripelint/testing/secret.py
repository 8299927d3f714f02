"""Finds where the application gets its signing secret, and runs it as if that were unset."""

import ast
import os
import sys
import tokenize
from collections.abc import Iterator, MutableMapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple
from unittest.mock import patch

from stripelint.testing.containment.stacks import is_own_file

_READERS = ("config", "env", "get", "getenv", "str")


class Source(NamedTuple):
    """An environment variable that the application can do without."""

    name: str
    default: str | None


def sources(secret: str) -> list[Source]:
    """Those that give `secret` now: by their value, or by their default as they are unset."""
    found = dict.fromkeys(each for module in _own_modules() for each in _read(module)[0])
    return [
        source
        for source in found
        if os.environ.get(source.name, source.default) == secret
        # A test's own set-up may fall back on the very value that it then exports.
        and not (source.name in os.environ and source.default == secret)
    ]


@contextmanager
def unset(source: Source, secret: str) -> Iterator[None]:
    modules = _own_modules()
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ))
        os.environ.pop(source.name, None)
        # An application that refuses to start without its secret never holds the default.
        if not any(source.name.lower() in _read(module)[1] for module in modules):
            for names in _namespaces(modules):
                for name in [n for n, v in names.items() if type(v) is str and v == secret]:
                    stack.callback(names.__setitem__, name, secret)
                    names[name] = source.default
        yield


def _namespaces(modules: list[ModuleType]) -> Iterator[MutableMapping[str, Any]]:
    """Where a setting is kept once it has been read."""
    values = [value for module in modules for value in vars(module).values()]
    if (conf := sys.modules.get("django.conf")) and conf.settings.configured:
        values += [conf.settings, conf.settings._wrapped]
    yield from map(vars, modules)
    for value in values:
        # Not `isinstance` or `vars`, which would wake a lazy proxy.
        if type(value) is dict:
            yield value
        elif type(value).__dictoffset__ and not issubclass(type(value), type | ModuleType):
            names = object.__getattribute__(value, "__dict__")
            if not type(value).__module__.startswith("stripelint"):
                yield names
            if issubclass(type(names.get("config")), dict):
                yield names["config"]


def _own_modules() -> list[ModuleType]:
    return [
        module
        for module in list(sys.modules.values())
        if type(module) is ModuleType
        and str(file := vars(module).get("__file__")).endswith(".py")
        and is_own_file(str(file))
    ]


@cache
def _read(module: ModuleType) -> tuple[list[Source], str]:
    """Its sources, and its text in lower case if it refuses to go on for want of a secret."""
    path = Path(str(module.__file__))
    if not path.is_file() or b"secret" not in path.read_bytes().lower():
        return [], ""
    with tokenize.open(path) as file:
        text = file.read()
    tree = ast.parse(text)
    fallbacks = {
        node.values[0]: node.values[-1]
        for node in ast.walk(tree)
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or)
    }
    found = [source for node in ast.walk(tree) for source in _sources(node, fallbacks)]
    return found, text.lower() if any(map(_insists, ast.walk(tree))) else ""


def _sources(node: ast.AST, fallbacks: dict[ast.expr, ast.expr]) -> Iterator[Source]:
    match node:
        case ast.Call(
            func=ast.Name(id=reader) | ast.Attribute(attr=reader),
            args=[ast.Constant(str(name)), *rest],
        ) if reader in _READERS and name.isupper():
            given = [*rest, *(k.value for k in node.keywords if k.arg == "default")]
            match fallbacks.get(node) or next(iter(given), None):
                case ast.Constant(str() | None as default):
                    yield Source(name, default)
                # The readers of django-environ and decouple raise when they have no default.
                case None if reader.startswith("get"):
                    yield Source(name, None)
        case ast.ClassDef(bases=bases) if any("Settings" in ast.unparse(base) for base in bases):
            for field in node.body:
                match field:
                    case ast.AnnAssign(ast.Name(name), value=ast.Constant(str() | None as default)):
                        yield Source(name.upper(), default)


def _insists(node: ast.AST) -> bool:
    if not isinstance(node, ast.If | ast.Assert) or "secret" not in ast.unparse(node.test).lower():
        return False
    if isinstance(node, ast.Assert):
        return not isinstance(node.test, ast.Compare | ast.Call)
    ends = ast.unparse(node.body[-1]).startswith(("raise", "sys.exit", "exit"))
    # A test of the signature takes the secret as an argument, and is no such refusal.
    return ends and not any(
        isinstance(call, ast.Call) and len(call.args) > 1 for call in ast.walk(node.test)
    )
