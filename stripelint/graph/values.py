"""Abstract values. Each says where it came from, which is all that the rules need to know."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

if TYPE_CHECKING:
    from stripelint.graph.steps import Context, Step
    from stripelint.interpreter.scopes import Namespace, Scope
    from stripelint.libraries.web.framework import Framework
    from stripelint.project import ModuleRef
    from stripelint.syntax import ir

Scalar: TypeAlias = str | int | float | bool | None
Path: TypeAlias = tuple[str, ...]
Key: TypeAlias = "Scalar | tuple[Scalar, ...] | Class"
"""What a table can be known to be keyed by."""

MAX_OPTIONS = 6
MAX_CALLABLES = 64
MAX_SOURCES = 48
MAX_TERM_DEPTH = 6
MAX_PATH = 8

# Path elements that no field can be named.
ELEMENT = "$item"
ROWS = "$rows"
COUNT = "$count"
CHANGED = "$changed"

RECEIPT = "receipt"
"""The operator of a term that wraps what a write changed, and is itself always true."""

OTHER = "(other)"
"""Stands for the event types that Stripe has yet to invent."""


class Site(NamedTuple):
    path: str
    line: int
    column: int
    function: str


class Value(Struct, frozen=True, cache_hash=True):
    """Immutable and hashable. What changes along a path lives in the `State`."""


class Atom(Value, frozen=True):
    """A value that counts as a source of whatever is computed from it."""


class Const(Value, frozen=True):
    value: Scalar
    site: Site | None = None


class Seq(Value, frozen=True):
    """A sequence; when not `exact`, some number of elements that are each one of `items`."""

    items: tuple[Value, ...]
    exact: bool = True


class Record(Value, frozen=True):
    """A mapping at one moment. `rest` holds whatever may supply further keys."""

    fields: tuple[tuple[Key, Value], ...]
    rest: tuple[Value, ...] = ()

    def get(self, key: Key) -> Value | None:
        return next((value for name, value in self.fields if name == key), None)


class Union(Value, frozen=True):
    options: tuple[Value, ...]


class Term(Value, frozen=True):
    """The result of an operator or a built-in function."""

    op: str
    args: tuple[Value, ...]
    sources: tuple[Atom, ...]
    depth: int


class Ref(Value, frozen=True):
    """Something outside the project, by qualified name. `()` in the name marks a call.

    The arguments are those of the last call, and `base` is what that call was made on.
    """

    name: str
    args: tuple[Value, ...] = ()
    keywords: tuple[tuple[str, Value], ...] = ()
    site: Site | None = None
    base: Ref | None = None
    sources: tuple[Atom, ...] = ()
    is_outcome: bool = False
    """Whether paths that end with this stay apart from others, as those with a response do."""
    connection: int | None = None
    """Which of its path's connections to a database it is, or was made from."""

    @property
    def package(self) -> str:
        return _package(self.name)

    @property
    def last(self) -> str:
        return _last(self.name)

    @property
    def receiver(self) -> Ref:
        """What it is an attribute of."""
        return replace(self, name=self.name.rpartition(".")[0])

    def argument(self, position: int | None, *names: str) -> Value | None:
        for name, value in self.keywords:
            if name in names:
                return value
        return self.args[position] if position is not None and position < len(self.args) else None


@lru_cache(maxsize=8192)
def _package(name: str) -> str:
    return name.partition(".")[0].removesuffix("()")


@lru_cache(maxsize=8192)
def _last(name: str) -> str:
    return name.rpartition(".")[2].removesuffix("()")


class Func(Value, frozen=True):
    function: ir.Function
    scope: Scope
    owner: Class | None = None
    receiver: Value | None = None
    marks: tuple[Ref, ...] = ()
    """The library decorators on it."""

    def mark(self, *names: str) -> Ref | None:
        for mark in self.marks:
            if _last(mark.name) in names:
                return mark
        return None


class Partial(Value, frozen=True):
    callee: Value
    args: tuple[Value, ...]
    keywords: tuple[tuple[str, Value], ...]


class Bound(Value, frozen=True):
    """A method that the analysis models, not yet called."""

    receiver: Value
    name: str


class Super(Value, frozen=True):
    receiver: Value
    after: Class


