"""Keeps the work done on one service, each piece with what it looked up.

After an edit, the look-ups are made again. A piece holds if all of its own give the same answers,
and its places in the source are moved to where its code stands now.
"""

from __future__ import annotations

from contextlib import suppress

from msgspec import Struct, msgpack
from msgspec.structs import replace

from stripelint.cache import Store
from stripelint.cache.trail import READS, TANGLE, Lookup, Topic, Trail
from stripelint.entrypoints.facts import Facts
from stripelint.findings import Analysis
from stripelint.graph.values import Site
from stripelint.interpreter.program import Address, Program
from stripelint.syntax import shapes
from stripelint.syntax.shapes import Move


class Piece(Struct, array_like=True):
    """The runs of one entry point."""

    used: bytes
    """Its look-ups, as bits."""
    favoured: list[tuple[Address, bool]]
    """The functions of which it asked whether they lead to Stripe, with the answers."""
    facts: Facts
    flags: dict[str, bool]
    digest: str
    """Of the rows."""
    rows: bytes
    sites: list[Site]


class Verdicts(Struct, array_like=True):
    used: bytes
    """What the rules looked up, besides the graphs."""
    graphs: str
    """A digest of all that the survey gave them."""
    analysis: Analysis


class _Book(Struct, array_like=True):
    layout: str = ""
    lookups: list[Lookup | None] = []
    answers: list[str] = []
    ambient: bytes = b""
    """The look-ups on which every piece rests."""
    files: dict[str, tuple[str, bytes]] = {}
    """The version and the shape of each module."""
    pieces: dict[str, Piece] = {}
    verdicts: dict[str, Verdicts] = {}
    """For each group of rules."""


_decode = msgpack.Decoder(_Book).decode


