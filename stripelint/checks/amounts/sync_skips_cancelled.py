"""A reconciliation copies statuses from a list that leaves cancelled subscriptions out."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.delivery import on_demand, places, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect, StripeCall, Test
from stripelint.graph.values import (
    Const,
    Result,
    Value,
    literals,
    options,
    parts,
    sources,
    text_of,
)

RULE = Rule("PAY610", "sync-skips-cancelled", Severity.WARNING)
_LIST = "Subscription.list"
_WITH_CANCELLED = ("all", "canceled", "ended")


def check(integration: Integration) -> Iterator[Finding]:
    short = [
        c for _, c in integration.calls if c.method.name == _LIST and not _may_list_cancelled(c)
    ]
    scripts = [flow for flow in integration.flows if flow.entry.definition is None]
    for flow in (
        *on_demand.entering(integration, on_demand.homes(integration, short), [*Role]),
        *scripts,
    ):
        lists = [call for call in flow.of(StripeCall) if call.method.name == _LIST]
        if any(map(_may_list_cancelled, lists)):
            continue
        for call in lists:
            copies = [
                w for w in flow.of(Effect) if work.is_write(w) and _copies_status(flow, w, call)
            ]
            if not copies or _ends_the_rest(flow, call, copies):
                continue
            is_narrow = call.params.get("customer") and not call.context.loops
            yield RULE.finding(
                places.of_step(call),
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


def _is_listed(atom: Value, call: StripeCall) -> bool:
    """Whether a value is a field of a listed subscription, or of one fetched again by its id."""
    if not (isinstance(atom, Result) and isinstance(atom.step, StripeCall)):
        return False
    return atom.step is call or (
        atom.step.method.name == "Subscription.retrieve"
        and any(_is_listed(each, call) for each in provenance.inputs(atom.step))
    )


def _has_status(value: Value, call: StripeCall) -> bool:
    return any(
        _is_listed(a, call) and getattr(a, "path", ())[-1:] == ("status",) for a in sources(value)
    )


def _copies_status(flow: Flow, write: Effect, call: StripeCall) -> bool:
    """Whether it puts a listed status in place of a stored one, or waits for a cancelled one."""
    return any(_has_status(each, call) for each in work.overwritten(write).values()) or any(
        _has_status(test.value, call)
        and "canceled" in map(text_of, parts(test.value))
        and flow.decides(test, write)
        for test in flow.of(Test)
    )


def _ends_the_rest(flow: Flow, call: StripeCall, copies: list[Effect]) -> bool:
    """Whether the same table is also written for subscriptions that the list does not hold."""
    tables = {each.resource.key for each in copies}
    walks = {loop for each in copies for loop in each.context.loops} - set(call.context.loops)
    columns = {column for each in copies for column in each.values}
    others = (
        w
        for w in flow.of(Effect)
        if work.is_write(w) and w in flow.ordinary and w.resource.key in tables
    )
    if any(
        c.method.name == "Subscription.retrieve"
        and not any(_is_listed(a, call) for a in provenance.inputs(c))
        for c in flow.of(StripeCall)
    ):
        return True
    return any(
        (not columns.isdisjoint(w.values) or not w.values)
        and (
            (w not in copies and (walks.isdisjoint(w.context.loops) or not _is_keyed(w, call)))
            or (
                w in copies
                and any(
                    len(options(v)) > 1 and _has_status(v, call) and literals(v)
                    for v in w.values.values()
                )
            )
        )
        for w in others
    )


def _is_keyed(write: Effect, call: StripeCall) -> bool:
    return any(_is_listed(atom, call) for atom in provenance.inputs(write))
