"""Matches the verdicts on a rewritten project with those on the original."""

from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

from benchmarks.rewrites.program import Original, Rewritten
from benchmarks.rewrites.source import Origin, Place

Report: TypeAlias = Mapping[str, Any]
"""The JSON report of a run with `--audit`."""

_Locate: TypeAlias = Callable[[Place], Origin | None]


class Kind(StrEnum):
    LOST = "lost"
    GAINED = "gained"
    HANDLER_LOST = "handler lost"
    HANDLER_GAINED = "handler gained"
    UNDECIDED = "undecided"
    ERROR = "error"
    MOVED = "moved"
    """The same finding, at another point of its own call path. The verdict stands."""


class Change(NamedTuple):
    kind: Kind
    place: Place
    """In the original project."""
    text: str


class _Finding(NamedTuple):
    code: str
    origin: Origin
    trace: frozenset[Place]
    others: frozenset[Place]
    text: str


def compare(before: Report, after: Report, rewritten: Rewritten, *, audit: bool) -> list[Change]:
    """With `audit`, uncertain findings count too, and so a change of confidence does not."""

    def in_original(place: Place) -> Origin:
        return Origin(rewritten.original.start(place))

    old, new = _findings(before, in_original, audit), _findings(after, rewritten.origin, audit)
    changes = [
        *_compare_findings(old, new, rewritten.original),
        *_compare_handlers(_handlers(before, in_original), _handlers(after, rewritten.origin)),
    ]
    known = {error["cause"] for error in before["errors"]}
    for error in after["errors"]:
        if error["cause"] not in known:
            changes.append(Change(Kind.ERROR, Place(error["path"], 0), error["cause"]))
    return sorted(changes, key=lambda change: (change.place, change))


def _place(item: Report) -> Place:
    return Place(item["path"], item["line"])


def _findings(report: Report, locate: _Locate, audit: bool) -> list[_Finding]:
    """One for each rule and clause, since a clause of many lines is rewritten as one."""
    found = {}
    for finding in report["findings"]:
        origin = locate(_place(finding))
        if origin and (audit or finding["confidence"] != "low"):
            code = finding["code"]
            steps = filter(None, (locate(_place(step)) for step in finding["trace"]))
            text = f"{code} ({finding['confidence']}) {finding['message']}"
            listed = finding.get("other_places", ())
            others = filter(None, (locate(_place(each)) for each in listed))
            trace, beside = (frozenset(s.place for s in each) for each in (steps, others))
            found[code, origin] = _Finding(code, origin, trace, beside, text)
    return list(found.values())


def _compare_findings(
    old: list[_Finding], new: list[_Finding], original: Original
) -> Iterator[Change]:
    def is_same(a: _Finding, b: _Finding) -> bool:
        """Any of the places of one cause may be the one that speaks for the rest."""
        places = (b.origin.place, *b.others)
        return a.code == b.code and a.origin.place in places

    def is_behind_layer(a: _Finding, b: _Finding) -> bool:
        return a.code == b.code and b.origin.callee in original.functions_at(a.origin.place)

    def is_on_path(a: _Finding, b: _Finding) -> bool:
        return a.code == b.code and (a.origin.place in b.trace or b.origin.place in a.trace)

    lost = [a for a in old if not any(is_same(a, b) for b in new)]
    gained = [b for b in new if not any(is_same(a, b) for a in old)]
    for matches in (is_behind_layer, is_on_path):
        pairs = [(a, b) for a in lost for b in gained if matches(a, b)]
        lost = [a for a in lost if all(a is not each for each, _ in pairs)]
        gained = [b for b in gained if all(b is not each for _, each in pairs)]
        if matches is is_on_path:
            for a, b in pairs:
                yield Change(Kind.MOVED, a.origin.place, f"to {b.origin.place} {b.text}")
    yield from (Change(Kind.LOST, each.origin.place, each.text) for each in lost)
    yield from (Change(Kind.GAINED, each.origin.place, each.text) for each in gained)


def _handlers(report: Report, locate: _Locate) -> dict[Place, Report]:
    return {origin.place: each for each in report["handlers"] if (origin := locate(_place(each)))}


def _compare_handlers(old: dict[Place, Report], new: dict[Place, Report]) -> Iterator[Change]:
    for place in old.keys() - new.keys():
        yield Change(Kind.HANDLER_LOST, place, old[place]["function"])
    for place, handler in new.items():
        if place not in old:
            yield Change(Kind.HANDLER_GAINED, place, handler["function"])
        elif handler["undecided"] and not old[place]["undecided"]:
            yield Change(
                Kind.UNDECIDED, place, f"{old[place]['function']}: {handler['undecided'][0]}"
            )
