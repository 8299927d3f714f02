"""A route that the browser calls after paying takes its word for it."""

from collections.abc import Iterator

from stripelint.checks.amounts import returns
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Effect
from stripelint.libraries.stripe import payments

RULE = Rule("PAY601", "fulfils-on-redirect", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.routes:
        if not returns.is_return_route(flow, integration):
            continue
        for effect, doubt in returns.trusting_grants(flow, integration.states):
            action = work.describe(effect)
            yield RULE.finding(
                locations.in_route(flow, effect, integration.flows),
                f"Anyone can get this without paying: the route {action} on the browser's word.",
                flow=flow,
                through=effect,
                sequence=[
                    "A customer starts to pay, and stops.",
                    "They request this route themselves.",
                    f"Nothing tests whether Stripe has been paid for this, and the route {action}.",
                ],
                fix=_fix(integration, flow, effect),
                doubt=doubt,
                is_guess=True,
                cause=RULE.cause(flow),
            )


def _fix(integration: Integration, flow: Flow, effect: Effect) -> str:
    session, intent = payments.SHOWS_PAID.values()
    if fetch := next((each for each in returns.fetches(flow) if flow.precedes(each, effect)), None):
        test = payments.SHOWS_PAID[fetch.method.name]
        how = f"Go on only if what `{fetch.method.name}` gave has {test}, on every path."
    elif integration.checkouts:
        how = f"Retrieve the session, and go on only if {session}."
    else:
        how = f"Retrieve the intent, and go on only if {intent}."
    is_done = any(
        each.resource.key == effect.resource.key and each.values.keys() & effect.values.keys()
        for other in integration.deliveries
        if other.is_payment_success
        for each in other.work
        if isinstance(each, Effect)
    )
    return (
        f"{how} Take the buyer and the goods from that object, not from the request, and fulfil "
        "each payment once. "
        + (
            "Or leave it to the webhook, which writes this too."
            if is_done
            else "Or move it to a webhook."
        )
    )
