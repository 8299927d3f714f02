"""Every paid invoice grants a period's allowance, also the one that a change of plan raises."""

import re
from collections.abc import Iterator

from stripelint import guesses
from stripelint.checks import held_ids, on_demand
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, provenance, suppositions, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph import logic
from stripelint.graph.steps import Effect, StripeCall, Test
from stripelint.graph.values import NONE, Const, Seq, Value, numbers, parts, sources, text_of
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores import inbox
from stripelint.libraries.stripe import payments

RULE = Rule("PAY407", "grants-on-any-invoice", Severity.WARNING)
_CHANGES = ("Subscription.modify", "SubscriptionItem.modify", "SubscriptionItem.create")
_PORTAL = "billing_portal.Session.create"
_AT_ONCE = "always_invoice"
_BY_CHANGE = "subscription_update"
_PERIODS = ("period", "period_start", "period_end", "current_period_start", "current_period_end")
_TELLING = ("billing_reason", "proration", *_PERIODS)
"""The fields by which a handler can tell a change of plan from a new period."""
_AMOUNTS = ("amount", "amount_paid", "amount_due", "total", "subtotal")


def check(integration: Integration) -> Iterator[Finding]:
    allowances = [
        (f, *each) for f in integration.deliveries for each in _allowances(integration, f)
    ]
    flows = on_demand.about_subscriptions(integration) if allowances else []
    calls = [
        (flow, call)
        for flow in flows
        for call in flow.of(StripeCall)
        if call.method.name in _CHANGES and _invoices_at_once(integration, flow, call)
    ]
    portals = [(flow, call) for flow, call in integration.calls if call.method.name == _PORTAL]
    for changing, change in (calls or portals)[:1]:
        for flow, grant, column in allowances:
            label = work.column_label(grant, column)
            yield RULE.finding(
                locations.with_object(flow, grant),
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
                files=changing.files,
                cause=RULE.cause(flow),
            )


def _invoices_at_once(integration: Integration, flow: Flow, change: StripeCall) -> bool:
    # The anchor is a word in older API versions, and a mapping with that word in newer ones.
    given = filter(None, map(change.params.get, ("proration_behavior", "billing_cycle_anchor")))
    if any(text_of(part) in (_AT_ONCE, "now") for each in given for part in parts(each)):
        return True
    if any(
        each.method.name == "Invoice.create" and flow.precedes(change, each)
        for each in flow.of(StripeCall)
    ):
        return True
    # A wrapper leaves the choice to its callers, or to a setting.
    is_open = change.params.rest or sources(change.params.get("proration_behavior"))
    return bool(is_open and integration.project.containing(_AT_ONCE))


def _fields(value: Value) -> set[str]:
    read = (name for path in provenance.event_paths(value) for name in path)
    return {*read, *provenance.fetched_fields(value)}


def _allowances(integration: Integration, flow: Flow) -> Iterator[tuple[Effect, str]]:
    """The fixed amounts that the invoice for a change of plan adds, or puts back."""
    if set(flow.types).isdisjoint(payments.INVOICE_PAID):
        return
    reached = suppositions.reached(flow, _as_change)
    for effect in flow.of(Effect):
        if effect in reached and work.is_work(effect) and not _tells_apart(flow, effect):
            for column, value in {**effect.values, **effect.updates}.items():
                if (
                    _fields(value).isdisjoint((*_AMOUNTS, *_TELLING))
                    and not any(held_ids.names(flow, each, "invoice") for each in sources(value))
                    and _is_allowance(integration, effect, column, value)
                ):
                    yield effect, column


def _as_change(value: Value) -> Value | None:
    """The invoice for a change is a subscription's, and so has no metadata of its own."""
    if getattr(value, "path", ())[-1:] == ("billing_reason",):
        return Const(_BY_CHANGE)
    match provenance.own_path(value):
        case ("metadata", _):
            return NONE
        case ("subscription",) | ("parent",) | ("parent", "subscription_details", "subscription"):
            return logic.TRUTHY
    return None


def _is_allowance(integration: Integration, effect: Effect, column: str, value: Value) -> bool:
    if column in work.incremented(effect):
        # One more payment is a count, and no allowance.
        added = {each.value for each in parts(value) if isinstance(each, Const)}
        is_nothing = added == {0} and len(set(provenance.stored(value))) < 2 and not _fields(value)
        return not is_nothing and (guesses.is_balance(column) or 1 not in added)
    if effect.kind is Kind.INSERT and not effect.updates:
        is_ledger = guesses.is_allowance(effect.resource.label) and guesses.is_quantity(column)
        return is_ledger or (guesses.is_allowance(column) and any(numbers(value)))
    if value != Const(0):
        name = " ".join(inbox.key_prefixes(effect)) if column == "value" else column
        return guesses.is_allowance(name) or _is_counted(integration, column, "-")
    is_usage = guesses.is_usage(column) or _is_counted(integration, column, "+")
    return is_usage and not guesses.counts_failures(column)


def _is_counted(integration: Integration, column: str, sign: str) -> bool:
    """Whether some code counts a column up or down: `x.n -= 1`, `F("n") - 1` or `n = n - 1`."""
    name, op = re.escape(column), re.escape(sign)
    pattern = rf"""\.{name} *{op}=|F\(["']{name}["']\) *{op}|\b{name} *= *[\w.]*\b{name} *{op}"""
    return column.isidentifier() and bool(integration.mentions(pattern.encode()))


def _tells_apart(flow: Flow, effect: Effect) -> bool:
    """Whether a change gets this far by design, or something that was not decided may stop it."""
    if any(use.how == "field" and use.name == "proration" for use in flow.run.uses):
        return True
    for test in flow.of(Test):
        if not _fields(test.value).isdisjoint(_TELLING):
            is_open = flow.decides(test, effect) and logic.truth(test.value, _as_change) is None
            if is_open or _BY_CHANGE in map(text_of, parts(test.value)):
                return True
    # A grant may be keyed on its period.
    keys = provenance.keys(effect)
    for each in flow.of(Effect):
        if each.kind is Kind.INSERT and (each is effect or flow.precedes(each, effect)):
            keys += provenance.keys(each) or each.values.values()
    return not _fields(Seq(tuple(keys))).isdisjoint(_PERIODS)
