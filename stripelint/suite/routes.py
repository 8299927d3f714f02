"""The URLs at which a handler is served, as far as the code shows them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from stripelint.interpreter.program import Definition
from stripelint.suite.interpreter import Interpreter
from stripelint.suite.names import Sources
from stripelint.suite.values import (
    HOLE,
    Arguments,
    Func,
    Items,
    Module,
    Origin,
    Outside,
    Scope,
    Value,
    text_of,
)
from stripelint.syntax import ir

_DECORATORS = ("get", "post", "route", "api_route")
_ROUTERS = ("include_router", "register_blueprint")
_PREFIXED_ROUTERS = ("mount", "add_router")
_VIEWS = ("add_url_rule", "add_api_route", "add_route", "add_post")
_MOUNTS = frozenset((*_ROUTERS, *_PREFIXED_ROUTERS, *_VIEWS, "add_resource"))
_MOUNTING = re.compile(rf"\.(?:{'|'.join(sorted(_MOUNTS))})\(".encode())
_APPLICATIONS = ("FastAPI", "Starlette", "Flask", "Quart")
_PARAMETER = re.compile(r"\(\?P<.*?>(?:[^()]|\([^()]*\))*\)|<[^<>/]*>|\{[^{}/]*\}")
_MAX_MOUNTS = 8


@dataclass(frozen=True, slots=True)
class Route:
    path: str
    """With a hole for each parameter, and for each prefix that could not be read."""
    name: str = ""
    """What `reverse` or `url_for` knows it by."""
    is_rooted: bool = False
    """Whether it was followed up to the application, so that no prefix is missing."""
    app: Origin | None = None
    """The application. The name of a factory ends in `()`."""


@dataclass(frozen=True, slots=True)
class _Mount:
    parent: Value | None
    child: Value
    prefix: str | None
    overrides: bool
    """Flask's prefix replaces the blueprint's own, where FastAPI's is put in front."""