def to_bytes(bits: int) -> bytes:
    return bits.to_bytes((bits.bit_length() + 7) // 8)


class Ledger:
    """Make it before the program reads anything, since it numbers the look-ups."""

    def __init__(self, program: Program, store: Store | None, key: str) -> None:
        self._program = program
        self._store = store
        self._key = key
        self._layout = program.project.layout() if store else ""
        stored = store.read(key) if store else None
        book = _decode(stored) if stored else _Book()
        self._old = book if book.layout == self._layout else _Book()
        self._pieces: dict[str, Piece] = {}
        self._verdicts: dict[str, Verdicts] = {}
        program.record(Trail(self._old.lookups))
        self.moves = self._moves()
        """For each module that has been edited."""
        self._answers: dict[Lookup, str] = {}
        self._changed = self._changes()
        if self._changed & int.from_bytes(self._old.ambient):
            self._old = _Book()
        program.project.ambient.update(program.trail.among(int.from_bytes(self._old.ambient)))
        program.trail.used = 0
        self.has_reused = False
        """Whether some work was done in an earlier run or in another process."""
        self.is_in_order = False
        """Whether none may be."""
        tangle = program.trail.bit(TANGLE)
        used = (int.from_bytes(each.used) for each in self._old.pieces.values())
        if any(each & tangle and each & self._changed for each in used):
            self.start_in_order()
        program.know({p: shape for p, (_, shape) in self._old.files.items() if p not in self.moves})

    @property
    def is_kept(self) -> bool:
        return self._store is not None

    def recall(self, key: str) -> Piece | None:
        piece = self._old.pieces.get(key)
        if piece is None or int.from_bytes(piece.used) & self._changed:
            return None
        sites = [self._moved(each) if each.path in self.moves else each for each in piece.sites]
        if None in sites:
            return None
        return replace(piece, sites=list(filter(None, sites)))

    def start_in_order(self) -> None:
        """Start again, and reuse nothing. What a cycle gives depends on all that came before."""
        self._old, self._pieces, self._verdicts = _Book(), {}, {}
        self.has_reused, self.is_in_order, self._program.trail.used = False, True, 0

    def keep(self, key: str, piece: Piece) -> None:
        self._pieces[key] = piece
        self._program.trail.used |= int.from_bytes(piece.used)

    def recall_verdicts(self, graphs: str) -> dict[str, Verdicts]:
        """The last ones that were drawn from the same. `moves` then covers their graphs."""
        verdicts = {
            group: each
            for group, each in self._old.verdicts.items()
            if each.graphs == graphs and not int.from_bytes(each.used) & self._changed
        }
        if not verdicts:
            return {}
        pairs: dict[str, set[tuple[int, int]]] = {path: set() for path in self.moves}
        for key, piece in self._pieces.items():
            for old, new in zip(self._old.pieces[key].sites, piece.sites, strict=True):
                if old.path in pairs and old._replace(line=new.line) == new:
                    pairs[old.path].add((old.line, new.line))
                elif old != new:
                    return {}
        if not all(self.moves[path].learn(pairs[path]) for path in pairs):
            return {}
        self.has_reused = True
        return verdicts

    def keep_verdicts(self, group: str, used: int, graphs: str, analysis: Analysis) -> None:
        trail = self._program.trail
        trail.used |= used
        # A graph leads to the signature of each function in it, and to each class.
        used |= sum(trail.bit(e) for e in trail.among(trail.used) if e.topic is Topic.OUTLINE)
        self._verdicts[group] = Verdicts(to_bytes(used), graphs, analysis)

    def abandon(self) -> None:
        """Recall nothing more, and leave what is stored as it is."""
        self._store, self._old = None, _Book()

    def close(self) -> None:
        """Let the program and the project answer as if the recalled work had been done. Store."""
        program, trail = self._program, self._program.trail
        self._keep_others()
        ambient = sum(map(trail.bit, program.project.ambient))
        live = set(trail.among(trail.used | ambient))
        program.project.consult(live)
        files = {path: program.shape(path) for path in program.read}
        for path, shape in files.items():
            if shape == shapes.NONE:
                program.module(path)
        if self._store is None or not program.is_sound:
            return
        lookups = [each if each in live else None for each in trail.lookups]
        book = _Book(
            self._layout,
            lookups,
            [self._answer(each) if each else "" for each in lookups],
            to_bytes(ambient),
            {path: (program.project.version(path), shape) for path, shape in files.items()},
            self._pieces,
            self._verdicts,
        )
        # A path that is not valid Unicode cannot be encoded.
        with suppress(UnicodeEncodeError):
            self._store.write(self._key, msgpack.encode(book))

    def _keep_others(self) -> None:
        """Keep the pieces that recalled verdicts had asked for, whose look-ups are still made."""
        for key in self._old.pieces.keys() - self._pieces.keys():
            piece = self.recall(key)
            if piece and not int.from_bytes(piece.used) & ~self._program.trail.used:
                self.keep(key, piece)

    def _moves(self) -> dict[str, Move]:
        program = self._program
        edited = {
            path: shape
            for path, (version, shape) in self._old.files.items()
            if program.project.version(path) != version
        }
        return {
            path: Move(shapes.decode(old), shapes.decode(program.shape(path)))
            for path, old in edited.items()
        }

    def _changes(self) -> int:
        changed = 0
        for place, lookup in enumerate(self._old.lookups):
            if lookup and not self._holds(lookup, self._old.answers[place]):
                changed |= 1 << place
        return changed

    def _holds(self, lookup: Lookup, answer: str) -> bool:
        if lookup.topic in (Topic.SEARCH, *READS):
            return self._answer(lookup) == answer
        move = self.moves.get(lookup.path)
        if move is None:
            self._answers[lookup] = answer
            return True
        if lookup.topic is Topic.SPELLING:
            return shapes.OUTLINE in move.kept and self._answer(lookup) == answer
        return lookup.number in move.kept

    def _answer(self, lookup: Lookup) -> str:
        if lookup not in self._answers:
            self._answers[lookup] = self._program.answer(lookup)
        return self._answers[lookup]

    def _moved(self, site: Site) -> Site | None:
        line = self.moves[site.path].line(site.line, site.column)
        return None if line is None else site._replace(line=line)
