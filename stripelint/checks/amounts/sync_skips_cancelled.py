"""A reconciliation copies statuses from a list that leaves cancelled subscriptions out."""

from collections.abc import Iterator

from stripelint.checks import on_demand
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, provenance, suppositions, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph import conditions
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect, Step, StripeCall
from stripelint.graph.values import (
    Const,
    Result,
    Seq,
    Value,
    is_none,
    literals,
    options,
    sources,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stripe import payments

RULE = Rule("PAY610", "sync-skips-cancelled", Severity.WARNING)
_LIST = "Subscription.list"
_FETCH = "Subscription.retrieve"
_ENDED = ("canceled", "ended")
_IN_TROUBLE = ("past_due", "unpaid", "incomplete", "paused")
_WITH_CANCELLED = ("all", *_ENDED)


def check(integration: Integration) -> Iterator[Finding]:
    short = [
        c for _, c in integration.calls if c.method.name == _LIST and not _may_list_cancelled(c)
    ]
    scripts = [flow for flow in integration.flows if flow.entry.definition is None]
    jobs = on_demand.entering(integration, on_demand.homes(integration, short), [*Role])
    for flow in (*jobs, *scripts, *integration.delivering(payments.SUBSCRIPTION_ENDED)):
        lists = [call for call in flow.of(StripeCall) if call.method.name == _LIST]
        if any(map(_may_list_cancelled, lists)):
            continue
        copies = _copies(flow, lists) if not all(map(_lists_only_trouble, lists)) else []
        if copies and not (
            _ends_the_rest(flow, lists, copies) or _has_companion(integration, copies)
        ):
            call = next((each for each in lists if _is_keyed(copies[0], [each])), lists[0])
            is_narrow = call.params.get("customer") and not (call.context.loops or flow.types)
            yield RULE.finding(
                locations.of_step(call),
                "A cancellation is never copied: this list leaves cancelled subscriptions out.",
                flow=flow,
                through=call,
                evidence=[(copies[0].site, work.describe(copies[0]))],
                sequence=[
                    "A subscription is cancelled, and its event is lost.",
                    "The list does not hold it, so its row is not touched.",
                    "The row keeps its last status, and the customer their access.",
                ],
                fix=(
                    'Pass `status="all"`. The list then holds old subscriptions too, so match each '
                    "to its row by the subscription's id and not by the customer."
                ),
                doubt="This may only look for one customer's live subscription."
                if is_narrow
                else "",
            )


def _may_list_cancelled(call: StripeCall) -> bool:
    status = call.params.get("status")
    if status is None:
        return bool(call.params.rest)
    return any(
        not isinstance(each, Const) or each.value in _WITH_CANCELLED for each in options(status)
    )


def _lists_only_trouble(call: StripeCall) -> bool:
    """A job that flags the overdue does not claim to keep every status up to date."""
    status = call.params.get("status")
    return status is not None and all(text_of(each) in _IN_TROUBLE for each in options(status))


def _fills_blank(write: Effect) -> bool:
    """As a backfill does, which links the rows that have no subscription yet."""
    return any(
        each.op == "==" and (is_none(each.value) or text_of(each.value) == "")
        for each in conditions.required(write)
        if each.column in write.values
    )


def _has_companion(integration: Integration, copies: list[Effect]) -> bool:
    """Whether another job lists only the ended subscriptions, and writes the same table."""
    tables = {each.resource.key for each in copies}
    return any(
        call.method.name == _LIST
        and text_of(call.params.get("status")) in _ENDED
        and any(work.is_write(each) and each.resource.key in tables for each in flow.of(Effect))
        for flow, call in integration.calls
    )


def _is_listed(atom: Value, lists: list[StripeCall]) -> bool:
    """Whether a value is a field of a listed subscription, or of one fetched again by its id."""
    if not (isinstance(atom, Result) and isinstance(atom.step, StripeCall)):
        return False
    return atom.step in lists or (atom.step.method.name == _FETCH and _is_keyed(atom.step, lists))


def _is_keyed(step: Step, lists: list[StripeCall]) -> bool:
    return any(_is_listed(atom, lists) for atom in provenance.inputs(step))


def _is_status(atom: Value, lists: list[StripeCall]) -> bool:
    return _is_listed(atom, lists) and getattr(atom, "path", ())[-1:] == ("status",)


def _has_status(value: Value, lists: list[StripeCall]) -> bool:
    return any(_is_status(atom, lists) for atom in sources(value))


def _copies(flow: Flow, lists: list[StripeCall]) -> list[Effect]:
    """The writes that put a listed status in place of a stored one, or wait for a cancelled one."""

    def reached(status: str) -> set[Step]:
        return suppositions.reached(flow, lambda v: Const(status) if _is_status(v, lists) else None)

    waiting = reached("canceled") - reached("active")
    return [
        write
        for write in flow.of(Effect)
        if not _fills_blank(write)
        if any(_has_status(each, lists) for each in work.overwritten(write).values())
        or (write in waiting and (work.overwritten(write) or write.kind is Kind.DELETE))
    ]


def _ends_the_rest(flow: Flow, lists: list[StripeCall], copies: list[Effect]) -> bool:
    """Whether the same table is also written for subscriptions that the lists do not hold."""
    fetches = (call for call in flow.of(StripeCall) if call.method.name == _FETCH)
    if not all(_is_keyed(each, lists) for each in fetches):
        return True
    # As in `statuses.get(row.id, "canceled")`.
    values = (value for each in copies for value in each.values.values())
    if any(len(options(v)) > 1 and _has_status(v, lists) and literals(v) for v in values):
        return True
    tables = {each.resource.key for each in copies}
    places = {each.site for each in copies}
    columns = {column for each in copies for column in each.values}
    walks = {loop for each in copies for loop in each.context.loops} - set(lists[0].context.loops)
    return any(
        (not columns.isdisjoint(write.values) or not sources(Seq(tuple(write.values.values()))))
        and (walks.isdisjoint(write.context.loops) or not _is_keyed(write, lists))
        for write in flow.of(Effect)
        if work.is_write(write) and write in flow.ordinary and write not in copies
        # The same statement may also be run with no rows.
        if write.site not in places or sources(Seq(provenance.inputs(write)))
        if write.resource.key in tables
    )
