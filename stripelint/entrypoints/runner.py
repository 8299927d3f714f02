"""Gets an entry point's runs: from the ledger if they still hold, from a fork, or by itself."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING

from stripelint.cache import digest
from stripelint.entrypoints import packing
from stripelint.entrypoints.facts import Facts, describe
from stripelint.entrypoints.launch import launch
from stripelint.entrypoints.ledger import Ledger, Piece, to_bytes
from stripelint.entrypoints.packing import Packed, UnpackableError
from stripelint.graph.entries import Entry
from stripelint.interpreter.machine import Machine
from stripelint.libraries.web import views
from stripelint.libraries.web.framework import Framework
from stripelint.syntax import ir

if TYPE_CHECKING:
    from stripelint.entrypoints.forks import Forks

WORTH_FORKS = 1.0
"""The seconds of interpreting after which a project is taken to need more cores."""
_MIN_EXPECTED = 4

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
    def __init__(self, m: Machine, ledger: Ledger) -> None:
        self._m = m
        self._ledger = ledger
        self._digests: dict[Entry, str] = {}
        self._expected: dict[str, tuple[Entry, Collection[ir.Function]]] = {}
        self._forks: Forks | None = None
        self._seconds = 0.0

    def expect(self, entries: Iterable[Entry], focus: Collection[ir.Function]) -> None:
        """Say that these are likely to be asked for, in this order. This changes no result."""
        self._expected |= {
            self._key(each): (replace(each, named_types={}), focus) for each in entries
        }

    def run(self, entry: Entry, focus: Collection[ir.Function], purpose: str = "") -> Facts:
        key = purpose + self._key(entry)
        self._digests[entry] = ""
        piece = self._if_same_focus(self._ledger.recall(key), focus)
        piece = piece or self._if_same_focus(self._from_fork(key), focus)
        if piece:
            self._ledger.has_reused = True
            self._restore(entry, piece)
        else:
            start = time.process_time()
            if self._ledger.is_kept:
                piece = self._interpret(entry, focus)
            else:
                launch(self._m, entry, focus)
            self._seconds += time.process_time() - start
        if piece is None:
            return describe(self._m.program, entry)
        self._ledger.keep(key, piece)
        self._digests[entry] = f"{key} {piece.digest}"
        return piece.facts

    def close(self) -> None:
        if self._forks:
            self._forks.close()
        self._forks, self._expected = None, {}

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

    def _if_same_focus(self, piece: Piece | None, focus: Collection[ir.Function]) -> Piece | None:
        favoured = piece.favoured if piece else ()
        places = set(map(self._m.program.address, focus)) if favoured else ()
        return piece if all((place in places) is answer for place, answer in favoured) else None

    def _from_fork(self, key: str) -> Piece | None:
        if self._ledger.is_in_order or self._m.cycles.is_any:
            self.close()
        if self._forks:
            return self._forks.collect(key)
        expected = self._expected
        expected.pop(key, None)
        if self._seconds >= WORTH_FORKS and expected:
            from stripelint.entrypoints import forks

            keys, self._expected = [k for k in expected if not self._ledger.recall(k)], {}
            if len(keys) >= _MIN_EXPECTED and forks.available():
                with suppress(OSError):
                    self._forks = forks.Forks(
                        self._m.program, keys, lambda each: self._interpret(*expected[each])
                    )
        return None

    def _interpret(self, entry: Entry, focus: Collection[ir.Function]) -> Piece | None:
        m, asked, imported = self._m, _Focus(focus), entry.framework
        with m.trail.apart() as part:
            m.program.module(entry.path)
            launch(m, entry, asked)
            facts = describe(m.program, entry)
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
