"""The results of an analysis."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple


class Severity(StrEnum):
    """How bad a finding is, if it is real."""

    ERROR = "error"
    WARNING = "warning"


class Confidence(StrEnum):
    """How sure the analysis is. `LOW` findings are shown only in an audit."""

    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


@dataclass(frozen=True, slots=True)
class TraceStep:
    """A place that makes the case for a finding, or that has the same defect."""

    path: str
    line: int
    column: int
    note: str


class QuotedLine(NamedTuple):
    """A line of source, and the offsets between which it is marked."""

    number: int
    text: str
    start: int = 0
    end: int = 0


class Position(NamedTuple):
    path: str
    line: int
    column: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Exposure:
    """What a finding puts at risk, which tells it from the others at the same place."""

    handler: str = ""
    """The qualified name of the entry point."""
    is_helper: bool = False
    """Whether the entry point only stands in for its callers."""
    events: tuple[str, ...] = ()
    """The event types that get there; empty for any."""
    way: tuple[Position, ...] = ()
    """The entry point, each call that is made on the way, and the exposed step."""
    subject: str = ""
    """What that step does. Baselines hold a hash of it, so it has no wording and no secret."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One defect, at the place to edit. Lines and columns count from 1."""

    code: str
    name: str
    severity: Severity
    confidence: Confidence
    message: str
    path: str
    line: int
    column: int
    function: str = ""
    """The qualified name of the function that holds the place; empty outside any."""
    source: str = ""
    """The source line, with secrets masked."""
    trace: tuple[TraceStep, ...] = ()
    """From the entry point to the place."""
    sequence: tuple[str, ...] = ()
    """What the network does, step by step, to break this code."""
    fix: str = ""
    doubt: str = ""
    """What the analysis could not tell, and which setting would settle it."""
    other_places: tuple[TraceStep, ...] = ()
    """The other lines with a defect of the same cause, each with its message as the note."""
    excerpt: tuple[QuotedLine, ...] = field(default=(), repr=False)
    """Not public."""
    rests_on: frozenset[str] = field(default=frozenset(), repr=False)
    """Every file that the verdict depends on."""
    exposure: Exposure = field(default=Exposure(), repr=False)
    """Not public."""
    is_demonstrable: bool = field(default=False, repr=False)
    """Whether `stripelint scaffold` can write a test that shows it. Not public."""
    cause: str = field(default="", repr=False)
    """Shared by the findings that one edit cures, wherever they are. Not public."""


def one_per_cause(findings: Iterable[Finding]) -> list[Finding]:
    """Return, in order of place, the findings that speak for the rest.

    Apply it last: a finding that is suppressed or in the baseline must speak for no other.
    """
    return [speaker for speaker, _ in by_cause(findings)]


def by_cause(findings: Iterable[Finding]) -> list[tuple[Finding, list[Finding]]]:
    """As `one_per_cause`, but with all the findings that each speaks for."""
    causes: dict[object, list[Finding]] = {}
    for number, finding in enumerate(findings):
        causes.setdefault(finding.cause or number, []).append(finding)
    places: dict[tuple[str, int, str], list[Finding]] = {}
    for same in causes.values():
        first = min(same, key=_rank)
        places.setdefault((first.path, first.line, first.code), []).extend(same)
    return [(_speaker(same), same) for _, same in sorted(places.items())]


def _speaker(findings: list[Finding]) -> Finding:
    """The first of the surest and gravest, resting on all that the others rest on."""
    files = frozenset[str]().union(*(each.rests_on for each in findings))
    return replace(min(findings, key=_rank), rests_on=files)


def _rank(finding: Finding) -> tuple[int, int]:
    return list(Confidence).index(finding.confidence), list(Severity).index(finding.severity)


@dataclass(frozen=True, slots=True, kw_only=True)
class Handler:
    """A function that receives Stripe's deliveries."""

    path: str
    function: str
    line: int
    events: tuple[str, ...] = ()
    """The event types that it tells apart from the rest."""
    undecided: tuple[str, ...] = ()
    """Why its verdict is incomplete; empty when it is complete."""
    rests_on: frozenset[str] = field(default=frozenset(), repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Coverage:
    """How much of the project the analysis saw."""

    files: int = 0
    stripe_files: int = 0
    analysed_files: int = 0
    money_calls: int = 0
    unresolved_calls: int = 0


@dataclass(frozen=True, slots=True)
class InternalError:
    """A bug in stripelint that cost the results of one function."""

    path: str
    function: str
    cause: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Analysis:
    """Everything found in one project, before any selection. Paths are relative to its root."""

    findings: tuple[Finding, ...] = ()
    """One for each exposure. Of those with one cause, the best to report comes first."""
    handlers: tuple[Handler, ...] = ()
    coverage: Coverage = Coverage()
    errors: tuple[InternalError, ...] = ()
    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    """Literals used as signing secrets, which no output may show."""
