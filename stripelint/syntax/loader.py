"""Gives the IR of a text, from the cache or from the parser, and bodies only when they are read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from msgspec import Raw, Struct, msgpack
from msgspec.structs import replace

from stripelint.cache import Store, code_version, digest
from stripelint.syntax import ir, shapes
from stripelint.syntax.jobs import Failure, Job, Reply, Urgency

if TYPE_CHECKING:
    from concurrent.futures import Future

    from stripelint.cache.board import Board
    from stripelint.syntax.ahead import Ahead
    from stripelint.syntax.processes import Parser

WORTH_A_PROCESS = 100_000
"""How many characters must be waiting for the parser before a second one is started."""

_BODIES_AT_ONCE = 8


class _Entry(Struct, array_like=True):
    outline: Reply | None = None
    bodies: dict[int, Reply] = {}
    """By their first line."""


_decode_entry = msgpack.Decoder(_Entry).decode
_decode_module = msgpack.Decoder(ir.Module).decode
_decode_body = msgpack.Decoder(ir.Body).decode
_decode_posted = msgpack.Decoder(tuple[Job, Reply]).decode
_decode_shape = msgpack.Decoder(tuple[str, Raw, bytes]).decode

_Node = TypeVar("_Node")
Definitions: TypeAlias = list[ir.Function | ir.Class]
"""All those in some IR, lambdas too. The same code gives the same order."""


class Source:
    """One text, and as much of its IR as has been made."""

    def __init__(self, text: str, key: str, stored: bytes | None) -> None:
        self.text = text
        self.key = key
        self.entry = _decode_entry(stored) if stored else _Entry()
        self.has_grown = False
        self.future: Future[None] | None = None

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    def lines(self, first: int, last: int) -> str:
        return "\n".join(self._lines[first - 1 : last]) + "\n"

    def outline_jobs(self) -> list[Job]:
        return [Job(self.text.encode(errors="surrogatepass"))]

    def body_jobs(self, functions: Iterable[ir.Function]) -> list[Job]:
        """Those of the functions whose bodies are still to be made."""
        return [
            Job(self.lines(rest.first_line, each.end_line).encode(), each.qualname, rest.first_line)
            for each in functions
            if isinstance(rest := each.inside, ir.Deferred)
            and rest.first_line not in self.entry.bodies
        ]

    def keep(self, job: Job, reply: Reply) -> None:
        if isinstance(reply, Failure) and reply.kind != "source":
            return
        if job.qualname:
            self.entry.bodies[job.first_line] = reply
        else:
            self.entry.outline = reply
        self.has_grown = True


class Loader:
    def __init__(self, store: Store | None) -> None:
        self._store = store
        self._version = code_version("syntax") if store else ""
        self._sources: dict[str, Source] = {}
        self._ahead: Ahead | None = None
        self._board: Board | None = None

    def source(self, text: str) -> Source:
        if text not in self._sources:
            key = digest("ir", self._version, text)
            self._sources[text] = Source(text, key, self._store.read(key) if self._store else None)
        return self._sources[text]

    def outline(self, source: Source) -> Reply:
        if source.entry.outline is None and source.future and not source.future.cancel():
            source.future.result()
        if source.entry.outline is None:
            self._absorb(source)
        if source.entry.outline is not None:
            return source.entry.outline
        return self._perform(source, *source.outline_jobs())

    def module(self, source: Source) -> tuple[ir.Module, Definitions] | Failure:
        reply = self.outline(source)
        return reply if isinstance(reply, Failure) else _listing(_decode_module, reply)

    def shape(self, source: Source) -> bytes:
        reply = self.outline(source)
        return shapes.NONE if isinstance(reply, Failure) else _decode_shape(reply)[-1]

    def body(self, source: Source, function: ir.Function) -> tuple[ir.Body, Definitions] | Failure:
        assert isinstance(function.inside, ir.Deferred)
        self._absorb(source)
        jobs = source.body_jobs([function])
        reply = (
            self._perform(source, *jobs)
            if jobs
            else source.entry.bodies[function.inside.first_line]
        )
        return reply if isinstance(reply, Failure) else _listing(_decode_body, reply)

    @property
    def works_ahead(self) -> bool:
        return self._ahead is not None

    def begin(self, sources: Sequence[Source]) -> None:
        """Starts the parsers, if these sources need any. They will be asked for in this order."""
        missing = [source for source in sources if source.entry.outline is None]
        if missing:
            _parser().start()
        if self._ahead is None and sum(len(each.text) for each in missing) > WORTH_A_PROCESS:
            from stripelint.syntax.ahead import Ahead, spare_cores

            self._ahead = Ahead() if spare_cores() else None
        for source in missing:
            self.expect(source, Urgency.SOON)

    def expect(self, source: Source, urgency: Urgency) -> None:
        if not self._ahead or source.entry.outline is not None:
            return
        if source.future is None or (urgency is Urgency.SOON and source.future.cancel()):
            source.future = self._ahead.submit(source.outline_jobs, source.keep, urgency)

    def expect_bodies(
        self, source: Source, functions: Sequence[ir.Function], urgency: Urgency
    ) -> None:
        for start in range(0, len(functions), _BODIES_AT_ONCE):
            if self._ahead:
                jobs = partial(source.body_jobs, functions[start : start + _BODIES_AT_ONCE])
                self._ahead.submit(jobs, source.keep, urgency)

    def share(self, board: Board | None, used: Iterable[Source]) -> None:
        """Starts or stops exchanging IR with forks. They take over the other cores."""
        self._stop_ahead()
        for source in used:
            self._absorb(source)
        self._board = board

    def close(self) -> None:
        """Stops working ahead, and stores what was made. Bodies can still be read afterwards."""
        self._stop_ahead()
        for source in self._sources.values():
            if self._store and source.has_grown:
                self._store.write(source.key, msgpack.encode(source.entry))
                source.has_grown = False

    def _perform(self, source: Source, job: Job) -> Reply:
        [reply] = _parser().perform([job])
        source.keep(job, reply)
        if self._board:
            self._board.post(source.key, msgpack.encode((replace(job, text=b""), reply)))
        return reply

    def _absorb(self, source: Source) -> None:
        for posted in self._board.take(source.key) if self._board else ():
            source.keep(*_decode_posted(posted))

    def _stop_ahead(self) -> None:
        if self._ahead:
            self._ahead.close()
            self._ahead = None
            for source in self._sources.values():
                source.future = None


def _listing(decode: Callable[[bytes], _Node], data: bytes) -> tuple[_Node, Definitions]:
    found: Definitions = []
    token = ir.DECODED.set(found)
    try:
        return decode(data), found
    finally:
        ir.DECODED.reset(token)


def _parser() -> Parser:
    # A run that finds everything in the cache has no use for `subprocess`.
    from stripelint.syntax.processes import shared_parser

    return shared_parser()
