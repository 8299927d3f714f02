"""What a map holds. Plain values, from which every format is drawn."""

from dataclasses import dataclass, field
from enum import StrEnum

from stripelint.delivery.verdicts import Hazard, Status
from stripelint.findings import InternalError
from stripelint.report.result import Skipped


class Tested(StrEnum):
    YES = "tested"
    NO = "untested"
    UNKNOWN = "unknown"
    NOT_NEEDED = "not-applicable"


@dataclass(frozen=True, slots=True)
class Note:
    """Something said about a line."""

    path: str
    line: int
    text: str
    code: str = ""
    """The rule, if a finding says it."""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True, slots=True)
class Mark:
    status: Status
    reasons: tuple[Note, ...]
    """The lines that make it so; never empty."""


@dataclass(frozen=True, slots=True)
class Trial:
    """Whether the project's tests put a handler through one case."""

    status: Tested
    reasons: tuple[Note, ...] = ()
    """The tests, or what is said of their lack."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """The event types that a handler treats alike."""

    types: tuple[str, ...]
    """Empty for all those that it does not single out."""
    effects: tuple[Note, ...]
    marks: dict[Hazard, Mark]
    other_findings: tuple[Note, ...]
    """Defects on its way that are none of the four hazards."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Handler:
    function: str
    path: str
    line: int
    events: tuple[Event, ...]
    tests: dict[str, Trial] = field(default_factory=dict)
    """By case. Empty for a worker, which is tested with the handler that feeds it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class MoneyCall:
    method: str
    function: str
    path: str
    line: int
    keys: tuple[str, ...]
    """What its idempotency key is made of, for each way in which callers make it."""
    mark: Mark


@dataclass(frozen=True, slots=True, kw_only=True)
class Overview:
    handlers: tuple[Handler, ...] = ()
    money_calls: tuple[MoneyCall, ...] = ()
    unanalysed: tuple[Note, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    errors: tuple[InternalError, ...] = ()