class Routes:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._interpreter = Interpreter(sources)
        self._interpreter.fuel *= 10
        self._names = self._interpreter.names
        self._locals: dict[ir.Function, Scope] = {}
        self._factories: dict[Value, Origin] = {}

    def of(self, handler: Definition) -> list[Route]:
        owner = handler.within[-1] if handler.within else None
        view = Origin(handler.path, (owner if type(owner) is ir.Class else handler.function).name)
        found = list(self._decorated(handler))
        for mount in self._mounts if not found else ():
            if _is_view(mount.child, view):
                found += self._above(mount.parent, Route(mount.prefix or "", view.name), 0)
        if not found:
            found = [route for route, target in self._django if _is_view(target, view)]
        tidy = (replace(each, path=_PARAMETER.sub(HOLE, each.path)) for each in found)
        return list(dict.fromkeys(tidy))

    def _decorated(self, handler: Definition) -> Iterator[Route]:
        outer = next((each for each in handler.within if isinstance(each, ir.Function)), None)
        scope = self._inside(handler.path, outer) if outer else self._names.module(handler.path)
        for thunk in handler.function.decorators:
            mark = self._interpreter.thunk(thunk, scope)
            if not isinstance(mark, Outside) or mark.last not in _DECORATORS or not mark.arguments:
                continue
            path = _text(mark.arguments.get(0, "path", "rule"))
            name = text_of(mark.arguments.get(None, "name", "endpoint", "url_name"))
            route = Route(path or "", name or handler.function.name)
            yield from self._above(mark.base and mark.base.base, route, 0)

    def _above(self, router: Value | None, route: Route, depth: int) -> Iterator[Route]:
        """A route of `router`, as seen from the application."""
        if isinstance(router, Outside) and router.origin and not router.arguments:
            module = self._names.module(router.origin.path)
            router = self._names.own(module, router.origin.name) or router
        if not isinstance(router, Outside) or depth > _MAX_MOUNTS:
            yield route
            return
        own = _text((router.arguments or Arguments()).get(None, "prefix", "url_prefix")) or ""
        mounts = [each for each in self._mounts if _is_same(each.child, router)]
        for mount in mounts:
            is_replaced = mount.overrides and mount.prefix is not None
            prefix = _glued(mount.prefix or "", "" if is_replaced else own)
            longer = replace(route, path=_glued(prefix, route.path))
            yield from self._above(mount.parent, longer, depth + 1)
        if not mounts:
            is_app = router.last in _APPLICATIONS
            app = (router.origin or self._factories.get(router)) if is_app else None
            yield Route(_glued(own, route.path), route.name, is_app, app)

    def _inside(self, path: str, function: ir.Function) -> Scope:
        """The variables of a function that builds an application."""
        if function not in self._locals:
            func = Func(function, self._names.module(path))
            result, self._locals[function] = self._interpreter.enter(func, Arguments())
            if function.name == function.qualname and all(p.default for p in function.params):
                self._factories[result] = Origin(path, f"{function.name}()")
        return self._locals[function]

    @cached_property
    def _mounts(self) -> list[_Mount]:
        for path in self._sources.project.matching(_MOUNTING):
            module = self._names.module(path)
            for unit in self._sources.units(path):
                if not _MOUNTS.isdisjoint(unit.words):
                    self._names.run(unit, module)
            for each in self._sources.program.definitions(path):
                if not each.within and not _MOUNTS.isdisjoint(each.function.words):
                    self._inside(path, each.function)
        calls = (call for call in self._interpreter.calls if call.callee.last in _MOUNTS)
        return [mount for call in calls if (mount := _mount(call.callee, call.arguments))]

    @cached_property
    def _django(self) -> list[tuple[Route, Value]]:
        """Each view in the URL tables, under the table that no other includes."""
        included: set[str] = set()
        tables = {
            path: list(self._table(path, "", (), included))
            for path in self._sources.project.containing("urlpatterns")
        }
        return [row for path, rows in tables.items() if path not in included for row in rows]

    def _table(
        self, path: str, prefix: str, chain: tuple[str, ...], included: set[str]
    ) -> Iterator[tuple[Route, Value]]:
        pending = [(self._names.own(self._names.module(path), "urlpatterns"), prefix)]
        seen = set()
        for entry, start in pending:
            if (id(entry), start) in seen or len(start) > 1000:
                continue
            seen.add((id(entry), start))
            if isinstance(entry, Items):
                pending += [(each, start) for each in entry.items]
            elif file := self._included(path, entry):
                included.add(file)
                if file not in (*chain, path) and len(chain) < _MAX_MOUNTS:
                    yield from self._table(file, start, (*chain, path), included)
            elif isinstance(entry, Outside) and (arguments := entry.arguments):
                target = arguments.get(1, "view")
                if entry.last not in ("path", "re_path", "url") or target is None:
                    pending += [(each, start) for each in arguments.positional]
                    continue
                whole = start + _plain(_text(arguments.get(0, "route")) or "", entry.last)
                if isinstance(target, Outside) and target.last == "include":
                    pending.append((target, whole))
                else:
                    name = text_of(arguments.get(None, "name")) or ""
                    yield Route(f"/{whole}", name, is_rooted=True), target

    def _included(self, path: str, entry: Value | None) -> str | None:
        if isinstance(entry, Outside) and entry.origin and entry.last == "urlpatterns":
            return entry.origin.path
        name = text_of(entry)
        found = self._sources.project.resolve(path, name, 0) if name and "." in name else None
        return entry.file if isinstance(entry, Module) else found.file if found else None


def _mount(callee: Outside, arguments: Arguments) -> _Mount | None:
    name = callee.last
    if name in _ROUTERS:
        child, prefix = arguments.get(0, "router"), arguments.get(None, "prefix", "url_prefix")
    elif name == "add_resource":
        child, prefix = arguments.get(0), arguments.get(1)
    else:
        place = 2 if name == "add_url_rule" else 1
        child, prefix = arguments.get(place, "view_func", "endpoint", "app"), arguments.get(0)
    overrides = name == "register_blueprint"
    return _Mount(callee.base, child, _text(prefix), overrides) if child else None


def _text(value: Value | None) -> str | None:
    text = text_of(value)
    return HOLE if value and text is None else text


def _plain(pattern: str, kind: str) -> str:
    if kind == "path":
        return pattern
    bare = _PARAMETER.sub(HOLE, pattern).lstrip("^").rstrip("$").replace("/?", "/")
    return re.sub(r"\\(\W)", r"\1", bare)


def _glued(prefix: str, path: str) -> str:
    return f"{prefix.rstrip('/')}/{path.lstrip('/')}" if prefix and path else prefix or path


def _is_same(value: Value, router: Outside) -> bool:
    if isinstance(value, Outside) and value.origin and not value.arguments:
        return value.origin == router.origin
    return value is router


def _is_view(value: Value, view: Origin) -> bool:
    """Also through `View.as_view()`, and through wrappers such as `csrf_exempt(view)`."""
    if not isinstance(value, Outside):
        return False
    if value.origin and (value.origin.path, value.origin.name.partition(".")[0]) == view:
        return True
    inner = value.arguments.get(0) if value.arguments else None
    return inner is not None and _is_view(inner, view)
