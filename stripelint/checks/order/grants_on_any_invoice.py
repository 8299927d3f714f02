"""Every paid invoice grants a period's allowance, also the one that a change of plan raises."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.checks.rule import Rule
from stripelint.delivery import held_ids, on_demand, places, provenance, suppositions, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Effect, StripeCall, Test
from stripelint.graph.values import Const, Seq, Value, parts, sources, text_of
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stripe import payments

RULE = Rule("PAY407", "grants-on-any-invoice", Severity.WARNING)
_CHANGES = ("Subscription.modify", "SubscriptionItem.modify", "SubscriptionItem.create")
_PORTAL = "billing_portal.Session.create"
_BY_CHANGE = "subscription_update"
_PERIODS = ("period", "period_start", "period_end", "current_period_start", "current_period_end")
_TELLING = ("billing_reason", "proration", *_PERIODS)
"""The fields by which a handler can tell a change of plan from a new period."""
_AMOUNTS = ("amount", "amount_paid", "amount_due", "total", "subtotal")


def check(integration: Integration) -> Iterator[Finding]:
    allowances = [(flow, *each) for flow in integration.deliveries for each in _allowances(flow)]
    flows = on_demand.about_subscriptions(integration) if allowances else []
    calls = [(f, call) for f in flows for call in f.of(StripeCall) if _invoices_at_once(call)]
    portals = [(flow, call) for flow, call in integration.calls if call.method.name == _PORTAL]
    for changing, change in (calls or portals)[:1]:
        for flow, grant, column in allowances:
            label = work.column_label(grant, column)
            yield RULE.finding(
                places.with_object(flow, grant),
                f"A change of plan grants `{label}` again: its invoice is taken for a renewal.",
                flow=flow,
                through=grant,
                evidence=[(change.site, "lets a change of plan be invoiced at once")],
                sequence=[
                    "A subscriber changes plan in the middle of a period.",
                    f"Stripe invoices the difference, and sends `{flow.event}`.",
                    "The handler grants a whole period's allowance, as often as they switch.",
                ],
                fix=(
                    'Grant it only when `billing_reason` is `"subscription_create"` or '
                    '`"subscription_cycle"`. If an upgrade should add something, give '
                    f'`"{_BY_CHANGE}"` a branch of its own that adds only the difference.'
                ),
                doubt=flow.doubt(grant)
                if calls
                else "The portal's settings decide whether a change is invoiced at once.",
                is_guess=True,
                files=changing.run.files,
                cause=RULE.cause(flow),
            )


def _invoices_at_once(call: StripeCall) -> bool:
    if call.method.name not in _CHANGES:
        return False
    # The anchor is a word in older API versions, and a mapping with that word in newer ones.
    given = filter(None, map(call.params.get, ("proration_behavior", "billing_cycle_anchor")))
    return any(text_of(part) in ("always_invoice", "now") for each in given for part in parts(each))


def _fields(value: Value) -> set[str]:
    read = (name for path in provenance.event_paths(value) for name in path)
    return {*read, *provenance.fetched_fields(value)}


def _allowances(flow: Flow) -> Iterator[tuple[Effect, str]]:
    """The fixed amounts that the invoice for a change of plan adds, or puts back."""
    if set(flow.types).isdisjoint(payments.INVOICE_PAID):
        return
    reached = suppositions.reached(flow, _as_change)
    for effect in flow.of(Effect):
        if effect in reached and work.is_work(effect) and not _tells_apart(flow, effect):
            added = work.incremented(effect)
            for column, value in {**effect.values, **effect.updates}.items():
                is_id = any(held_ids.names(flow, each, "invoice") for each in sources(value))
                if (
                    not is_id
                    and _is_allowance(effect, column, value, added)
                    and _fields(value).isdisjoint((*_AMOUNTS, *_TELLING))
                ):
                    yield effect, column


def _as_change(value: Value) -> Value | None:
    return Const(_BY_CHANGE) if getattr(value, "path", ())[-1:] == ("billing_reason",) else None


def _is_allowance(effect: Effect, column: str, value: Value, added: list[str]) -> bool:
    if column in added:
        # One more payment is a count, and no allowance.
        return guesses.is_balance(column) or Const(1) not in parts(value)
    if effect.kind is Kind.INSERT and not effect.updates:
        return guesses.is_allowance(effect.resource.label) and guesses.is_quantity(column)
    return guesses.is_allowance(column) or (guesses.is_usage(column) and value == Const(0))


def _tells_apart(flow: Flow, effect: Effect) -> bool:
    """Whether a change gets this far by design, or something that was not decided may stop it."""
    for test in flow.of(Test):
        fields = _fields(test.value).intersection(_TELLING)
        reasons = {text_of(each) for each in parts(test.value)} - {None}
        is_decided = fields == {"billing_reason"} and reasons and _BY_CHANGE not in reasons
        if fields and not is_decided and flow.decides(test, effect):
            return True
    # A grant may be keyed on its period.
    keys = provenance.keys(effect)
    for each in flow.of(Effect):
        if each.kind is Kind.INSERT and (each is effect or flow.precedes(each, effect)):
            keys += provenance.keys(each) or each.values.values()
    return not _fields(Seq(tuple(keys))).isdisjoint(_PERIODS)
