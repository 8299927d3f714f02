"""Tells from the steps of a run whether the event was taken and acted on."""

from __future__ import annotations

from stripelint.graph import logic
from stripelint.graph.steps import (
    Effect,
    Inbox,
    Parse,
    Step,
    StripeCall,
    Verify,
    given_to,
)
from stripelint.graph.values import (
    NONE,
    Body,
    Const,
    Payload,
    Result,
    sources_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.machine import Machine, Run
from stripelint.libraries.stores import inbox, models

_OBJECT = ((), ("data",), ("data", "object"), ("related_object", "id"))


def is_fed(
    start: Effect, made: list[Step], table: Inbox | None, before: dict[str, tuple[int, int]]
) -> bool:
    """Whether the event that a reader has is ours, and not that of a request to another handler."""
    if table and table.taken == before[start.resource.key][1]:
        return False
    reads_request = any(
        isinstance(each, Parse) or (isinstance(each, Verify) and each.how != "refetch")
        for each in made
    )
    return not reads_request or Body() in sources_of(start.values.values())


def acts(run: Run, steps: list[Step]) -> list[Step]:
    """Those that change something by the event's object, or by what that was used to find."""
    given: set[Step] = set()
    for step in run.steps:
        row = step.row if isinstance(step, Effect) else None
        is_own = isinstance(step, Effect) and inbox.holding(run.inboxes, step)
        if not is_own and any(
            (isinstance(atom, Payload) and atom.path[:2] in _OBJECT)
            or (isinstance(atom, Result) and atom.step in given)
            for atom in sources_of((*given_to(step), row or NONE))
        ):
            given.add(step)
    return [each for each in steps if each in given and not _only_reads(each)]


def _only_reads(step: Step) -> bool:
    if isinstance(step, StripeCall):
        return step.method.verb == "get"
    return isinstance(step, Effect) and step.kind in (Kind.READ, Kind.LOCK)


def ticks_off(m: Machine, table: Inbox, made: list[Step]) -> bool:
    """Whether a reader picks rows such as the handler leaves, and notes that it has had them.

    A report does not do the second, and a job that retries the failed ones does not do the first.
    """
    write = table.writes[0]
    own = [
        each
        for each in made
        if isinstance(each, Effect) and inbox.holding(m.run.inboxes, each) is table
    ]
    if not any(each.kind in (Kind.SET, Kind.DELETE) for each in own):
        return False
    read = next((each for each in own if each.kind is Kind.READ or each.selected), own[0])
    if any(each.kind is Kind.SET and each.order < read.order for each in own):
        return True
    # Filters may be joined by OR, so one that matches on a column is enough.
    verdicts: dict[str, list[bool | None]] = {}
    for each in read.where:
        model = write.resource.model
        value = write.values.get(each.column) or (
            models.default(m, model, each.column) if model else None
        )
        is_known = isinstance(value, Const) and each.op in ("==", "!=", "in", "not in")
        verdicts.setdefault(each.column, []).append(
            logic.compare(each.op, value, each.value) if value and is_known else None
        )
    return not any(set(each) == {False} for each in verdicts.values())
