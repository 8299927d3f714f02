"""Turns an entry point's graph into plain data and back, for the cache and for other processes.

A graph is a table of rows. Each is a scalar, or the number of a row that names a maker, followed by
those of its arguments. Only the classes of graphs can be named, so the data is never code. Places
in the source lie in a list of their own, and IR is named by its place in its module's outline. So
a graph whose code has only moved gives the same bytes.
"""

from __future__ import annotations

import dataclasses
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from functools import cache, partial
from operator import attrgetter
from types import FunctionType
from typing import Any, NamedTuple

from msgspec import Struct, msgpack

from stripelint.graph import conditions, logic, steps, values, vocabulary
from stripelint.graph.steps import Resource
from stripelint.graph.values import Class, Column, Site, Value
from stripelint.interpreter import scopes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine, Run
from stripelint.interpreter.program import Address
from stripelint.interpreter.scenario import Scenarios
from stripelint.interpreter.scopes import Closure, Namespace
from stripelint.libraries.stripe.stripe_api import Method
from stripelint.libraries.web import frameworks
from stripelint.libraries.web.framework import Framework
from stripelint.project import ModuleRef
from stripelint.syntax import ir

_MODULES = (conditions, logic, steps, values, vocabulary)
_SCALARS = (str, int, float, bool, type(None))
_PLACE = re.compile(r"(.+\.\w+):\d+")
_FRAMEWORKS = {each.name: each for each in (*frameworks.ALL, frameworks.UNKNOWN)}


class UnpackableError(Exception):
    """The graph holds something that could not be made again."""


class Packed(NamedTuple):
    rows: bytes
    sites: list[Site]


def pack(m: Machine, root: object) -> Packed:
    packer = _Packer(m)
    try:
        return Packed(zlib.compress(msgpack.encode(packer.table(root)), level=1), packer.sites)
    except (OverflowError, UnicodeEncodeError) as error:
        raise UnpackableError(type(error).__name__) from None


def unpack(m: Machine, packed: Packed) -> Any:
    makers = _makers() | {
        "site": iter(packed.sites).__next__,
        "node": lambda *address: m.program.at(Address(*address)),
        "module": partial(scopes.namespace_of, m),
    }
    table: list[Any] = [None]
    append, get = table.append, table.__getitem__
    for row in msgpack.decode(zlib.decompress(packed.rows)):
        if type(row) is list:
            maker, *parts = map(get, row)
            append(maker(*parts))
        else:
            append(makers[row[""]] if type(row) is dict else row)
    return table[-1]


class _Packer:
    def __init__(self, m: Machine) -> None:
        self.sites: list[Site] = []
        self._program = m.program
        self._rows: list[object] = [None]
        self._by_identity: dict[int, int] = {}
        self._by_content: dict[object, int] = {}
        self._alive: list[object] = []
        self._unfilled: list[tuple[int, str, Sequence[object]]] = []
        self._constants = {id(each): name for name, each in _constants().items()}

    def table(self, root: object) -> list[object]:
        number = self._add(root)
        # Every cycle passes through something that is made empty, and filled in the end.
        for shell, filler, parts in self._unfilled:
            self._rows.append((self._maker(filler), shell, *self._numbers(parts)))
        last = (self._maker("same"), number)
        return [*self._rows[1:], last]

    def _numbers(self, parts: Sequence[object]) -> list[int]:
        known = self._by_identity.get
        return [known(id(each)) or self._add(each) for each in parts]

    def _add(self, it: Any) -> int:
        kind = type(it)
        if kind is tuple:
            number = self._made("tuple", it)
        elif kind in _SCALARS:
            number = self._scalar(it)
        elif kind is Site:
            number = self._site(it)
        elif id(it) in self._constants:
            number = self._made("constant", (self._constants[id(it)],))
        elif (kind is Resource or kind is Column) and it.model and _is_local(it.model):
            # The rules compare models, and ask what they derive from.
            raise UnpackableError(it.model.name)
        elif layout := _layouts().get(kind):
            parts = layout.parts(it)
            if layout.is_mutable:
                number = self._shell(layout.name, parts)
            else:
                number = self._made(layout.name, parts, is_unique=layout.is_unique)
        else:
            number = self._special(it)
        self._by_identity[id(it)] = number
        self._alive.append(it)
        return number

    def _special(self, it: object) -> int:
        # No rule runs what it finds in a graph, so what only running needs is left out.
        if type(it) in (object, FunctionType, partial):
            return self._scalar(None)
        match it:
            case dict():
                return self._shell("dict", (*it, *it.values()))
            case list():
                return self._shell("list", it)
            case set():
                return self._shell("set", self._ordered(it))
            case frozenset():
                return self._made("frozenset", self._ordered(it))
            case ir.Function() | ir.Class() if address := self._program.address(it):
                return self._made("node", address)
            case Class():
                return self._made("class", (it.definition, it.members.parent), is_unique=True)
            case Namespace(owner=Class() as owner):
                return self._made("members", (owner,))
            case Namespace(parent=None):
                return self._made("module", (it.path,))
            case Closure():
                return self._made("closure", (it.parent, it.path), is_unique=True)
            case Framework() if _FRAMEWORKS.get(it.name) is it:
                return self._made("framework", (it.name,))
            case Scenarios():
                return self._made("scenarios", (it.types, tuple(it.named.items())))
        raise UnpackableError(type(it).__name__)

    def _ordered(self, items: set[Any] | frozenset[Any]) -> list[object]:
        if all(type(each) is str for each in items):
            return sorted(items)
        return sorted(items, key=lambda each: self._program.address(each) or ())

    def _scalar(self, it: object) -> int:
        # Such a text would not move with its code.
        if type(it) is str and ":" in it and (place := _PLACE.fullmatch(it)):
            self._program.pin(place[1])
        return self._row((type(it), it), it)

    def _site(self, site: Site) -> int:
        if (Site, site) not in self._by_content:
            self.sites.append(site)
        return self._row((Site, site), (self._maker("site"),))

    def _maker(self, name: str) -> int:
        return self._by_content.get(name) or self._row(name, {"": name})

    def _made(self, maker: str, parts: Sequence[object], *, is_unique: bool = False) -> int:
        row = (self._maker(maker), *self._numbers(parts))
        return self._row(object() if is_unique else row, row)

    def _shell(self, maker: str, parts: Sequence[object]) -> int:
        number = self._made(maker, (), is_unique=True)
        if parts:
            self._unfilled.append((number, f"fill {maker}", parts))
        return number

    def _row(self, key: object, row: object) -> int:
        number = self._by_content.setdefault(key, len(self._rows))
        if number == len(self._rows):
            self._rows.append(row)
        return number


