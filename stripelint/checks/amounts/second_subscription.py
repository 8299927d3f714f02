"""A subscriber can subscribe again, and the new id replaces that of the one which bills on."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.delivery import on_demand, places, subscribers, work
from stripelint.delivery.held_ids import Held
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import StripeCall
from stripelint.graph.values import literals

RULE = Rule("PAY608", "second-subscription", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    held = subscribers.holders(integration)
    replaced = [each for each in held if _replaces(each)]
    # A handler that ends the old subscription as the new one starts leaves only one.
    if not replaced or any(subscribers.ends_one(each.flow) for each in held if each.flow.types):
        return
    starts = [call for _, call in integration.calls if _starts(call)]
    for flow in on_demand.entering(integration, on_demand.homes(integration, starts)):
        for call in filter(_starts, flow.of(StripeCall)):
            own = [
                each
                for each in replaced
                if getattr(each.id, "step", None) is call or each.flow.entry.site == flow.entry.site
            ]
            direct = call.method.name == "Subscription.create"
            store = next(iter(own or [e for e in replaced if e.flow.types or not direct]), None)
            if (
                store is None
                or subscribers.ends_one(flow)
                or subscribers.is_asked(flow, call, held)
            ):
                continue
            label = work.column_label(store.write, store.column)
            yield RULE.finding(
                places.in_route(flow, call, integration.flows),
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
                doubt=subscribers.unseen(flow, call),
                is_guess=True,
                files=store.flow.run.files,
            )


def _starts(call: StripeCall) -> bool:
    modes = [each.value for each in literals(call.params.get("mode"))]
    is_checkout = call.method.name == "checkout.Session.create" and "subscription" in modes
    return is_checkout or call.method.name == "Subscription.create"


def _replaces(held: Held) -> bool:
    """Whether the id goes onto a row that is the customer's, and not this one purchase's."""
    written = {path[-1] for path, _ in work.fields(work.overwritten(held.write))}
    return held.column in written and subscribers.is_per_customer(held)
