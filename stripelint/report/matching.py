"""Which findings the entries of a baseline accept."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import TypeAlias, TypeVar

from stripelint.findings import Confidence, Finding, one_per_cause
from stripelint.report.baseline import ANY_EVENT, Entry, Upgrade

K = TypeVar("K", bound=Hashable)

Claim: TypeAlias = tuple[Hashable, Entry]
"""One way to an exposed step, and the entry that it needs for one event type."""

_NAME = ("path", "fingerprint", "handler", "subject", "event", "confidence")
# Identical defects share a name. What surrounds them decides which of them is the new one.
_LIKENESSES = (
    attrgetter(*_NAME, "context", "way"),
    attrgetter(*_NAME, "way"),
    attrgetter(*_NAME, "context"),
    attrgetter(*_NAME),
)


@dataclass(frozen=True, slots=True)
class Match:
    unlisted: Mapping[Finding, Sequence[Claim]]
    """The findings that are new, with the entries that they lack."""
    upgrades: Sequence[Upgrade]
    spare: Sequence[Entry]


def match(entries: Iterable[Entry], found: Mapping[Finding, Sequence[Entry]]) -> Match:
    """`found` holds the entries that would accept each finding, in the order of the analysis."""
    spare = list(entries)
    claims = _claims(found)
    wider = {claim: _wider(claim) for finding in _surest_first(found) for claim in claims[finding]}
    served: set[Claim] = set()
    for step in zip(*wider.values(), strict=True):
        pending = zip(step, wider.values(), strict=True)
        served.update(_serve({c: c[1] for c, same in pending if served.isdisjoint(same)}, spare))
    unlisted = {
        finding: lacking
        for finding, own in claims.items()
        if (lacking := [claim for claim in own if served.isdisjoint(wider[claim])])
    }
    upgrades = _serve_format_1(unlisted, spare)
    return Match(unlisted, upgrades, spare)


def accepting(found: Mapping[Finding, Sequence[Entry]]) -> list[Entry]:
    """Return the entries of a baseline that accepts just these findings."""
    return [entry for _, entry in {claim for own in _claims(found).values() for claim in own}]


def _claims(found: Mapping[Finding, Sequence[Entry]]) -> dict[Finding, list[Claim]]:
    # A step that every event reaches is not exposed anew by a branch that is added elsewhere.
    for_any = {_way(finding) for finding in found if not finding.exposure.events}
    return {
        finding: [
            (_way(finding), entry)
            for entry in ([replace(own[0], event=ANY_EVENT)] if _way(finding) in for_any else own)
        ]
        for finding, own in found.items()
    }


def _wider(claim: Claim) -> list[Claim]:
    """What serves for a claim, best first: an entry for any event, or a certain one, will do."""
    way, entry = claim
    return [
        (way, replace(entry, event=event, confidence=confidence))
        for confidence in (entry.confidence, "")
        for event in (entry.event, ANY_EVENT)
    ]


def _way(finding: Finding) -> Hashable:
    return _place(finding), finding.column, finding.exposure.way, finding.exposure.subject


def _place(finding: Finding) -> Hashable:
    return finding.path, finding.line, finding.code


def _surest_first(findings: Iterable[Finding]) -> list[Finding]:
    """A finding that only an audit shows must not take the entry of one that fails the run."""
    return sorted(findings, key=lambda f: (f.confidence is Confidence.LOW, f.line, f.column))


def _serve(wanted: Mapping[K, Entry], spare: list[Entry]) -> dict[K, Entry]:
    """Give each key the entry most like the one that it wants, and take those out of `spare`."""
    served: dict[K, Entry] = {}
    likeness: Callable[[Entry], Hashable]
    for likeness in _LIKENESSES:
        alike = defaultdict(list)
        for entry in spare:
            alike[likeness(entry)].append(entry)
        for key, entry in wanted.items():
            if key not in served and (same := alike.get(likeness(entry))):
                served[key] = same.pop()
        spare[:] = [entry for same in alike.values() for entry in same]
    return served


def _serve_format_1(unlisted: dict[Finding, list[Claim]], spare: list[Entry]) -> list[Upgrade]:
    """Take out of `unlisted` what entries that name only a place accept.

    That is every finding at the place, and those that follow one of them and have its cause.
    """
    shown = set(map(_place, one_per_cause(unlisted)))
    wanted: dict[Hashable, Entry] = {}
    for finding in sorted(_surest_first(unlisted), key=lambda each: _place(each) not in shown):
        wanted.setdefault(_place(finding), unlisted[finding][0][1].place)
    served = _serve(wanted, spare)
    causes: dict[str, Hashable] = {}
    owners: dict[Claim, Hashable] = {}
    for finding in list(unlisted):
        place = _place(finding) if _place(finding) in served else causes.get(finding.cause)
        if place:
            owners |= dict.fromkeys(unlisted.pop(finding), place)
            if finding.cause:
                causes.setdefault(finding.cause, place)
    return [
        Upgrade(old, tuple(entry for (_, entry), owner in owners.items() if owner == place))
        for place, old in served.items()
    ]
