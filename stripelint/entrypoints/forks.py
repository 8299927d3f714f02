"""Runs, on the other cores, entry points that the survey is likely to ask for.

A fork starts with all that has been loaded and worked out so far. It takes the list from its end,
while the survey comes from the start. What it makes is used only as a piece of the ledger would be.
"""

from __future__ import annotations

import os
import signal
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from msgspec import Struct, msgpack
from msgspec.structs import replace

from stripelint.cache import digest
from stripelint.cache.board import Board
from stripelint.cache.trail import TANGLE, Lookup
from stripelint.entrypoints.ledger import Piece, to_bytes
from stripelint.interpreter.program import Program
from stripelint.syntax.ahead import spare_cores
from stripelint.syntax.processes import shared_parser

MAX_FORKS = 3
"""Each comes to hold much of the project."""
_PATIENCE = 5.0
"""Seconds to wait for a fork that is at work on what is needed."""
_PAUSE = 0.005


class _Made(Struct, array_like=True):
    piece: Piece
    """Its bits are only those that had their meaning before the fork."""
    lookups: list[Lookup]
    """The others."""
    ambient: set[Lookup]


def available() -> int:
    return min(spare_cores(), MAX_FORKS) if hasattr(os, "memfd_create") else 0


class Forks:
    def __init__(
        self, program: Program, keys: Sequence[str], make: Callable[[str], Piece | None]
    ) -> None:
        self._program = program
        self._board = Board()
        self._pids: list[int] = []
        self._inherited = sum(program.trail.bit(each) for each in program.trail.lookups if each)
        program.share(self._board)
        parent = os.getpid()
        # A fork uses nothing of the other threads, and is not waited for if it should hang.
        with suppress(OSError), warnings.catch_warnings(action="ignore"):
            for _ in range(available()):
                if pid := os.fork():
                    self._pids.append(pid)
                else:
                    self._serve(parent, keys, make)

    def collect(self, key: str) -> Piece | None:
        """What a fork has made of an entry point. If none has begun on it, none will."""
        if self._claim(key):
            return None
        deadline = time.monotonic() + _PATIENCE
        while not (posted := self._board.take(digest("made", key))):
            self._program.checkpoint()
            if time.monotonic() > deadline:
                return None
            time.sleep(_PAUSE)
        made: _Made | None = msgpack.decode(posted[0], type=_Made | None)
        if made is None:
            return None
        self._program.project.ambient.update(made.ambient)
        used = int.from_bytes(made.piece.used) | sum(map(self._program.trail.bit, made.lookups))
        return replace(made.piece, used=to_bytes(used))

    def close(self) -> None:
        for pid in self._pids:
            # The program that has called us may reap its children by itself.
            with suppress(OSError):
                if not os.waitpid(pid, os.WNOHANG)[0]:
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)
        self._program.share(None)
        self._board.close()

    def _claim(self, key: str) -> bool:
        own, claims = b"%d" % os.getpid(), digest("claim", key)
        self._board.post(claims, own)
        return self._board.take(claims)[0] == own

    def _serve(
        self, parent: int, keys: Sequence[str], make: Callable[[str], Piece | None]
    ) -> NoReturn:
        try:
            # Whoever reads our output must see it end with the parent.
            os.closerange(0, 3)
            for _ in range(3):
                os.open(os.devnull, os.O_RDWR)
            for key in reversed(keys):
                if os.getppid() == parent and self._claim(key):
                    self._board.post(digest("made", key), self._made(key, make))
            shared_parser().close()
        finally:
            os._exit(0)

    def _made(self, key: str, make: Callable[[str], Piece | None]) -> bytes:
        program = self._program
        # The survey does it again, and so meets the bug or the broken file for itself.
        with suppress(Exception):
            if (piece := make(key)) and program.is_sound:
                used = int.from_bytes(piece.used)
                if used & program.trail.bit(TANGLE):
                    return msgpack.encode(None)
                known = replace(piece, used=to_bytes(used & self._inherited))
                others = program.trail.among(used & ~self._inherited)
                return msgpack.encode(_Made(known, others, program.project.ambient))
        return msgpack.encode(None)
