"""Where a view stands in its application: the routers above it, and its address."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from stripelint.graph.values import (
    NONE,
    Class,
    Const,
    Func,
    Module,
    Object,
    Partial,
    Ref,
    Seq,
    Union,
    Value,
    is_none,
    options,
    text_of,
)
from stripelint.interpreter import classes, scopes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import Definition, spellings
from stripelint.interpreter.state import NOWHERE
from stripelint.libraries import registrations
from stripelint.libraries.registrations import Registration
from stripelint.libraries.web import frameworks
from stripelint.libraries.web.framework import Framework
from stripelint.syntax import ir

MAX_LEVELS = 8
_PREFIXES = ("prefix", "url_prefix", "path", "rule", "route", "uri")
_ROOT_URLS = re.compile(rb"""ROOT_URLCONF\s*=\s*["']([\w.]+)""")


class Link(NamedTuple):
    """A call that puts a view or a router into something else."""

    at: Registration
    parent: Value | None
    prefix: str | None
    """`None` if it could not be read."""
    options: Mapping[str, Value]
    child: Value | None = None
    """The argument that holds what was looked for."""


@dataclass(slots=True)
class Route:
    links: list[Link] = field(default_factory=list)
    """From the view up."""
    is_rooted: bool = False
    """Whether it was followed up to the application."""
    is_certain: bool = True
    """Whether it was found in only one place."""

    @property
    def prefixes(self) -> list[str | None]:
        """The parts of its path, from the application down. `None` for one that cannot be read."""
        parts: list[str | None] = []
        for below, link in zip([None, *self.links], self.links, strict=False):
            # Flask's prefix replaces the blueprint's own, where FastAPI's is put in front.
            if below and "url_prefix" in link.options:
                parts.pop()
            own = options_of(link.parent) if link.parent is not None and _is_method(link) else {}
            parts += [link.prefix, _prefix(own, None)]
        return parts[::-1]

    @property
    def address(self) -> str | None:
        """The path of its URL, if all of it is known and none of it varies."""
        if not (self.is_rooted and self.is_certain) or None in self.prefixes:
            return None
        whole = re.sub("/+", "/", "/".join(["", *filter(None, self.prefixes)]))
        return None if re.search(r"[<{(\[?*\\]", whole) else whole


def _is_method(link: Link) -> bool:
    """Whether the parent was there before, as opposed to being what the call made."""
    return not (isinstance(link.parent, Ref) and link.parent.last == link.at.name)


def options_of(owner: Value | None) -> Mapping[str, Value]:
    """The keywords that an application or a router was made with."""
    if isinstance(owner, Object):
        return {str(name): value for name, value in owner.fields.items()}
    return dict(owner.keywords) if isinstance(owner, Ref) else {}


def is_application(value: Value | None, framework: Framework) -> bool:
    if isinstance(value, Object) and value.cls:
        return any(name in framework.applications for name in spellings(value.cls.definition.bases))
    return isinstance(value, Ref) and any(
        f".{name}()" in value.name for name in framework.applications
    )


def decorated(m: Machine, definition: Definition) -> Link | None:
    """What a view's decorator says of its place."""
    found = registrations.found_in(m, definition.path, frameworks.ROUTE_DECORATORS)
    own = [at for at in found if at.decorated in (definition.function, *definition.within[-1:])]
    links = [
        _link(m, at, None) for at in own if at.call.args or at.call.keywords or at.name == "post"
    ]
    link = next((each for each in links if each.parent or each.prefix), None)
    if not (link and definition.within) or link.parent:
        return link
    # A controller may put a path of its own in front.
    owner = scopes.enclosing_scope(m, definition)[1]
    is_known = owner and classes.derives_from(m, owner, "Controller")
    front = text_of(classes.member(m, owner, "path") or Const("")) if owner and is_known else None
    return link._replace(prefix=None if None in (front, link.prefix) else f"{front}/{link.prefix}")


def tabled(m: Machine, framework: Framework, view: Func | Class) -> list[Link]:
    """The rows of routing tables that name a function or a class."""
    node = view.function if isinstance(view, Func) else view.definition
    names = framework.table_names or frozenset(framework.routers)
    naming = set(m.project.containing(node.name))
    paths = m.project.matching(registrations.pattern(names)) if names else []
    rows = (at for path in paths if path in naming for at in registrations.found_in(m, path, names))
    named = (at for at in rows if not at.decorated and _spells(m, at, node.name))
    return list(_holding(m, named, lambda part: _is_view(part, node)))


def _spells(m: Machine, at: Registration, name: str) -> bool:
    spelled = _spelled(m, at)
    aliases = (each.target for each in m.program.imports(at.path) if each.name == name)
    return name in spelled or not spelled.isdisjoint(aliases)


def _spelled(m: Machine, at: Registration) -> set[str]:
    """The names in a call's arguments, and in the statements of its module that set those."""

    def compute() -> set[str]:
        spelled = registrations.needed(at, at.arguments)[1]
        binders = scopes.namespace_of(m, at.path).binders
        units = (unit for name in spelled for unit in binders.get(name, ()))
        assignments = [unit for unit in units if isinstance(unit.code[-1], ir.Assign)]
        return spelled.union(*(unit.words for unit in assignments))

    return m.memo(("spelled", at), compute, set())


def _is_view(value: Value, node: ir.Function | ir.Class) -> bool:
    cls = value.cls if isinstance(value, Object) else value
    return (isinstance(value, Func) and value.function is node) or (
        isinstance(cls, Class) and cls.definition is node
    )


