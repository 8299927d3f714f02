"""What is known of one flow under one hazard. Findings, the summary and the map all read this."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TypeVar

from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Step
from stripelint.graph.values import Site


class Hazard(StrEnum):
    """What the network can do to a delivery."""

    FORGED = "forged"
    REPEATED = "repeated"
    REORDERED = "reordered"
    FAILED = "failed"


class Status(StrEnum):
    """The gravest first."""

    BROKEN = "broken"
    UNKNOWN = "unknown"
    SAFE = "safe"


@dataclass(frozen=True, slots=True, kw_only=True)
class Breach:
    """A schedule of deliveries that ends otherwise than one clean delivery does."""

    flow: Flow
    step: Step
    """What is done without right, done twice, undone or lost."""
    doubt: str = ""
    """Why the code may be right all the same."""


@dataclass(frozen=True)
class Reason:
    site: Site
    text: str


class Proof(Reason):
    """A line that makes a flow safe."""


class Guard(Proof):
    """One whose job that is, so that the flow is no longer safe without it."""


class Unproven(Reason):
    """A line that keeps a flow from being called safe, although no breach is known."""


TOO_MANY_STATES = "it has too many paths for every schedule of deliveries to be run"


def spent(flow: Flow) -> Unproven:
    return Unproven(flow.entry.site, f"{TOO_MANY_STATES.capitalize()}.")


B = TypeVar("B", bound=Breach)


class Verdict:
    def __init__(
        self, found: Sequence[Breach | Reason], reasons: Callable[[], Iterable[Reason]]
    ) -> None:
        """Beyond those that the schedules gave, reasons are sought only when something asks."""
        self.breaches = tuple(each for each in found if isinstance(each, Breach))
        self.met = tuple(each for each in found if isinstance(each, Reason))
        self._find_reasons = reasons

    @cached_property
    def reasons(self) -> tuple[Reason, ...]:
        """Where there is no breach: the gaps, or if there is none, the proof."""
        found = tuple(dict.fromkeys(self._find_reasons()))
        return tuple(each for each in found if isinstance(each, Unproven)) or found

    @property
    def status(self) -> Status:
        if self.breaches:
            return Status.UNKNOWN if all(each.doubt for each in self.breaches) else Status.BROKEN
        return Status.SAFE if isinstance(self.reasons[0], Proof) else Status.UNKNOWN

    def broken_by(self, kind: type[B]) -> Iterator[B]:
        return (each for each in self.breaches if isinstance(each, kind))
