"""Gets an entry point's runs: from the ledger if they still hold, or else by interpreting."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import fields
from functools import partial

from stripelint.cache import digest
from stripelint.entrypoints import packing
from stripelint.entrypoints.launch import launch
from stripelint.entrypoints.ledger import Facts, Ledger, Piece, to_bytes
from stripelint.entrypoints.packing import Packed, UnpackableError
from stripelint.graph.entries import Entry
from stripelint.interpreter.machine import Machine
from stripelint.libraries.web import views
from stripelint.libraries.web.framework import Framework
from stripelint.syntax import ir

_FLAGS = tuple(each.name for each in fields(Entry) if isinstance(each.default, bool))
_UNPACKED = (*_FLAGS, "path", "definition", "role", "event_types", "views", "load")
_PACKED = tuple(each.name for each in fields(Entry) if each.name not in _UNPACKED)


class _Focus(dict[ir.Function, bool]):
    """The functions that lead to Stripe. It remembers which it was asked about."""

    def __init__(self, functions: Collection[ir.Function]) -> None:
        self._functions = functions

    def __contains__(self, function: object) -> bool:
        assert isinstance(function, ir.Function)
        return self.setdefault(function, function in self._functions)


class Runner:
    def __init__(self, m: Machine, ledger: Ledger, describe: Callable[[Entry], Facts]) -> None:
        self._m = m
        self._ledger = ledger
        self._describe = describe
        self._digests: dict[Entry, str] = {}

    def run(self, entry: Entry, focus: Collection[ir.Function]) -> Facts:
        key = self._key(entry)
        self._digests[entry] = ""
        piece = self._ledger.recall(key)
        if piece and self._has_same_focus(piece, focus):
            self._restore(entry, piece)
        elif not self._ledger.is_kept:
            launch(self._m, entry, focus)
            return self._describe(entry)
        elif not (piece := self._interpret(entry, focus)):
            return self._describe(entry)
        self._ledger.keep(key, piece)
        self._digests[entry] = f"{key} {piece.digest}"
        return piece.facts

    def graphs(self, *groups: Collection[Entry]) -> str:
        """A digest of every graph, and of which are in each group. Empty if one has none."""
        places = [{entry: place for place, entry in enumerate(group)} for group in groups]
        parts = [
            f"{made} {_flags(entry)} {[each.get(entry) for each in places]}"
            for entry, made in self._digests.items()
        ]
        return digest(*parts) if all(self._digests.values()) else ""

    def _key(self, entry: Entry) -> str:
        place = entry.definition and self._m.program.address(entry.definition.function)
        framework = entry.framework and entry.framework.name
        return repr((entry.path, place, entry.role, framework, entry.event_types, _flags(entry)))

    def _has_same_focus(self, piece: Piece, focus: Collection[ir.Function]) -> bool:
        places = set(map(self._m.program.address, focus)) if piece.favoured else ()
        return all((place in places) is answer for place, answer in piece.favoured)

    def _interpret(self, entry: Entry, focus: Collection[ir.Function]) -> Piece | None:
        m, asked, imported = self._m, _Focus(focus), entry.framework
        with m.trail.apart() as part:
            m.program.module(entry.path)
            launch(m, entry, asked)
            facts = self._describe(entry)
            chosen = [*map(_views(m, entry, imported).index, entry.views)] if entry.views else []
            try:
                packed = packing.pack(m, (chosen, *(getattr(entry, name) for name in _PACKED)))
            except UnpackableError:
                return None
        favoured = [(at, answer) for f, answer in asked.items() if (at := m.program.address(f))]
        rows, sites = packed
        return Piece(to_bytes(part.used), favoured, facts, _flags(entry), digest(rows), rows, sites)

    def _restore(self, entry: Entry, piece: Piece) -> None:
        """Unpacking waits until the runs are asked for. After many edits they never are."""
        for name, value in piece.flags.items():
            setattr(entry, name, value)
        entry.load = partial(self._unpack, entry, piece, entry.framework)
        for name in (*_PACKED, "views"):
            delattr(entry, name)

    def _unpack(self, entry: Entry, piece: Piece, imported: Framework | None) -> None:
        m = self._m
        m.program.checkpoint()
        chosen, *values = packing.unpack(m, Packed(piece.rows, piece.sites))
        for name, value in zip(_PACKED, values, strict=True):
            setattr(entry, name, value)

        def find_views() -> None:
            entry.views = [_views(m, entry, imported)[place] for place in chosen]
            entry.load = None

        entry.load = find_views


def _flags(entry: Entry) -> dict[str, bool]:
    return {name: getattr(entry, name) for name in _FLAGS}


def _views(m: Machine, entry: Entry, imported: Framework | None) -> list[views.View]:
    assert entry.definition
    return views.of(m, entry.definition, imported)
