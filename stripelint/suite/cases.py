"""The cases that a handler should be tested for, and whether each applies to it."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import combinations, product
from typing import NamedTuple

from stripelint import guesses
from stripelint.delivery import fulfilment, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import Effect, Step
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores import tables
from stripelint.libraries.stripe import payments

_EXPIRED = "checkout.session.expired"
DELAYED_FAILURE = "checkout.session.async_payment_failed"


class Case(StrEnum):
    FORGERY = "forgery"
    DUPLICATE = "duplicate"
    ORDER = "order"
    FAILURE = "failure"
    DELAY = "delay"


class Stake(NamedTuple):
    """What a handler does that makes a case worth a test."""

    flow: Flow
    step: Step
    rival: Flow | None = None
    """For order, the other event that writes to the same place."""
    doubt: str = ""
    files: frozenset[str] = frozenset()


def stakes(integration: Integration, entry: Entry) -> dict[Case, Stake]:
    """The cases that apply to a handler."""
    flows = [flow for flow in integration.deliveries if flow.entry is entry]
    working = [Stake(flow, step, doubt=_doubt(step)) for flow in flows for step in flow.work]
    mailing = [Stake(flow, step) for flow in flows for step in flow.steps if work.mail_site(step)]
    acting = [*working, *mailing]
    found = {
        # dj-stripe checks the sender and drops duplicates. A worker is not given the request.
        Case.FORGERY: [] if entry.role in (Role.RECEIVER, Role.WORKER) else acting,
        Case.DUPLICATE: [] if entry.role is Role.RECEIVER else acting,
        Case.ORDER: _ordered(flows),
        Case.FAILURE: working,
        Case.DELAY: _delayed(integration, flows),
    }
    surest = {case: min(each, key=_rank, default=None) for case, each in found.items()}
    return {case: stake for case, stake in surest.items() if stake}


def _doubt(step: Step) -> str:
    is_memory = isinstance(step, Effect) and step.store == tables.MEMORY.name
    return "All that it is seen to change is in memory, and may be a cache." if is_memory else ""


def _rank(stake: Stake) -> tuple[bool, bool]:
    """What is done for every event alike is seldom the work."""
    return bool(stake.doubt), not stake.flow.types


def _ordered(flows: list[Flow]) -> Iterator[Stake]:
    writes = {
        flow: [step for step in flow.work if isinstance(step, Effect) and work.is_write(step)]
        for flow in flows
        if flow.types
    }
    for one, other in combinations(writes, 2):
        if not all(_exclusive(*pair) for pair in product(one.types, other.types)):
            pairs = product(writes[one], writes[other])
            yield from (Stake(one, ours, other) for ours, theirs in pairs if _collide(ours, theirs))
    for flow, steps in writes.items():
        if any(name.endswith(".updated") for name in flow.types):
            yield from (Stake(flow, step) for step in steps if _replaced(step))


def _exclusive(one: str, other: str) -> bool:
    """Whether no payment has both events."""
    pair = {one, other}
    is_expiry = _EXPIRED in pair and not pair.isdisjoint((*payments.SUCCESSES, DELAYED_FAILURE))
    return is_expiry or pair == {payments.DELAYED_SUCCESS, DELAYED_FAILURE}


def _collide(one: Effect, other: Effect) -> bool:
    # Two events that run the same statement, as a session's two successes do, agree.
    if one.site == other.site or not one.resource.key or one.resource.key != other.resource.key:
        return False
    # One event makes the row that the other changes or deletes.
    return one.kind is not other.kind or not _replaced(one).isdisjoint(_replaced(other))


def _replaced(write: Effect) -> set[str]:
    columns = set(work.overwritten(write)) - set(work.incremented(write))
    keys = {each.column for each in write.where} if write.kind is Kind.INSERT else set()
    return {column for column in columns - keys if not guesses.is_bookkeeping(column)}


def _delayed(integration: Integration, flows: list[Flow]) -> Iterator[Stake]:
    for flow in flows:
        delay = integration.delayed_payments(flow)
        if delay and payments.COMPLETED in flow.types:
            for effect in fulfilment.fulfilments(flow, integration.states):
                yield Stake(flow, effect, doubt=delay.doubt, files=delay.files)