def _is_local(cls: Class) -> bool:
    """Whether a function makes it, so that it would be unpacked as a copy."""
    scope = cls.members.parent
    return not isinstance(scope, Namespace) or bool(scope.owner and _is_local(scope.owner))


class _Layout(NamedTuple):
    name: str
    parts: Callable[[Any], Sequence[object]]
    is_mutable: bool = False
    is_unique: bool = False
    """Whether two with the same parts are still two."""


def _classes() -> Iterator[type]:
    found: list[type] = [Value, steps.Step]
    for each in found:
        found += each.__subclasses__()
    yield from (each for each in found if each is not Class)
    yield from (Arguments, Method, ModuleRef, Run)
    for module in _MODULES:
        own = (each for each in vars(module).values() if isinstance(each, type))
        yield from (
            each for each in own if each.__module__ == module.__name__ and each is not Class
        )


def _fields(kind: type) -> tuple[str, ...]:
    return tuple(each.name for each in dataclasses.fields(kind))


def _getter(names: Sequence[str]) -> Callable[[Any], Sequence[object]]:
    return attrgetter(*names) if len(names) > 1 else lambda it: [getattr(it, n) for n in names]


@cache
def _layouts() -> dict[type, _Layout]:
    layouts: dict[type, _Layout] = {}
    for kind in _classes():
        name = f"{kind.__module__}.{kind.__qualname__}"
        if issubclass(kind, Struct):
            is_unique = not kind.__struct_config__.eq
            layouts[kind] = _Layout(name, _getter(kind.__struct_fields__), is_unique=is_unique)
        elif issubclass(kind, Enum):
            layouts[kind] = _Layout(name, lambda it: (it.name,))
        elif issubclass(kind, tuple):
            layouts[kind] = _Layout(name, tuple)
        elif dataclasses.is_dataclass(kind):
            options = vars(kind)["__dataclass_params__"]
            layouts[kind] = _Layout(
                name, _getter(_fields(kind)), not options.frozen, not options.eq
            )
    return layouts


@cache
def _constants() -> dict[str, object]:
    """The values that are told by their identity."""
    return {
        f"{module.__name__}.{name}": each
        for module in _MODULES
        for name, each in vars(module).items()
        if isinstance(each, Value | conditions.Unread)
    }


@cache
def _makers() -> dict[str, Callable[..., object]]:
    makers: dict[str, Callable[..., object]] = {
        "same": lambda it: it,
        "tuple": lambda *items: items,
        "frozenset": lambda *items: frozenset(items),
        "dict": dict,
        "list": list,
        "set": set,
        "fill dict": lambda it, *all_: it.update(zip(all_, all_[len(all_) // 2 :], strict=False)),
        "fill list": lambda it, *items: it.extend(items),
        "fill set": lambda it, *items: it.update(items),
        "constant": _constants().__getitem__,
        "class": scopes.define_class,
        "members": attrgetter("members"),
        "closure": lambda parent, path: Closure({}, parent, path),
        "framework": _FRAMEWORKS.__getitem__,
        "scenarios": _scenarios,
    }
    for kind, layout in _layouts().items():
        if layout.is_mutable:
            makers[layout.name] = partial(object.__new__, kind)
            makers[f"fill {layout.name}"] = partial(_fill, _fields(kind))
        elif issubclass(kind, Enum):
            makers[layout.name] = kind.__members__.__getitem__
        elif dataclasses.is_dataclass(kind):
            makers[layout.name] = partial(_by_keyword, kind, _fields(kind))
        else:
            makers[layout.name] = kind
    return makers


def _fill(names: tuple[str, ...], it: object, *parts: object) -> None:
    for name, part in zip(names, parts, strict=True):
        setattr(it, name, part)


def _by_keyword(kind: type, names: tuple[str, ...], *parts: object) -> object:
    return kind(**dict(zip(names, parts, strict=True)))


def _scenarios(types: tuple[str, ...], named: tuple[tuple[str, Site | None], ...]) -> Scenarios:
    scenarios = Scenarios(types)
    scenarios.named.update(named)
    return scenarios