class Class(Value, frozen=True, eq=False):
    definition: ir.Class
    members: Namespace

    @property
    def name(self) -> str:
        return self.definition.name

    def __repr__(self) -> str:
        return self.name


class Module(Value, frozen=True):
    ref: ModuleRef


class Object(Value, frozen=True, eq=False):
    """Something mutable. `fields` is what it started with; a `State` holds the changes."""

    kind: Literal["instance", "dict", "list"]
    fields: dict[Key, Value]
    cls: Class | None = None
    site: Site | None = None
    owner: object = None
    """The stretch of path that made it. Until that path forks, no other can see the object."""


class PerType(Value, frozen=True, eq=False):
    """A value computed from the event's type, tabulated for each type that is still possible."""

    table: Mapping[str, object]
    is_identity: bool = False


class Request(Atom, frozen=True):
    """The HTTP request, or a part of it that is not yet data, such as its headers."""

    framework: Framework
    path: Path = ()


class Body(Atom, frozen=True):
    """The bytes of the request, or their decoding."""


class Header(Atom, frozen=True):
    name: str


class ClientInput(Atom, frozen=True):
    """A query, form or path parameter, or a cookie."""

    name: str
    site: Site
    is_cookie: bool = False


class Payload(Atom, frozen=True):
    """A path into the parsed request body: in a webhook, the event."""

    origin: Step
    path: Path = ()
    plain: bool = True
    """Whether it is ordinary data, as opposed to an object of the SDK."""
    schema: Class | None = None


class Result(Atom, frozen=True):
    """A path into what a step gave: a stored row, an object from Stripe, or an unknown."""

    step: Step
    path: Path = ()
    plain: bool = False


class Unknown(Atom, frozen=True):
    """A value that the analysis knows only by name."""

    name: str = ""
    path: Path = ()
    sources: tuple[Atom, ...] = ()
    is_parameter: bool = False
    """Whether a caller of the entry point would say what it is."""


class Setting(Atom, frozen=True):
    """A value from the environment. No `default` means that it is required."""

    name: str
    default: Value | None
    site: Site


class Column(Atom, frozen=True):
    """A stored field, named inside a query."""

    name: str
    model: Class | None = None


class Fresh(Atom, frozen=True):
    """A random value or a clock reading."""

    call: str
    site: Site
    context: Context


class LoopItem(Atom, frozen=True):
    loop: Site


class Summed(Atom, frozen=True):
    """Marks a value that was computed by adding to, or taking from, a stored field."""

    of: Result | Column | Unknown


class Serializes(Atom, frozen=True):
    """Marks an engine whose every transaction is serializable, and what is made from it."""


class Autocommits(Atom, frozen=True):
    """Marks a connection that commits each statement, and all that is made from it."""


class Truncated(Atom, frozen=True):
    """Marks `int(x * 100)` on a float."""

    site: Site
    is_early: bool = False
    """Whether it is `int(x) * 100` instead, which loses all the cents."""


class Digest(Atom, frozen=True):
    secret: Value
    message: Value
    site: Site


class SignatureMatch(Atom, frozen=True):
    """The outcome of comparing a digest with something."""

    digest: Digest
    constant_time: bool
    site: Site
    headers: tuple[str, ...] = ()
    """Those of the request that it is compared with."""


class Caught(Atom, frozen=True):
    """An exception that the analysis injected, known only by its classes."""

    lineage: tuple[str, ...]


ANY_EXCEPTION = ("Exception", "BaseException")

NONE = Const(None)
TRUE = Const(True)
FALSE = Const(False)
UNKNOWN = Term("unknown", (), (), 0)
UNBOUND = Term("unbound", (), (), 0)
LOST_CODE = Term("code", (), (), 0)
"""Some function, class or module that is not known, and may well be the project's own."""


def sources(value: Value | None) -> tuple[Atom, ...]:
    """The atoms that a value was computed from, in a stable order."""
    # This is the hottest function of the analysis, and `match` on classes is several times slower.
    if isinstance(value, (Term, Ref)):
        return value.sources
    if isinstance(value, Atom):
        return (value, *value.sources) if isinstance(value, Unknown) else (value,)
    if value is None or isinstance(value, Const):
        return ()
    if isinstance(value, Union):
        return sources_of(value.options)
    if isinstance(value, Seq):
        return sources_of(value.items)
    if isinstance(value, Record):
        return sources_of([field for _, field in value.fields] + list(value.rest))
    return sources(value.receiver) if isinstance(value, Bound) else ()


