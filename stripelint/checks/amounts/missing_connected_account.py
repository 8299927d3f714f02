"""An object that lives on a connected account is asked for on the platform."""

from collections.abc import Iterator
from typing import TypeAlias

from stripelint.checks import held_ids, on_demand
from stripelint.checks.held_ids import Held
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, provenance, suppositions, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph import logic
from stripelint.graph.steps import Effect, Step, StripeCall, Test
from stripelint.graph.values import (
    Payload,
    Record,
    Result,
    Seq,
    Setting,
    Site,
    Value,
    is_none,
    options,
    sources,
    text_of,
)
from stripelint.libraries.stripe.stripe_objects import SNAPSHOT

RULE = Rule("PAY607", "missing-connected-account", Severity.ERROR)
_ACCOUNT = ("stripe_account", "stripe_context", "stripe-account", "stripe-context")
_IN_EVENT = ("account", "context")
"""Where a snapshot event and a thin one say whose they are."""
_OWN_KEY = ("api_key", "0", "authorization")
_PAYMENTS = ("PaymentIntent", "Charge", "Refund", "checkout.Session")
_PER_ACCOUNT = (
    *_PAYMENTS,
    "Subscription",
    "SubscriptionItem",
    "Invoice",
    "Customer",
    "Dispute",
    "Payout",
    "PaymentMethod",
    "SetupIntent",
    "BalanceTransaction",
    "Price",
    "Product",
    "billing_portal.Session",
)
"""Transfers, application fees and the accounts themselves are the platform's."""
_CHARGING = (
    "PaymentIntent.create",
    "Charge.create",
    "checkout.Session.create",
    "Subscription.create",
    "Invoice.create",
    "PaymentLink.create",
)
_OF_PAYMENT = ("payment_intent", "charge")
_REFERENCES = (*_OF_PAYMENT, "customer", "subscription", "invoice", "payout", "product")
"""The parameters that name an object, which must live on the account that is asked."""
_MAKES = "makes it on a connected account"

Evidence: TypeAlias = tuple[Site, str]


def check(integration: Integration) -> Iterator[Finding]:
    resources = _at_stake(integration)
    flows = on_demand.about(integration, resources) if resources else integration.deliveries
    calls = [call for flow in flows for call in flow.of(StripeCall)]
    # A call with the account and a second try without it cover both places.
    tried = {(c.site.path, c.site.function, c.method) for c in calls if _account(c)}
    held = list(held_ids.stored(flows))
    for flow, call in ((each, call) for each in flows for call in each.of(StripeCall)):
        if not (_resource(call) in _PER_ACCOUNT and _is_on_platform(flow, call)):
            continue
        if (call.site.path, call.site.function, call.method) in tried:
            continue
        why = (
            _seen_connected(flow, call)
            or _stored_connected(held, call)
            or _all_connected(calls, held, call)
        )
        if why:
            yield RULE.finding(
                locations.of_step(call),
                f"`{call.method.name}` fails: it asks the platform for an object that lives on a "
                "connected account.",
                flow=flow,
                through=call,
                evidence=[why],
                sequence=[
                    "The object is made on a connected account.",
                    "This request names no account, so Stripe looks on the platform's.",
                    "Stripe answers that there is no such object, on every retry.",
                ],
                fix="Pass that account's id, from the event or stored beside the object's, "
                + {
                    "service": 'as `options={"stripe_account": ...}`.',
                    "http": "in a `Stripe-Account` header.",
                }.get(call.style, "as `stripe_account=`."),
            )


def _at_stake(integration: Integration) -> list[str]:
    """The classes of which the project may hold a connected account's objects."""
    connected = [call for _, call in integration.calls if _account(call)]
    if any(call.method.name in (*_CHARGING, "Customer.create") for call in connected) or any(
        _event_connected(each.flow, each.write) for each in held_ids.stored(integration.deliveries)
    ):
        return [*_PER_ACCOUNT]
    return [each for each in _PER_ACCOUNT if each in map(_resource, connected)]


def _resource(call: StripeCall) -> str:
    return call.method.name.rpartition(".")[0]


def _option(call: StripeCall, names: tuple[str, ...]) -> Value | None:
    headers = call.options.get("headers")
    given = (
        *call.options.fields,
        *(headers.fields if isinstance(headers, Record) else ()),
        *(call.params.fields if call.style != "service" else ()),
    )
    return next((v for k, v in given if str(k).lower() in names and not is_none(v)), None)


def _account(call: StripeCall) -> bool:
    """Whether a call is made on a connected account, on every path."""
    account = _option(call, _ACCOUNT)
    return account is not None and not any(map(is_none, options(account)))


