"""What is known at one point of one path, and how paths are merged."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from stripelint.graph.steps import Failure, Step
from stripelint.graph.values import (
    NONE,
    Atom,
    Class,
    Const,
    Func,
    Key,
    Module,
    Object,
    Partial,
    Record,
    Ref,
    Result,
    Seq,
    Union,
    Value,
    derived,
    extend,
    is_code,
    join,
    sources_of,
    text_of,
)

# Keys of an object's fields that no attribute or dictionary key is expected to use.
ITEMS = "$items"
REST = "$rest"
SHARED = "$shared"
FACTORY = "$factory"
RESUME = "$resume"
UNBUILT = "$unbuilt"

Question: TypeAlias = tuple[Value, Key]
ALL_FIELDS = "$all"
ASSUMED = "$assumed"
STORED: Question = (NONE, "$stored")

NO_ENTRIES = frozenset((REST, SHARED, FACTORY))
"""The fields of a dictionary that say something about it."""
_MAX_FREEZE_DEPTH = 5
_MAX_ITEMS = 12
_MAX_CARRIED = 200
_TELLING = (Func, Class, Module, Ref, Seq, Object)


class Resume(Value, frozen=True, eq=False):
    """How a `with` body ended, kept while its context manager finishes."""

    variables: dict[str, Value]
    how: str
    value: Value = NONE


@dataclass(slots=True)
class State:
    last: tuple[Step, ...]
    """The steps that the next one follows."""
    variables: dict[str, Value] = field(default_factory=dict)
    # These two are shared between states, so they are replaced and never changed in place.
    heap: Mapping[Value, Mapping[Key, Value]] = field(default_factory=dict)
    known: Mapping[Value, Value] = field(default_factory=dict)
    """What the branches taken so far have shown about values."""
    verified: bool = False
    faulted: bool = False
    """Whether a failure was injected. A path suffers one at most."""
    diverted: bool = False
    """Whether a signature was rejected or a duplicate key refused."""
    inspected: Step | None = None
    crashed: bool = False
    """Set by an expression that cannot be evaluated, and acted on after the instruction."""

    stretch: object = field(default_factory=object)
    """Identifies this path since its last fork."""
    flags: frozenset[Hashable] = frozenset()
    """What it has noted in objects, for a later branch or loop to act on."""
    asked: list[Question] | None = None
    """What the run has asked of its states, so that a summary knows what it depends on."""

    @property
    def facts(self) -> tuple[bool, bool, bool]:
        """What always keeps two paths apart."""
        return self.verified, self.faulted, self.diverted

    def fork(self) -> State:
        self.stretch = object()
        return State(
            self.last,
            self.variables.copy(),
            self.heap,
            self.known,
            self.verified,
            self.faulted,
            self.diverted,
            self.inspected,
            flags=self.flags,
            asked=self.asked,
        )

    def become(self, other: State) -> None:
        """Take over everything but the variables."""
        self.last, self.heap, self.known = other.last, other.heap, other.known
        self.verified, self.inspected, self.flags = other.verified, other.inspected, other.flags

    def fields(self, subject: Value) -> Mapping[Key, Value]:
        if self.asked is not None:
            self.asked.append((subject, ALL_FIELDS))
        changed = self.heap.get(subject)
        start = subject.fields if isinstance(subject, Object) else {}
        return {**start, **changed} if changed else start

    def load(self, subject: Value, key: Key) -> Value | None:
        if self.asked is not None:
            self.asked.append((subject, key))
        changed = self.heap.get(subject)
        if changed and key in changed:
            return changed[key]
        return subject.fields.get(key) if isinstance(subject, Object) else None

    def assumed(self, value: Value) -> Value | None:
        if self.asked is not None:
            self.asked.append((value, ASSUMED))
        return self.known.get(value)

    def store(self, subject: Value, key: Key, value: Value) -> None:
        if self.asked is not None:
            self.asked.append(STORED)
        if isinstance(subject, Object) and subject.owner is self.stretch:
            subject.fields[key] = value
            return
        self.heap = {**self.heap, subject: {**self.heap.get(subject, {}), key: value}}

    def freeze(self, value: Value, depth: int = _MAX_FREEZE_DEPTH) -> Value:
        """The value with its lists and dictionaries replaced by what they hold now."""
        match value:
            case Object(kind="list" | "dict") | Seq() | Union() if depth == 0:
                return derived()
            case Object(kind="list"):
                return self.freeze(self.load(value, ITEMS) or Seq(()), depth)
            case Object(kind="dict"):
                return self.record(value, depth)
            case Seq():
                return Seq(tuple(self.freeze(item, depth - 1) for item in value.items), value.exact)
            case Union():
                return join(self.freeze(option, depth - 1) for option in value.options)
        return value

    def record(self, subject: Object, depth: int = _MAX_FREEZE_DEPTH) -> Record:
        fields = self.fields(subject)
        rest = fields.get(REST)
        return Record(
            tuple(
                (key, self.freeze(item, depth - 1))
                for key, item in fields.items()
                if key not in NO_ENTRIES
            ),
            (self.freeze(rest, depth - 1),) if rest else (),
        )


NOWHERE = State(())
"""For a question whose answer is the same on every path."""


def merge(states: Iterable[State]) -> State:
    first, *others = states
    for other in others:
        _absorb(first, other)
    return first


def merge_alike(states: list[State]) -> list[State]:
    """Merge the states that no protocol fact keeps apart."""
    return reduce(states, [], 1) if states else []


def reduce(states: list[State], live: list[str], limit: int) -> list[State]:
    """Merge the states that no later branch could tell apart, and others until `limit` is met.

    Protocol facts always keep states apart. So, while there is room, do variables that hold
    different constants, which is how a helper's `return False` stays tied to its cause.
    """
    if len({state.facts for state in states}) == len(states):
        return states
    first, *others = (state.variables for state in states)
    lists = [v for v in map(first.get, live) if isinstance(v, Object) and v.kind == "list"]
    differing = {
        name for other in others for name in live if other.get(name) is not first.get(name)
    }
    live = [name for name in live if name in differing]
    for mark in (describe, _describe_flag, None):
        groups: dict[Hashable, list[State]] = {}
        for state in states:
            variables = state.variables
            marks = tuple([mark(variables.get(name)) for name in live]) if mark else ()
            if mark is describe:
                marks += tuple([_is_list_of_texts(state.load(each, ITEMS)) for each in lists])
                marks += (state.flags,)
            resume = variables.get(RESUME)
            how = resume.how if isinstance(resume, Resume) else ""
            if mark and isinstance(resume, Resume):
                # The body of a `with` has ended, and its manager's generator is still running.
                flags = (k for k, v in resume.variables.items() if _describe_flag(v) == (True,))
                marks += (mark(resume.value), frozenset(flags))
            key = (state.facts, how, marks)
            groups.setdefault(key, []).append(state)
        if len(groups) <= limit:
            break
    return [merge(group) for group in groups.values()]


def describe(value: Value | None) -> Hashable:
    """What a later branch could tell about a value."""
    if isinstance(value, Const):
        return (value.value,)
    if not isinstance(value, _TELLING):
        return None
    if isinstance(value, Ref):
        return value.site if value.last[:1].isupper() or value.is_outcome else None
    if isinstance(value, Seq):
        return tuple(map(describe, value.items[:4])) if value.exact else None
    if isinstance(value, Object):
        if isinstance(items := value.fields.get(ITEMS), Seq) and any(map(is_code, items.items)):
            return describe(items)
        constants = [(k, v.value) for k, v in value.fields.items() if isinstance(v, Const)]
        return (value.cls, *constants[:4]) if constants or value.cls else None
    return value


def _is_list_of_texts(items: Value | None) -> bool:
    """`missing.append("KEY")` on one path has to stay apart until `if missing: raise`."""
    if not (isinstance(items, Seq) and items.exact):
        return False
    return bool(items.items) and all(map(text_of, items.items))


def _describe_flag(value: Value | None) -> Hashable:
    if isinstance(value, Const) and isinstance(value.value, bool):
        return (value.value,)
    return None


def carried(state: State, values: Iterable[Value]) -> tuple[Atom, ...]:
    """The sources of some values, and of all that they hold: a DTO carries its event."""
    seen: dict[Value, None] = {}
    waiting = list(values)
    for value in waiting:
        if value in seen or len(seen) > _MAX_CARRIED:
            continue
        seen[value] = None
        if isinstance(value, Object):
            fields = state.fields(value)
            # Whether its initialiser has been run yet may be up to another entry point.
            waiting += (state.heap.get(value, {}) if UNBUILT in fields else fields).values()
        elif isinstance(value, Seq | Union):
            waiting += value.items if isinstance(value, Seq) else value.options
        elif isinstance(value, Record):
            waiting += (field for _, field in value.fields)
        elif isinstance(value, Partial):
            waiting += (*value.args, *(given for _, given in value.keywords))
    return sources_of(seen)


def _absorb(state: State, other: State) -> None:
    state.last = tuple(dict.fromkeys(state.last + other.last))
    if state.inspected is not other.inspected:
        state.inspected = None
    state.flags |= other.flags
    if state.known is not other.known:
        state.known = dict(state.known.items() & other.known.items())
    # What a clause does after a failure seldom depends on how far the `try` had got.
    if state.heap is not other.heap and not _has_just_failed(other):
        state.heap = _joined_heap(state, other)
    _absorb_variables(state.variables, other.variables)


def _has_just_failed(state: State) -> bool:
    return state.faulted and bool(state.last) and isinstance(state.last[-1], Failure)


def _joined_heap(state: State, other: State) -> dict[Value, Mapping[Key, Value]]:
    own, theirs = state.heap.get, other.heap.get
    heap = {**state.heap, **other.heap}
    for subject in [each for each in heap if own(each) is not theirs(each)]:
        one, another = own(subject, {}), theirs(subject, {})
        absent = NONE if _both_hold(state, other, subject) else None
        fields = heap[subject] = {**one, **another}
        for key in [each for each in fields if one.get(each) is not another.get(each)]:
            fields[key] = _join_field(subject, key, one.get(key), another.get(key), absent)
    return heap


def _absorb_variables(mine: dict[str, Value], theirs: dict[str, Value]) -> None:
    for name, value in theirs.items():
        old = mine.get(name)
        if old is None:
            mine[name] = value
        elif isinstance(old, Resume) and isinstance(value, Resume):
            variables = old.variables.copy()
            _absorb_variables(variables, value.variables)
            mine[name] = Resume(variables, old.how, join((old.value, value.value)))
        elif old is not value:
            mine[name] = join((old, value))


def _both_hold(state: State, other: State, subject: Value) -> bool:
    """Whether a key that only one path set is missing from this dictionary on the other."""
    return (
        isinstance(subject, Object)
        and subject.kind == "dict"
        and all(any(v is subject for v in each.variables.values()) for each in (state, other))
    )


def _join_field(
    subject: Value, key: Key, mine: Value | None, theirs: Value | None, absent: Value | None
) -> Value:
    start: Value | None = None
    if isinstance(subject, Object):
        start = subject.fields.get(key, None if key == REST else absent)
    elif isinstance(subject, Result) and not str(key).startswith("$"):
        start = Result(subject.step, extend(subject.path, str(key)))
    values = [value for value in (mine or start, theirs or start) if value]
    if len(values) == 1:
        return values[0]
    if key == ITEMS and len(values) == 2 and values[0] != values[1]:
        items = (item for seq in values if isinstance(seq, Seq) for item in seq.items)
        is_filled = all(map(_is_list_of_texts, values))
        distinct = tuple(dict.fromkeys(items))
        kept = (*distinct[:_MAX_ITEMS], *filter(is_code, distinct[_MAX_ITEMS:]))
        return Seq(kept, exact=is_filled)
    return join(values)
