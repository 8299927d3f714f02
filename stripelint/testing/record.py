"""What one run of a story leaves behind."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stripelint.testing.fake.account import Movement
from stripelint.testing.fake.params import Json
from stripelint.testing.operations import Message, Operation
from stripelint.testing.schedule import Twist
from stripelint.testing.targets import Answer


class Snapshot(NamedTuple):
    state: Any
    money: Counter[Movement]


@dataclass(eq=False)
class Unit:
    """An event to deliver, or an action to call."""

    number: int
    key: str
    """The same in every run of the story."""
    step: int
    label: str
    event: Json | None = None
    action: Callable[[], object] | None = None
    attempts: list[list[Operation]] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    answer: Answer | None = None
    accepted: bool = False
    changed: bool = False
    """Whether it changed the state or moved money. Known in the clean run only, as are the next."""
    writes_unseen: bool = False
    """Whether it changed the state by no write that the kit could see."""
    after: Snapshot | None = None
    refusals: list[str] = field(default_factory=list)
    """The calls of its latest attempt that Stripe refused as mistaken."""
    seconds: float = 0

    def changed_in(self, clean: dict[str, "Unit"]) -> bool:
        return self.key in clean and clean[self.key].changed

    @property
    def operations(self) -> list[Operation]:
        return [operation for attempt in self.attempts for operation in attempt]


class Line(NamedTuple):
    """One delivery, as a report shows it."""

    unit: Unit
    note: str
    answer: Answer


@dataclass
class Breach(Exception):  # noqa: N818 - a verdict, which also ends the run
    reason: str
    expected: Snapshot | None = None
    found: Snapshot | None = None


@dataclass
class Record:
    units: list[Unit] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    initial: Snapshot | None = None
    after_step: list[Snapshot | None] = field(default_factory=list)
    """None for a step at whose end some event was still undelivered."""
    breach: Breach | None = None
    obstacle: str = ""
    """Why surviving this run shows less than it should."""
    serialised: bool = False
    """Whether SQLite kept a race from happening."""
    believed: list[Twist] = field(default_factory=list)
    """The forgeries that did what the genuine event does, after asking Stripe."""
    fault_answer: Answer | None = None
    """The answer of the latest attempt into which a failure was injected."""

    @property
    def final(self) -> Snapshot:
        snapshot = self.after_step[-1]
        assert snapshot is not None
        return snapshot
