"""Picks the tests that could reach a handler, so that the others are never parsed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from stripelint.interpreter.program import code_of
from stripelint.project import SourceError
from stripelint.project.paths import is_within, parent
from stripelint.suite import collection
from stripelint.suite.addresses import SIGNATURE, Address, segments
from stripelint.suite.collection import Test
from stripelint.suite.names import Sources
from stripelint.suite.values import HOLE
from stripelint.syntax import ir

_CALLS = {"Harness": b"stripelint", "invoke_webhook_handlers": b""}
"""Calls that deliver to any handler, each with a word that the file must hold too."""
_TOPIC = re.compile("stripe|hook", re.IGNORECASE)
_SENDS = re.compile(r"^_?(post|send|deliver|fire|signed)(_|$)|stripe|harness", re.IGNORECASE)
_STRIPE = (b"stripe", b"evt_", b"checkout.session", b"payment_intent.", b"customer.subscription")
_MAX_FILES = 100
_URL = re.compile(r"/[\w/-]*hook|stripe[\w:-]*hook")
_URL_NAME = re.compile(r"hook_(url|path|endpoint)", re.IGNORECASE)


class Leads:
    """A lead is a URL, or the name of a handler or of something in the tests that holds a lead."""

    def __init__(self, sources: Sources, addresses: Sequence[Address]) -> None:
        self.unread: list[str] = []
        """The test files that may matter, and could not be read or are past the limit."""
        self._sources = sources
        self._parts = {(part.path, part.name) for each in addresses for part in each.parts}
        routes = [route for each in addresses for route in each.routes]
        ends = ([s for s in segments(route.path) if HOLE not in s][-1:] for route in routes)
        self._ends = sorted({f"/{end}" for found in ends for end in found})
        self._urls = _any_of(self._ends)
        self._url_names = {route.name for route in routes if route.name}
        self._data = dict(self._read())
        texts = (
            (path, (path.encode(errors="replace") + data).lower())
            for path, data in self._data.items()
        )
        self._on_topic = {path for path, text in texts if any(word in text for word in _STRIPE)}

    def tests(self) -> Iterator[Test]:
        own = {path: self._own(path) for path in self._data}
        known = {path: {*names} for path, names in own.items() if names or self._has_url(path)}
        pending = set(known)
        shared: dict[str, set[str]] = {}
        while pending and len(shared) < _MAX_FILES:
            path = min(pending, key=lambda each: (each not in self._on_topic, each))
            pending.remove(path)
            helpers = self._spread(path, known[path]) - shared.setdefault(path, set())
            shared[path] |= helpers
            for user, names in self._users(path, helpers):
                if not names <= known.setdefault(user, {*own[user]}):
                    known[user] |= names
                    pending.add(user)
        self.unread += sorted(pending)
        for path in sorted(shared):
            names = known[path]
            if self._sources.program.module(path) is None:
                self.unread.append(path)
            for test in collection.tests_in(self._sources, path):
                if self._mentions(test.function, names) or not names.isdisjoint(test.owners):
                    yield test

    def _read(self) -> Iterator[tuple[str, bytes]]:
        # Every file is read, which makes a stored result depend on all of them.
        for path in self._sources.project.tests:
            try:
                yield path, self._sources.project.text(path).encode()
            except SourceError:
                self.unread.append(path)

    def _has_url(self, path: str) -> bool:
        data = self._data[path]
        is_named = any(f"{n}{quote}".encode() in data for n in self._url_names for quote in "\"'")
        if is_named or any(url.encode() in data for url in self._ends):
            return is_named or bool(self._urls.search(data.decode("latin-1")))
        text = data.decode("latin-1") if path in self._on_topic else ""
        return any(each.search(text) for each in (_URL, _URL_NAME, SIGNATURE))

    def _own(self, path: str) -> set[str]:
        """The handlers' functions that a file may mean. Their names alone can be common ones."""
        data = self._data[path]
        names = {name for name, sign in _CALLS.items() if name.encode() in data and sign in data}
        for home, name in self._parts:
            if name.encode() in data:
                module = PurePosixPath(home.removesuffix("/__init__.py")).with_suffix("")
                *folder, stem = (each.encode() for each in module.parts[-2:])
                package = re.escape(b"".join(folder))
                if package and is_within(path, parent(home)):
                    package = rb"(?:%b|from \.*)" % package
                imports = rb"%b(?:\.| import [\w\s,(]*?|)\b%b\b" % (package, re.escape(stem))
                is_telling = path in self._on_topic and _TOPIC.search(f"{path} {name}")
                if is_telling or (stem in data and re.search(imports, data)):
                    names.add(name)
        return names

    def _spread(self, path: str, names: set[str]) -> set[str]:
        """Add to `names` all that a file defines with a lead in it, and give those."""
        units = self._sources.units(path)
        helpers: set[str] = set()
        size = -1
        while size != len(names):
            size = len(names)
            for unit in units:
                node = unit.code[-1]
                if isinstance(node, ir.Import):
                    helpers.update(unit.binds if node.name in names else ())
                elif any(self._mentions(each, names) for each in (unit, *_helpers_in(node))):
                    renamed = unit.strings if {"fixture", "name"} <= set(unit.words) else ()
                    helpers.update(unit.binds, renamed)
            names |= helpers
        is_test = PurePosixPath(path).name.startswith("test_")
        imported = {node.target for node in self._sources.program.imports(path) if is_test}
        return {name for name in helpers - imported if not name.startswith("test_")}

    def _users(self, path: str, helpers: set[str]) -> Iterator[tuple[str, set[str]]]:
        """The files that may import helpers from a file, or get them as fixtures."""
        location = PurePosixPath(path)
        stem = (location.parent.name if location.stem == "__init__" else location.stem).encode()
        has_fixtures = b"fixture" in self._data[path] and not location.stem.startswith("test")
        folder = parent(path) if location.stem == "conftest" else ""
        for user, data in self._data.items() if helpers else ():
            is_near = stem in data or (has_fixtures and is_within(user, folder))
            used = {name for name in helpers if name.encode() in data} if is_near else set()
            # `webhook` may be a fixture for the project's own, outgoing webhooks.
            if user not in self._on_topic and parent(user) != parent(path):
                used = set(filter(_SENDS.search, used))
            if user != path and used:
                yield user, used

    def _mentions(self, code: ir.Unit | ir.Function, names: set[str]) -> bool:
        return (
            not names.isdisjoint(code.words)
            or any(SIGNATURE.search(word) or _URL_NAME.search(word) for word in code.words)
            or any(map(self._is_lead, code.strings))
            or (isinstance(code, ir.Function) and any(p.name in names for p in code.params))
        )

    def _is_lead(self, text: str) -> bool:
        is_named = re.split("[:.]", text)[-1] in self._url_names
        return is_named or any(each.search(text) for each in (self._urls, SIGNATURE, _URL))


def _helpers_in(node: ir.Instruction) -> Iterator[ir.Function | ir.Unit]:
    if isinstance(node, ir.Function):
        yield node
    elif isinstance(node, ir.Class):
        yield from node.body
        for member in code_of(node):
            yield from _helpers_in(member)


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"(?:{'|'.join(map(re.escape, texts)) or '(?!)'})(?![\w-])")
