"""The story, the events and the adversary that show one finding."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stripelint.delivery import fulfilment
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding
from stripelint.graph.steps import Effect, Step, StripeCall
from stripelint.libraries.stripe import payments, stripe_api
from stripelint.scaffold import code, session, stories
from stripelint.suite.cases import DELAYED_FAILURE

_ADVERSARIES = {
    "FORGED": "101 102 103 105",
    "LOST_RESPONSE": "201 202 204 503",
    "DUPLICATED": "301 303",
    "CONCURRENT": "302",
    "FAILED_WRITE": "304 501 502 504",
    "REORDERED": "401 402 405",
}
_ABOUT_DELAY = ("PAY403", "PAY404")
_ABOUT_SEVERAL_EVENTS = ("PAY305", "PAY401", "PAY402", "PAY405")
_STARTS = (payments.COMPLETED, "customer.subscription.created")
_EXPIRED = ("checkout.session.expired", "payment_intent.canceled")
_SAVED = ("setup_intent.succeeded", "payment_method.attached")


class Plot(NamedTuple):
    events: list[str]
    flows: list[Flow]
    """Those that the events run."""
    mode: str
    skipped: set[Step]
    """The steps of theirs that the story does not get to."""
    session: dict[str, object]
    """The parameters of the story's Checkout session."""
    story: str
    """An expression, in which `**SESSION` stands for them."""


def adversaries(finding: Finding, flow: Flow, skipped: set[Step]) -> list[str]:
    """None for a finding that the clean run shows."""
    found = [name for name, codes in _ADVERSARIES.items() if finding.code[3:] in codes.split()]
    if found == ["FAILED_WRITE"] and flow.ordinary.intersection(flow.of(StripeCall)) - skipped:
        has_writes = any(isinstance(step, Effect) for step in flow.possible_work)
        return [*found * has_writes, "FAILED_CALL"]
    return found


def plot(finding: Finding, flow: Flow, integration: Integration) -> Plot:
    """For a flow that is no webhook's, the payment that comes before it."""
    acting = [each for each in integration.deliveries if fulfilment.acts(each)]
    own = [each for each in acting if each.entry is flow.entry] or acting
    is_delivery = flow.entry in integration.webhooks
    events = _events(finding, flow, own) if is_delivery or finding.code == "PAY305" else []
    flows = [flow, *(each for each in own if each is not flow and set(each.types) & set(events))]
    exposed = set(session.exposed(finding, flow))
    usual = _usual_mode(finding, events, flows, {each.mode for each in integration.checkouts})
    modes = (usual, "payment", "subscription", "setup")
    mode = next((each for each in modes if exposed - session.skipped_in(each, flow)), usual)
    skipped = {step for each in flows for step in session.skipped_in(mode, each)}
    given = session.parameters(flows, skipped, session.required(finding, flow), mode)
    return Plot(events, flows, mode, skipped, given, "".join(_steps(finding, events, mode)))


def _usual_mode(
    finding: Finding, events: list[str], flows: list[Flow], modes: set[str | None]
) -> str:
    """`modes` are those of the sessions that the application creates."""
    paths = (path for each in flows for path in session.stripe_paths(session.values_of(each)))
    read = {name for path in paths for name in path}
    is_checkout = payments.COMPLETED in events
    if any(name.startswith(("customer.subscription.", "invoice.")) for name in events) or (
        is_checkout
        and finding.code not in _ABOUT_DELAY
        and "subscription" in modes
        and ("subscription" in read or "payment" not in modes)
    ):
        return "subscription"
    saves = is_checkout and (modes == {"setup"} or "setup_intent" in read)
    return "setup" if saves or not set(_SAVED).isdisjoint(events) else "payment"


def _events(finding: Finding, flow: Flow, acting: list[Flow]) -> list[str]:
    """No more than it takes, so that another defect does not keep the test failing."""
    if finding.code in _ABOUT_DELAY:
        return [payments.COMPLETED, payments.DELAYED_SUCCESS, DELAYED_FAILURE]
    # The finding may be about a message, which is all that its flow does.
    handled = [n for each in (*acting, flow) for n in each.types if stripe_api.is_stripe_type(n)]
    words = re.findall(r"[a-z_]+(?:\.[a-z_]+)+", " ".join((finding.message, *finding.sequence)))
    named = [name for name in dict.fromkeys(words) if name in handled]
    if finding.code not in _ABOUT_SEVERAL_EVENTS:
        named = [name for name in named if name in flow.types][:1]
    if set(named).isdisjoint(flow.types) and flow.event in handled:
        named.insert(0, flow.event)
    is_own_rival = finding.code == "PAY401" and flow.event.endswith((".updated", ".refunded"))
    if finding.code in _ABOUT_SEVERAL_EVENTS and len(named) == 1 and not is_own_rival:
        rivals = [
            name
            for each in acting
            for name in each.types
            if name in handled and name not in named and _written(each) & _written(flow)
        ]
        usual = _STARTS if finding.code == "PAY405" else (*payments.SUCCESSES, stories.UPDATED)
        named += sorted(rivals, key=lambda name: name not in usual)[:1]
    paid = [name for name in payments.SUCCESSES if name in handled]
    return named or paid[:1] or handled[:1] or [payments.COMPLETED]


def _written(flow: Flow) -> set[str]:
    return {step.resource.key for step in flow.work if isinstance(step, Effect)}


def _steps(finding: Finding, events: list[str], mode: str) -> Iterator[str]:
    left = set(events)

    def takes(*types: str) -> bool:
        found = left.intersection(types)
        left.difference_update(types)
        return bool(found)

    takes(*stories.CHARGED, payments.COMPLETED, *_SAVED)
    if mode == "setup":
        yield "Story.saved_card(**SESSION)"
    elif mode == "subscription":
        yield "Story.subscription(**SESSION)"
        if takes(stories.UNPAID, stories.UPDATED, *stories.DECLINED):
            yield ".fail_renewal().recover()"
        elif takes(*payments.INVOICE_PAID):
            yield ".renew()"
    elif takes(*stories.DEBITED):
        fails = DELAYED_FAILURE in events and payments.DELAYED_SUCCESS not in events
        yield f"Story.delayed_payment({'succeeds=False, ' * fails}**SESSION)"
    elif takes(*_EXPIRED):
        yield "Story.abandoned_checkout(**SESSION)"
    elif takes(*stories.DECLINED):
        yield "Story.card_checkout(declined_first=True, **SESSION)"
    else:
        yield "Story.card_checkout(**SESSION)"
    if takes(*stories.REFUNDED):
        # Two snapshots of one charge can be out of order only if there are two.
        yield (
            ".refund(100).refund()"
            if len(events) == 1 and finding.code == "PAY401"
            else ".refund()"
        )
    if takes(*(name for name in events if name.startswith("charge.dispute."))):
        yield ".dispute().close_dispute(won=True)"
    ends = takes(payments.SUBSCRIPTION_ENDED)
    takes(*stories.BILLED, *stories.DECLINED)
    yield from (f".send({code.literal(name)})" for name in sorted(left))
    if ends:
        yield ".cancel().resubscribe()" if finding.code == "PAY405" else ".cancel()"