def _is_on_platform(flow: Flow, call: StripeCall) -> bool:
    """A key that comes from no setting may be the connected account's own."""
    keys = [
        _option(call, _OWN_KEY),
        *(use.subject for use in flow.run.uses if use.how == "api_key"),
    ]
    is_own_key = not all(isinstance(atom, Setting) for key in keys for atom in sources(key))
    is_unseen = call.hidden or call.options.rest or call.style == "djstripe"
    return not (_option(call, _ACCOUNT) or is_own_key or is_unseen)


def _is_event_account(value: Value) -> bool:
    return isinstance(value, Payload) and len(value.path) == 1 and value.path[0] in _IN_EVENT


def _ids(call: StripeCall, names: tuple[str, ...] = _REFERENCES) -> Seq:
    """The objects that a call is about, or refers to."""
    return Seq((*call.ids, *filter(None, map(call.params.get, names))))


def _seen_connected(flow: Flow, call: StripeCall) -> Evidence | None:
    """What shows, in the same flow, that a call's ids are a connected account's."""
    own = {each for each in sources(_ids(call)) if not isinstance(each, Setting)}
    for other in filter(_account, flow.of(StripeCall)):
        is_result = any(
            isinstance(each, Result)
            and each.step is other
            and {"application_fee", "metadata"}.isdisjoint(each.path)
            for each in own
        )
        # A platform's customer may be named to a connected account, to copy a card there.
        is_same = not own.isdisjoint(sources(_ids(other, _OF_PAYMENT))) and _meet(flow, other, call)
        if is_result or is_same:
            return other.site, "acts on a connected account"
    return _event_connected(flow, call) if any(map(_is_from_object, own)) else None


def _meet(flow: Flow, one: Step, other: Step) -> bool:
    return one is other or flow.precedes(one, other) or flow.precedes(other, one)


def _is_from_object(atom: Value) -> bool:
    return isinstance(atom, Payload) and atom.path[:2] == SNAPSHOT and "metadata" not in atom.path


def _event_connected(flow: Flow, step: Step) -> Evidence | None:
    """What shows that the events which get to a step are a connected account's."""

    def reached(account: Value) -> set[Step]:
        return suppositions.reached(flow, lambda v: account if _is_event_account(v) else None)

    is_read = any(use.name in _IN_EVENT for use in flow.run.uses)
    if not is_read or step not in reached(logic.TRUTHY):
        return None
    tests = [t for t in flow.of(Test) if any(map(_is_event_account, sources(t.value)))]
    if tests and step not in reached(logic.FALSY):
        return tests[0].site, "tests the event's account"
    for other in flow.steps:
        # A list of all events may note the account of those that have one.
        is_note = work.is_record_of_event(other) or bool(flow.doubt(other))
        given: list[Value | None] = []
        if isinstance(other, Effect) and not is_note:
            given = [*provenance.inputs(other)]
        elif isinstance(other, StripeCall):
            given = [_option(other, _ACCOUNT)]
        if any(_is_event_account(a) for v in given for a in sources(v)) and _meet(
            flow, other, step
        ):
            return other.site, "uses the event's account"
    return None


def _writers(held: list[Held], call: StripeCall) -> list[Held]:
    """The writes that fill the columns from which a call takes its ids."""
    return [
        each
        for resource, column in provenance.stored_columns(_ids(call))
        for each in held
        if column == each.column and len({resource.key, each.write.resource.key} - {""}) < 2
    ]


def _stored_connected(held: list[Held], call: StripeCall) -> Evidence | None:
    """Where a column gets its ids, if all whose origin is known are a connected account's."""
    found: list[Evidence | None] = []
    for each in _writers(held, call):
        maker = each.id.step if isinstance(each.id, Result) else None
        if isinstance(maker, StripeCall):
            found.append((maker.site, _MAKES) if _account(maker) else None)
        elif why := _event_connected(each.flow, each.write):
            found.append(why)
    return found[0] if found and all(found) else None


def _all_connected(calls: list[StripeCall], held: list[Held], call: StripeCall) -> Evidence | None:
    """A call that charges on a connected account, if the project charges nowhere else."""
    makers = [each for each in calls if each.method.name in _CHARGING]
    is_recurring = any(
        each.method.name == "Subscription.create"
        or text_of(each.params.get("mode")) == "subscription"
        for each in makers
    )
    writers = _writers(held, call)
    # Where their ids are seen to go elsewhere, this one may be the platform's own plan.
    is_apart = not writers and any(each.object == "subscription" for each in held)
    kinds = (*_PAYMENTS, *(("Subscription", "Invoice") if is_recurring and not is_apart else ()))
    is_known = any(isinstance(each.id, Result) for each in writers)
    if is_known or _resource(call) not in kinds or not _ids(call, _OF_PAYMENT).items:
        return None
    return (makers[0].site, _MAKES) if makers and all(map(_account, makers)) else None
