"""The evidence that a second delivery does no harm."""

from collections.abc import Iterator

from stripelint.delivery import provenance, replays, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.guards import Strength
from stripelint.delivery.integration import Integration
from stripelint.delivery.repeats import Redelivery
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect, StripeCall
from stripelint.graph.values import Union, Value
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores.clauses import ANY_COLUMN
from stripelint.report.map import effects
from stripelint.report.map.data import Mark
from stripelint.report.map.marks import safe, unknown

_SETTLING_METHODS = (".modify", ".update", ".cancel", ".delete")


def evidence(integration: Integration, flow: Flow) -> Iterator[Mark]:
    redelivery = integration.redelivery(flow)
    harmful = {each.step for each in redelivery.repeats}
    harmless = []
    for step in effects.of(flow):
        if effects.is_followed(flow, step):
            continue
        if step not in harmful and (reason := _harmless(redelivery, step)):
            harmless.append(safe(step.site, reason))
        else:
            yield _guarded(redelivery, step)
    yield from harmless


def _harmless(redelivery: Redelivery, step: Effect | StripeCall) -> str:
    """Why a step may run twice; empty if nothing shows that it may."""
    if isinstance(step, StripeCall):
        if step.key is not None and not provenance.varies(step.key):
            return "The call has an idempotency key."
        is_settling = step.method.name.endswith(_SETTLING_METHODS)
        return "The call sets values in Stripe." if is_settling else ""
    if work.incremented(step):
        return "The update excludes a row that has had it." if replays.guards_itself(step) else ""
    if step.kind is Kind.DELETE:
        return "A second deletion changes nothing."
    if step.kind is Kind.SET:
        return "The write is absolute." if _is_absolute(redelivery.flow, step) else ""
    if step.kind is Kind.INSERT and redelivery.is_unique(step):
        return "A unique key allows one row."
    is_upsert = step.kind is Kind.INSERT and step.conflict in (Conflict.UPDATE, Conflict.FETCH)
    return "The write reuses a row that is there." if is_upsert else ""


def _is_absolute(flow: Flow, write: Effect) -> bool:
    """Not so `left = monthly + min(left, cap)`, which reads what the first delivery wrote."""
    written = {(each.resource.key, column) for each in flow.of(Effect) for column in each.values}
    return ANY_COLUMN not in write.values and not any(
        (resource.key, column) in written and not _only_keeps(value, column, own)
        for own, value in write.values.items()
        for resource, column in provenance.stored_columns(value)
    )


def _only_keeps(value: Value, read: str, written: str) -> bool:
    """`row.email = given or row.email`"""
    return read == written and (isinstance(value, Union) or getattr(value, "op", "") == "or")


def _guarded(redelivery: Redelivery, step: Effect | StripeCall) -> Mark:
    flow = redelivery.flow
    sound = [g for g in redelivery.guards_for(step) if g.strength is Strength.ATOMIC]
    # A step in an `except` clause is on no path that `passes` considers.
    if not sound or not redelivery.passes(step, []) or redelivery.passes(step, sound):
        return unknown(
            step.site, f"Nothing shows that this is safe twice: it {work.describe(step)}."
        )
    alone = (each for each in sound if not redelivery.passes(step, [each]))
    guard = next(alone, sound[0])
    if flow.entry.role is Role.RECEIVER and guard.step.site == flow.entry.site:
        return safe(guard.step.site, "dj-stripe passes each event on once.")
    # An insert that waits in a session collides at the flush, but the insert is the guard.
    place = guard.mark if guard.mark and isinstance(guard.step, Effect) else guard.step
    return safe(place.site, "This guard stops a second delivery.")
