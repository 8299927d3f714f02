"""Entry points, and the runs of each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

from stripelint.graph.values import Ref, Site

if TYPE_CHECKING:
    from stripelint.interpreter.machine import Run
    from stripelint.interpreter.program import Definition
    from stripelint.libraries.web.framework import Framework
    from stripelint.libraries.web.views import View


class Role(Enum):
    ROUTE = auto()
    """It is given a request."""
    RECEIVER = auto()
    """dj-stripe gives it each verified event once."""
    WORKER = auto()
    """It is given an event, by a route or a queue that could not be connected with it."""
    TASK = auto()
    FUNCTION = auto()
    SCRIPT = auto()
    """A module's own statements."""


@dataclass(eq=False, slots=True)
class Entry:
    path: str
    definition: Definition | None
    role: Role
    framework: Framework | None = None
    event_types: tuple[str, ...] = ()
    """The types that its decorators subscribe it to."""
    is_certain: bool = False
    """Whether a framework calls it, as opposed to other code of the project."""
    returns_fetched: bool = False
    """Whether it hands an object or a page from Stripe to its caller."""
    is_returned_to: bool = False
    """Whether some call tells Stripe to send the browser there after a payment."""
    returns_from_stripe: bool = False
    """Whether it hands over any part of what any call to Stripe gave."""
    climbed: bool = False
    """Whether its callers have been run."""
    marks: tuple[Ref, ...] = ()
    login: Site | None = None
    """Where it demands a logged-in user."""
    runs: list[tuple[tuple[str, ...], Run]] = field(default_factory=list)
    """A run for each class of event types."""
    views: list[View] = field(default_factory=list)
    """The ways in which a route is served."""
    named_types: dict[str, Site | None] = field(default_factory=dict)
    load: Callable[[], None] | None = None
    """Sets some of the fields that a recalled entry still lacks."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name == "load" or self.load is None:
                raise AttributeError(name)
            self.load()
            return getattr(self, name)

    def runs_on(self, framework: Framework) -> bool:
        return self.framework is not None and self.framework.is_a(framework)

    @property
    def site(self) -> Site:
        if self.definition is None:
            return Site(self.path, 1, 1, "")
        function = self.definition.function
        return Site(self.path, function.line, function.column, function.qualname)
