"""The end of any of a customer's subscriptions takes away the current one."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.delivery import judging, late_events, locations, work
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity
from stripelint.libraries.stripe import payments

RULE = Rule("PAY405", "cancels-wrong-subscription", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.delivering(payments.SUBSCRIPTION_ENDED):
        for each in judging.verdict(integration, flow, Hazard.REORDERED).broken_by(
            late_events.Downgrade
        ):
            effect = each.step
            action = work.describe(effect)
            yield RULE.finding(
                locations.with_object(flow, effect),
                (
                    f"The end of an old subscription cancels its successor: the handler {action} "
                    "without asking which one ended."
                ),
                flow=flow,
                through=effect,
                sequence=[
                    "A customer cancels, then subscribes again.",
                    (
                        f"`{payments.SUBSCRIPTION_ENDED}` for the old subscription arrives after "
                        "the new one has started."
                    ),
                    "The paying customer is downgraded.",
                ],
                fix=(
                    "Store the current subscription's id with each customer, existing ones too. "
                    "Then skip the downgrade when an id is stored that is not the `id` of the "
                    "event's object. Before you store an id, retrieve that subscription and see "
                    "that it has not ended."
                ),
                doubt=each.doubt,
                is_guess=True,
                cause=RULE.cause(flow),
            )