def sources_of(values: Iterable[Value]) -> tuple[Atom, ...]:
    found: list[Atom] = []
    for value in values:
        if type(value) is Term or type(value) is Ref:
            found += value.sources
        elif type(value) is not Const:
            found += sources(value)
    return tuple(dict.fromkeys(found) if len(found) > 1 else found)


def term(op: str, *args: Value, marks: Iterable[Atom] = ()) -> Term:
    atoms = tuple(dict.fromkeys((*marks, *sources_of(args))))[:MAX_SOURCES]
    depth = 1 + max((arg.depth for arg in args if isinstance(arg, Term)), default=0)
    if depth > MAX_TERM_DEPTH:
        return Term("derived", (), atoms, 0)
    return Term(op, args, atoms, depth)


def derived(*args: Value, marks: Iterable[Atom] = ()) -> Term:
    """Some value that depends on `args` in a way that is not worth keeping."""
    atoms = tuple(dict.fromkeys((*marks, *sources_of(args))))[:MAX_SOURCES]
    return Term("derived", (), atoms, 0)


def options(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Union) else (value,)


def join(values: Iterable[Value]) -> Value:
    """One value that stands for any of `values`."""
    alike = {_identity(o): o for value in values for o in options(value) if o is not UNBOUND}
    found = list(alike.values())
    if not found:
        return UNBOUND
    if len(found) == 1:
        return found[0]
    if len(found) > MAX_OPTIONS:
        # Keep what can be called or written to, and only the provenance of the rest.
        called = [v for v in found if is_code(v)]
        held = [v for v in found if isinstance(v, Object | Result | Payload) and not is_code(v)]
        kept = [*called[:MAX_CALLABLES], *held[: MAX_OPTIONS - 1]]
        kept += [LOST_CODE] if len(called) > MAX_CALLABLES else []
        rest = [v for v in found if v not in kept]
        found = [*kept, derived(*rest)] if rest else kept
    return Union(tuple(found)) if len(found) > 1 else found[0]


def is_code(value: Value) -> bool:
    """Whether a value is, or has methods that are, the project's own code."""
    if isinstance(value, Object):
        return value.cls is not None
    return isinstance(value, Func | Class | Partial | Module) or value is LOST_CODE


def _identity(value: Value) -> object:
    """Two paths that ran the same statement have the same result, for all that the rules care."""
    if isinstance(value, Result) and value.step.order >= 0:
        return value.step.site, value.step.context.calls, value.path
    return value


def extend(path: Path, name: str) -> Path:
    return (*path[: MAX_PATH - 1], name)


def text_of(value: Value | None) -> str | None:
    return value.value if isinstance(value, Const) and isinstance(value.value, str) else None


def is_none(value: Value | None) -> bool:
    return isinstance(value, Const) and value.value is None


def is_true(value: Value | None) -> bool:
    return isinstance(value, Const) and value.value is True


def literals(value: Value | None) -> list[Const]:
    """The constants that a value is, or holds directly."""
    match value:
        case Const():
            return [value]
        case Seq(items=inner) | Union(options=inner):
            return [const for part in inner for const in literals(part)]
        case Term(op="choice"):
            return literals(Seq(value.args[1:]))
    return []


def parts(value: Value) -> Iterator[Value]:
    """A value and all that it is built from, as far as its structure was kept."""
    yield value
    match value:
        case Seq(items=inner) | Union(options=inner) | Term(args=inner):
            pass
        case Record():
            inner = tuple(field for _, field in value.fields)
        case _:
            return
    for each in inner:
        yield from parts(each)


def numbers(value: Value) -> list[int]:
    return [each.value for each in literals(value) if isinstance(each.value, int)]


def value_of(key: Key) -> Value:
    if isinstance(key, tuple):
        return Seq(tuple(map(Const, key)))
    return key if isinstance(key, Class) else Const(key)
