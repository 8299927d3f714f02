"""An object that lives on a connected account is asked for on the platform."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.delivery import held_ids, places, provenance, suppositions
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph import logic
from stripelint.graph.steps import Effect, StripeCall, Test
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
)
from stripelint.libraries.stripe.stripe_objects import SNAPSHOT

RULE = Rule("PAY607", "missing-connected-account", Severity.ERROR)
_ACCOUNT = ("stripe_account", "stripe_context", "stripe-account", "stripe-context")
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


def check(integration: Integration) -> Iterator[Finding]:
    connected = [call for _, call in integration.calls if _account(call)]
    for flow, call in integration.calls:
        ids = Seq((*call.ids, *filter(None, map(call.params.get, ("payment_intent", "charge")))))
        if not (_resource(call) in _PER_ACCOUNT and ids.items and _is_on_platform(call)):
            continue
        # A call with the account and a second try without it cover both places.
        if any(
            each.site.function == call.site.function
            and each.method == call.method
            and each.site.path == call.site.path
            for each in connected
        ):
            continue
        why = _seen_connected(flow, call, ids) or (
            connected and _made_connected(integration, call, ids)
        )
        if why:
            yield RULE.finding(
                places.of_step(call),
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


def _is_on_platform(call: StripeCall) -> bool:
    is_own_key = not all(isinstance(each, Setting) for each in sources(_option(call, _OWN_KEY)))
    is_unseen = call.hidden or call.options.rest or call.style == "djstripe"
    return not (_option(call, _ACCOUNT) or is_own_key or is_unseen)


def _is_event_account(value: Value) -> bool:
    return isinstance(value, Payload) and value.path == ("account",)


def _seen_connected(flow: Flow, call: StripeCall, ids: Value) -> tuple[Site, str] | None:
    """What shows, in the same flow, that these ids are a connected account's."""
    own = {each for each in sources(ids) if not isinstance(each, Setting)}
    for other in filter(_account, flow.of(StripeCall)):
        named = (*other.ids, *filter(None, map(other.params.get, ("payment_intent", "charge"))))
        is_result = any(
            isinstance(each, Result) and each.step is other and "application_fee" not in each.path
            for each in own
        )
        is_same = not own.isdisjoint(sources(Seq(named))) and (
            flow.precedes(other, call) or flow.precedes(call, other)
        )
        if is_result or is_same:
            return other.site, "acts on a connected account"
    if not any(
        isinstance(each, Payload) and each.path[:2] == SNAPSHOT and "metadata" not in each.path
        for each in own
    ):
        return None
    if call not in suppositions.reached(
        flow, lambda v: logic.TRUTHY if _is_event_account(v) else None
    ):
        return None
    if call not in suppositions.reached(
        flow, lambda v: logic.FALSY if _is_event_account(v) else None
    ):
        return next(
            (t.site, "tests the event's account")
            for t in flow.of(Test)
            if any(map(_is_event_account, sources(t.value)))
        )
    for step in flow.steps:
        given = (
            provenance.keys(step)
            if isinstance(step, Effect)
            else [_option(step, _ACCOUNT)]
            if isinstance(step, StripeCall)
            else []
        )
        if any(_is_event_account(a) for each in given for a in sources(each)) and (
            flow.precedes(step, call) or flow.precedes(call, step)
        ):
            return step.site, "uses the event's account"
    return None


def _made_connected(
    integration: Integration, call: StripeCall, ids: Value
) -> tuple[Site, str] | None:
    """The call that makes such objects on a connected account, if none makes them elsewhere."""
    columns = {(resource.key, column) for resource, column in provenance.stored_columns(ids)}
    makers = [
        each.id.step
        for each in held_ids.stored(integration.flows)
        if isinstance(each.id, Result)
        and any(
            column == each.column
            and (table == each.write.resource.key or not table or not each.write.resource.key)
            for table, column in columns
        )
    ]
    if not makers and _resource(call) in _PAYMENTS:
        makers = [each for _, each in integration.calls if each.method.name in _CHARGING]
    if makers and all(isinstance(each, StripeCall) and _account(each) for each in makers):
        return makers[0].site, "makes it on a connected account"
    return None
