"""A subscriber can subscribe again, and the new id replaces that of the one which bills on."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.checks import on_demand
from stripelint.checks.amounts import subscribers
from stripelint.checks.held_ids import Held
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.store import read_of
from stripelint.findings import Finding, Severity
from stripelint.graph import conditions
from stripelint.graph.steps import Effect, StripeCall
from stripelint.graph.values import Result, is_none, literals
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stripe import payments

RULE = Rule("PAY608", "second-subscription", Severity.WARNING)
_STARTS = (payments.COMPLETED, "customer.subscription.created")


def check(integration: Integration) -> Iterator[Finding]:
    held = subscribers.holders(integration)
    replaced = [each for each in held if _replaces(integration, each)]
    if not replaced or _ends_the_old_one(integration, held):
        return
    state = subscribers.State(integration, held)
    starts = [call for _, call in integration.calls if _starts(call)]
    for flow in on_demand.entering(integration, on_demand.homes(integration, starts)):
        for call in filter(_starts, flow.of(StripeCall)):
            store = _store(flow, call, held, replaced)
            if (
                store is None
                or _is_for_new_row(flow, call, store)
                or subscribers.ends_one(flow)
                or state.is_asked(flow, call)
            ):
                continue
            label = store.label
            yield RULE.finding(
                locations.in_route(flow, call, integration.flows),
                f"A subscriber can be billed twice: nothing tests for a live subscription, and "
                f"the new one's id replaces it in `{label}`.",
                flow=flow,
                through=call,
                evidence=[(store.write.site, f"overwrites `{label}`")],
                sequence=[
                    "A subscriber picks another plan, or submits this page again.",
                    f"Stripe starts a second subscription, and its id is stored in `{label}`.",
                    "The first goes on billing, and the app can no longer show or cancel it.",
                ],
                fix=(
                    "Before this call, test whether the customer has a subscription that has not "
                    "ended. If so, change it with `Subscription.modify` or send them to the "
                    "billing portal. Let a customer whose subscription has ended through."
                ),
                doubt=state.unseen(flow, call),
                is_guess=True,
                files=store.flow.files,
            )


def _ends_the_old_one(integration: Integration, held: list[Held]) -> bool:
    """A handler that does so as the new subscription starts leaves only one."""
    starts = (flow for each in _STARTS for flow in integration.delivering(each))
    return any(subscribers.ends_one(each.flow) for each in held if each.flow.types) or any(
        call.method.name in subscribers.CANCELLING
        for flow in starts
        for call in flow.of(StripeCall)
    )


def _store(flow: Flow, call: StripeCall, held: list[Held], replaced: list[Held]) -> Held | None:
    """The write that puts the new id in the place of another. The route's own comes first."""
    is_direct = call.method.name == "Subscription.create"
    if is_direct and any(each.flow.entry.site == flow.entry.site for each in held):
        return next((each for each in replaced if each.flow.entry.site == flow.entry.site), None)
    return next((each for each in replaced if each.flow.types or not is_direct), None)


def _starts(call: StripeCall) -> bool:
    modes = [each.value for each in literals(call.params.get("mode"))]
    is_checkout = call.method.name == "checkout.Session.create" and "subscription" in modes
    return is_checkout or call.method.name == "Subscription.create"


def _is_for_new_row(flow: Flow, call: StripeCall, store: Held) -> bool:
    """A row or a user that this very request makes has no subscription yet."""
    made = (each.step for each in provenance.inputs(call) if isinstance(each, Result))
    return any(
        isinstance(step, Effect)
        and (step.kind, step.conflict) == (Kind.INSERT, Conflict.ERROR)
        and (step.resource.key == store.write.resource.key or guesses.is_tenant(step.resource.key))
        and not flow.path(call, {step})
        for step in made
    )


def _fills_a_blank(held: Held) -> bool:
    """Whether the row is picked for having no subscription yet."""
    write = held.write
    picking = (write, read_of(write.row)) if write.row else (write,)
    return any(
        (each.column, each.op) == (held.column, "==") and is_none(each.value)
        for effect in picking
        for each in conditions.required(effect)
    )


def _replaces(integration: Integration, held: Held) -> bool:
    """Whether the id goes onto a row that is the customer's, and not this one purchase's."""
    written = {path[-1] for path, _ in work.fields(work.overwritten(held.write))}
    return (
        held.column in written
        and not _fills_a_blank(held)
        and not guesses.holds_several(held.column)
        and subscribers.is_per_customer(integration, held)
    )
