"""The story, the events and the adversary that show one finding."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stripelint.delivery import fulfilment
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding
from stripelint.graph.steps import Effect, Step, StripeCall, Test, given_to
from stripelint.graph.values import (
    ClientInput,
    Const,
    Payload,
    Result,
    Term,
    Union,
    Value,
    sources_of,
)
from stripelint.libraries.stripe import payments, stripe_api
from stripelint.scaffold import code, stories
from stripelint.suite.cases import DELAYED_FAILURE

CUSTOMER, EMAIL = "cus_ada", "customer@example.com"
IDS = {
    "charge": "ch_story0001",
    "checkout.session": "cs_story0001",
    "customer": CUSTOMER,
    "invoice": "in_story0001",
    "payment_intent": "pi_story0001",
    "subscription": "sub_story0001",
}
"""Those that the kit gives to the first object of each kind in a story."""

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
_OBJECTS = {"session": "checkout.session", "intent": "payment_intent", "charge": "charge"}
_SAVED = ("setup_intent.succeeded", "payment_method.attached")


class Plot(NamedTuple):
    events: list[str]
    flows: list[Flow]
    """Those that the events run."""
    session: dict[str, object]
    """The parameters of the story's Checkout session."""
    story: str
    """An expression, in which `**SESSION` stands for them."""


def adversaries(finding: Finding, flow: Flow) -> list[str]:
    """None for a finding that the clean run shows."""
    found = [name for name, codes in _ADVERSARIES.items() if finding.code[3:] in codes.split()]
    if found == ["FAILED_WRITE"] and any(call in flow.ordinary for call in flow.of(StripeCall)):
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
    modes = {each.mode for each in integration.checkouts}
    paths = [path for each in flows for path in stripe_paths(values_of(each))]
    reads_one = any("subscription" in path for path in paths)
    subscribes = any(
        name.startswith(("customer.subscription.", "invoice.")) for name in events
    ) or (
        payments.COMPLETED in events
        and finding.code not in _ABOUT_DELAY
        and "subscription" in modes
        and (reads_one or "payment" not in modes)
    )
    saves = not set(_SAVED).isdisjoint(events) or (
        payments.COMPLETED in events
        and (modes == {"setup"} or any("setup_intent" in path for path in paths))
    )
    mode = "subscription" if subscribes else "setup" if saves else "payment"
    session = _session(paths, required(finding, flow), mode)
    return Plot(events, flows, session, "".join(_steps(finding, events, mode)))


def _events(finding: Finding, flow: Flow, acting: list[Flow]) -> list[str]:
    """No more than it takes, so that another defect does not keep the test failing."""
    if finding.code in _ABOUT_DELAY:
        return [payments.COMPLETED, payments.DELAYED_SUCCESS, DELAYED_FAILURE]
    handled = [name for each in acting for name in each.types if stripe_api.is_stripe_type(name)]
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


def values_of(flow: Flow) -> list[Value]:
    return [*flow.tested, *(value for step in flow.steps for value in given_to(step))]


def stripe_paths(values: list[Value]) -> Iterator[tuple[str, ...]]:
    """What is read from the event, or from an object that is fetched."""
    for atom in sources_of(values):
        if isinstance(atom, Payload) or (
            isinstance(atom, Result) and isinstance(atom.step, StripeCall)
        ):
            yield atom.path


def example(name: str) -> str | int:
    """A value for a parameter: the id of the story's object, if its name asks for one."""
    return next((IDS[kind] for word, kind in _OBJECTS.items() if word in name.lower()), 1)


def _session(paths: list[tuple[str, ...]], wanted: dict[str, str], mode: str) -> dict[str, object]:
    keys = [path[-1] for path in paths if path[-2:-1] == ("metadata",) and "$" not in path[-1]]
    metadata = {key: wanted.get(key, "1") for key in keys if wanted.get(key) != ""}
    session: dict[str, object] = {"customer": CUSTOMER}
    if any("client_reference_id" in path for path in paths):
        session["client_reference_id"] = "1"
    if any("customer_email" in path for path in paths):
        session["customer_email"] = EMAIL
    if metadata:
        inner = "subscription_data" if mode == "subscription" else f"{mode}_intent_data"
        session |= {"metadata": metadata, inner: {"metadata": metadata}}
    return session


def exposed(finding: Finding, flow: Flow) -> list[Step]:
    """The steps that the finding is about."""
    return [step for step in flow.steps if step.site[:3] in finding.exposure.way[-1:]] or flow.work


def required(finding: Finding, flow: Flow) -> dict[str, str]:
    """By name, what a field or parameter must be for the code to get as far as the finding."""
    steps, found = exposed(finding, flow), dict[str, str]()
    for test in (each for each in flow.of(Test) if steps and flow.decides(each, steps[0])):
        match test.value:
            case Term(op="==" | "!=" as op, args=(subject, Const(value=str(wanted)))):
                if test.outcome == (op == "=="):
                    found.update(dict.fromkeys(_names(subject), wanted))
            case Payload() | ClientInput() | Union() as value if not test.outcome:
                found = dict.fromkeys(_names(value), "") | found
    return found


def _names(value: Value) -> list[str]:
    inputs = [atom.name for atom in sources_of([value]) if isinstance(atom, ClientInput)]
    return [*(path[-1] for path in stripe_paths([value]) if path), *inputs]
