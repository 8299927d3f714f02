"""A handler that checks an event, does nothing, and leaves it where other code can take it.

That is a middleware or a hook of a kind that is not known, so the work is somewhere else.
"""

from __future__ import annotations

import re

from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import Cause, Effect, Gap, Inspect, StripeCall, Verify, spelling
from stripelint.graph.values import Body, Object, Payload, Value
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.machine import Machine, Run
from stripelint.interpreter.state import State, carried
from stripelint.libraries.web import frameworks


class Strays:
    """The events that the runs of one entry point leave behind."""

    def __init__(self, m: Machine, entry: Entry) -> None:
        self.m = m
        self.entry = entry
        self._left: dict[Run, Gap] = {}

    def notice(self, state: State, returned: Value) -> None:
        """Look at one way in which the current run ends."""
        m, entry = self.m, self.entry
        check = next((step for step in m.run.steps if isinstance(step, Verify)), None)
        if entry.role is not Role.ROUTE or not state.verified or not check or m.run in self._left:
            return
        places = [
            (".".join(filter(None, (spelling(subject), str(name)))), value)
            for subject, fields in state.heap.items()
            if subject != Body() and (not isinstance(subject, Object) or subject in m.homes)
            for name, value in fields.items()
        ]
        if not entry.is_certain and self._is_handed_to_something():
            is_unread = not any(isinstance(step, Inspect) for step in m.run.steps)
            places.append((entry.site.function, Payload(check) if is_unread else returned))
        for name, value in places:
            if any(isinstance(a, Payload) and not a.path for a in carried(state, [value])):
                self._left[m.run] = Gap(
                    site=check.site,
                    cause=Cause.READER,
                    name=name if name.replace(".", "").isidentifier() else entry.site.function,
                    args=(value,),
                    context=check.context,
                    before=state.last,
                )
                return

    def _is_handed_to_something(self) -> bool:
        """Whether the function is given to a call that is not known to register a gate."""
        name = re.escape(self.entry.site.function.rpartition(".")[2])
        given = rf"[(\[=]\s*(?:\w+\.)*{name}\s*[,)\]]"
        known = f"(?:{'|'.join(sorted(frameworks.STAGES))}|Depends){given}"
        anywhere, as_gate = (
            self.m.project.matching(re.compile(each.encode())) for each in (given, known)
        )
        return bool(anywhere) and not as_gate

    def finish(self, runs: list[Run]) -> None:
        for run, gap in () if any(map(_does_something, runs)) else self._left.items():
            gap.order = len(run.steps)
            run.steps.append(gap)


def _does_something(run: Run) -> bool:
    return any(
        isinstance(step, Gap | StripeCall)
        or (isinstance(step, Effect) and step.kind is not Kind.READ)
        for step in run.steps
    )