def contents(value: Value, depth: int = 4) -> Iterator[Value]:
    """A value, and what it lists or wraps."""
    yield value
    inner: tuple[Value, ...] = ()
    if isinstance(held := NOWHERE.freeze(value, 2), Seq | Union):
        inner = held.items if isinstance(held, Seq) else held.options
    elif isinstance(value, Ref) and value.last.islower():
        inner = value.args
    elif isinstance(value, Partial):
        inner = (value.callee,)
    elif isinstance(value, Func):
        inner = tuple(filter(None, [wrapped(value)]))
    for each in inner if depth else ():
        yield from contents(each, depth - 1)


def wrapped(func: Func) -> Value | None:
    """What a decorator's wrapper calls: that was the decorator's first variable."""
    cells = func.scope.cells.values() if isinstance(func.scope, scopes.Closure) else ()
    return next(iter(cells), None)


def innermost(func: Func) -> Func:
    """The function whose signature a framework reads, through `functools.wraps`."""
    mark = func.mark("wraps")
    inner = mark.argument(0) if mark else None
    return innermost(inner) if isinstance(inner, Func) else func


def _holding(
    m: Machine, candidates: Iterator[Registration], is_wanted: Callable[[Value], bool]
) -> Iterator[Link]:
    for at in candidates:
        for given in (registrations.evaluate(m, at, each) for each in at.arguments):
            if any(map(is_wanted, contents(given))):
                yield _link(m, at, given)
                break


def made_by(m: Machine, at: Registration) -> Ref:
    given = registrations.arguments(m, at)
    return Ref(f"?.{at.name}()", tuple(given.positional), tuple(given.keywords.items()), at.site)


def _link(m: Machine, at: Registration, child: Value | None) -> Link:
    given = registrations.arguments(m, at)
    parent = next(iter(options(registrations.receiver(m, at) or NONE)))
    if not registrations.identity(parent) and not at.decorated:
        # It is no method, so what it makes is the parent.
        parent = made_by(m, at)
    # aiohttp's `add_route` takes the verb first.
    first = next(
        (v for v in given.positional[:2] if v is not child and not (text_of(v) or "").isupper()),
        None,
    )
    prefix = _prefix(given.keywords, first)
    if prefix and at.name in ("re_path", "url"):
        prefix = prefix.lstrip("^").rstrip("$")
    return Link(
        at, parent if registrations.identity(parent) else None, prefix, given.keywords, child
    )


def _prefix(keywords: Mapping[str, Value], first: Value | None) -> str | None:
    given = next((keywords[name] for name in _PREFIXES if name in keywords), first)
    return "" if given is None or is_none(given) else text_of(given)


def climb(m: Machine, framework: Framework, own: Link | None, rows: list[Link]) -> Route:
    """The way up to the application, from the places where a view was found."""
    # A decorator that belongs to no router leaves the rest to a table.
    route = Route([own] if own and rows else [])
    links = rows or ([own] if own else [])
    while links and len(route.links) < MAX_LEVELS:
        route.is_certain &= len(links) == 1
        route.links.append(top := links[0])
        links = _above(m, framework, top) if top.parent else []
    if route.links:
        top = route.links[-1]
        route.is_rooted = is_application(top.parent, framework) or _is_root_table(m, top.at.path)
    return route


def _above(m: Machine, framework: Framework, link: Link) -> list[Link]:
    wanted = registrations.identity(link.parent)
    made = link.parent.site if isinstance(link.parent, Ref) else None
    home = made.path if made else link.at.path
    is_row = link.at.name in framework.routers

    def is_wanted(part: Value) -> bool:
        is_same = registrations.identity(part) == wanted
        return is_same or (is_row and _names_module(m, home, part, home))

    def search() -> list[Link]:
        found = registrations.find(m, frozenset(framework.routers))
        return list(_holding(m, (at for at in found if _may_reach(m, at, home)), is_wanted))

    holders = m.memo(("above", framework, wanted, home, is_row), search, [])
    return [each for each in holders if each.at.call is not link.at.call]


def _names_module(m: Machine, importer: str, value: Value, path: str) -> bool:
    """Django includes a whole module, which it may be given by name."""
    name = text_of(value) or ""
    module = m.project.resolve(importer, name, 0) if re.fullmatch(r"\w+(\.\w+)+", name) else None
    module = value.ref if isinstance(value, Module) else module
    return module is not None and module.file == path


def _may_reach(m: Machine, at: Registration, home: str) -> bool:
    """Whether a call's arguments could come from a file, judged without loading any other."""
    spelled = _spelled(m, at)
    if at.name.islower() and at.name in frameworks.TABLES and "include" not in spelled:
        return False
    local = (node for node in at.before if isinstance(node, ir.Import))
    imports = [each for each in (*m.program.imports(at.path), *local) if each.target in spelled]
    modules = [(each, m.project.resolve(at.path, each.module, each.level)) for each in imports]
    for each, module in modules:
        inner = m.project.submodule(module, each.name) if module and each.name else None
        file = (inner or module).file if module else None
        is_package = module and (file is None or file.endswith("__init__.py"))
        if file == home or (is_package and home.startswith(posixpath.dirname(file or ""))):
            return True
    return at.path == home or any(_names_module(m, at.path, Const(name), home) for name in spelled)


def _is_root_table(m: Machine, path: str) -> bool:
    settings = m.project.matching(_ROOT_URLS)
    named = ((file, name) for file in settings for name in _ROOT_URLS.findall(m.project.data(file)))
    modules = (m.project.resolve(file, name.decode(), 0) for file, name in named)
    return any(module and module.file == path for module in modules)
