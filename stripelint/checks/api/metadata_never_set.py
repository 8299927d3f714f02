"""A handler reads metadata from one object of a purchase, while it is set only on another."""

from collections.abc import Iterator
from functools import cache, partial

from stripelint.checks import held_ids, on_demand
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, suppositions, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph import conditions
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect, Step, StripeCall, Use, given_to
from stripelint.graph.values import (
    ANY_EXCEPTION,
    NONE,
    Const,
    Record,
    Result,
    Term,
    Union,
    Value,
    options,
    sources,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.attributes import extended
from stripelint.libraries.stripe import payments

RULE = Rule("PAY707", "metadata-never-set", Severity.ERROR)
_SESSIONS = ("checkout.Session.create", "PaymentLink.create")
_SESSION = "checkout.session"
_WITH_COMPLETION = {"payment_intent.succeeded", "charge.succeeded", "customer.subscription.created"}
_AFTER_DECLINE = (
    " This work will then run for each declined attempt, so see that a later success still applies."
)
_THROUGH: dict[str, tuple[str, ...]] = {
    _SESSION: (),
    "subscription": ("subscription_data",),
    "payment_intent": ("payment_intent_data",),
    "charge": ("payment_intent_data",),
    "invoice": ("invoice_creation", "invoice_data"),
}
"""Where a session takes the parameters for each object that it makes."""


def check(integration: Integration) -> Iterator[Finding]:
    writes = cache(partial(_writes, integration))
    for flow in integration.deliveries:
        for use in dict.fromkeys(flow.run.uses):
            kind = _tagged(flow, use)
            if kind is None or any(_reaches(call, kind, use.name) for call in writes()):
                continue
            origin = next(_origins(writes(), kind, use.name), None)
            lost = _lost_for(flow, use, kind, writes()) if origin else []
            if not (origin and lost):
                continue
            setter, holder = origin[0], _noun(origin[1])
            event = min(_events(flow), default=flow.event)
            noun = _noun(kind)
            yield RULE.finding(
                locations.naming(use, [use.name]),
                f"`{use.name}` is never there: it is read from the {noun}'s metadata, and set only "
                f"on the {holder}'s.",
                flow=flow,
                through=use,
                evidence=[(setter.site, f"sets it on the {holder}"), (lost[0].site, "needs it")],
                sequence=[
                    f"A customer pays, and the {noun} does not get the {holder}'s metadata.",
                    f"`{event}` arrives, and the handler finds no `{use.name}`.",
                    "It skips the work, or fails on every retry.",
                ],
                fix=_fix(kind, *origin) + (_AFTER_DECLINE if event in payments.FAILURES else ""),
                doubt="" if kind == _SESSION else _doubt(integration, flow, lost),
                cause=RULE.cause(kind),
            )


def _tagged(flow: Flow, use: Use) -> str | None:
    """The kind of object from whose metadata a key is read, if a session makes that kind."""
    path = getattr(use.subject, "path", ())
    if use.how != "field" or path[-1:] != ("metadata",):
        return None
    # An invoice and its lines show their subscription's metadata.
    if "subscription_details" in path or path[-4:-2] == ("lines", "data"):
        return "subscription"
    kinds = held_ids.owners(flow, use.subject)
    kinds = kinds - {_SESSION} or kinds
    return min(kinds) if kinds and kinds <= _THROUGH.keys() else None


def _noun(kind: str) -> str:
    return "Checkout session" if kind == _SESSION else kind.replace("_", " ")


def _origins(calls: list[StripeCall], kind: str, key: str) -> Iterator[tuple[StripeCall, str]]:
    """Each call that leads to this kind of object, with the other kind that it puts the key on."""
    for other, path in _THROUGH.items():
        sessions = (each for each in calls if each.method.name in _SESSIONS)
        yield from ((each, other) for each in sessions if _sets(each.params, path, key))
    for each in calls if kind != _SESSION else ():
        if each.method.name == "Subscription.create" and _sets(each.params, (), key):
            yield each, "subscription"


def _writes(integration: Integration) -> list[StripeCall]:
    """The calls that write to Stripe, each as its outermost callers make it."""
    flows = on_demand.about(integration, ("Subscription", "PaymentIntent", "Charge", "Invoice"))
    calls = [call for flow in flows for call in flow.of(StripeCall) if call.method.verb == "post"]
    # Where a helper is handed the metadata, its callers say what that holds.
    handed = [c for c in calls if c.method.name in _SESSIONS and _sets(c.params, (), "") is None]
    outer = on_demand.entering(integration, on_demand.homes(integration, handed), [*Role])
    calls += (c for flow in outer for c in flow.of(StripeCall) if c.method.name in _SESSIONS)
    ways = {
        (c.site, tuple(e.function for e in c.context.calls[n:]))
        for c in calls
        for n in range(1, len(c.context.calls))
    }
    return [c for c in calls if (c.site, tuple(e.function for e in c.context.calls)) not in ways]


def _sets(params: Value, path: tuple[str, ...], key: str) -> bool | None:
    """Whether the metadata under a path has a key; `None` if some of it cannot be seen."""
    in_form = "][".join((*path, "metadata", key)).replace("]", "", 1) + "]"
    if isinstance(params, Record) and params.get(in_form):
        return True
    found = [params]
    is_open = False
    for name in (*path, "metadata", key):
        held = [each for value in found for each in options(value) if not isinstance(each, Const)]
        found = [inner for e in held if isinstance(e, Record) and (inner := e.get(name))]
        is_open |= any(not isinstance(e, Record) or (e.rest and not e.get(name)) for e in held)
    return True if found else None if is_open else False


def _reaches(call: StripeCall, kind: str, key: str) -> bool:
    """Whether a call may put the key on this kind of object."""
    if call.method.name in _SESSIONS:
        return _sets(call.params, _THROUGH[kind], key) is not False
    is_own = call.method.returns in (kind, {"charge": "payment_intent"}.get(kind))
    # `save()` sends whatever was assigned to the object.
    is_save = call.method.name.endswith(".modify") and not call.params.fields
    return is_own and (is_save or _sets(call.params, (), key) is not False)


def _lost_for(flow: Flow, use: Use, kind: str, calls: list[StripeCall]) -> list[Step]:
    """The work that this key would have saved. A second key that is as absent is no fallback."""
    read = extended(use.subject, use.name)
    names = {each.name for each in flow.run.uses if (each.how, each.subject) == use[:2]}
    others = {
        extended(use.subject, name)
        for name in names - {use.name}
        if not any(_reaches(call, kind, name) for call in calls)
    }
    if (lost := _lost(flow, {read})) or not others:
        return lost
    anyway = _lost(flow, others)
    return [step for step in _lost(flow, {read, *others}) if step not in anyway]


def _lost(flow: Flow, reads: set[Value]) -> list[Step]:
    """The work that needs the keys, on tables that the handler has no other way to write."""
    closed = suppositions.ruled_out(flow, dict.fromkeys(reads, NONE).get)
    reached = flow.reachable(closed)
    needy: dict[Step, bool] = {}

    def needs(value: Value) -> bool:
        if isinstance(value, Union):
            return all(needs(each) for each in value.options if sources(each)) and bool(
                sources(value)
            )
        if isinstance(value, Result) and value not in reads:
            # A row that is known only by its annotation is no step of the flow.
            return needy[value.step] if value.step in needy else is_needy(value.step)
        inner = value.args if isinstance(value, Term) and value.args else sources(value)
        return value in reads or any(needs(each) for each in inner if each != value)

    def is_needy(step: Step) -> bool:
        if not isinstance(step, Effect):
            return any(map(needs, given_to(step)))
        # One arm of an `OR` may pick the row without the key.
        finds = conditions.matches(step, lambda each: False if needs(each.value) else None)
        given = (*step.values.values(), *step.updates.values(), *filter(None, [step.row]))
        return finds is False or any(map(needs, given))

    for step in flow.steps:
        needy[step] = step not in reached or is_needy(step)
    # A look-up that raises when it finds nothing ends the handler, unless that is what is caught.
    ends = {
        each
        for each in flow.of(Effect)
        if each.kind is Kind.READ and each.required and needy[each]
        if each.context.catches <= {*ANY_EXCEPTION}
    }
    left = flow.reachable(ends | closed)
    needy |= {step: True for step in flow.steps if step not in left}
    steps = [step for step in flow.work or flow.effects if step in flow.ordinary]
    kept = {_target(step) for step in steps if not needy[step]}
    return [step for step in steps if _target(step) not in kept]


def _target(step: Step) -> object:
    """What is added to a balance is work of its own, beside the other writes to that table."""
    return (step.resource.key, *work.incremented(step)) if isinstance(step, Effect) else step.site


def _events(flow: Flow) -> set[str]:
    """Those of a flow's types whose object is not the session itself."""
    return {each for each in flow.types if not each.startswith(_SESSION)}


def _doubt(integration: Integration, flow: Flow, lost: list[Step]) -> str:
    done = {_target(s) for f in integration.delivering(payments.COMPLETED) for s in f.work}
    if not _events(flow):
        return ""
    adds = any(isinstance(step, Effect) and work.incremented(step) for step in lost)
    is_shared = payments.COMPLETED in flow.types and not adds
    if is_shared or (_events(flow) <= _WITH_COMPLETION and done.issuperset(map(_target, lost))):
        return f"The handler of `{payments.COMPLETED}` may do this work already."
    return ""


def _fix(kind: str, setter: StripeCall, holder: str) -> str:
    from_invoice = (
        "the key from the invoice's `parent.subscription_details.metadata` "
        "(`subscription_details.metadata` before API version 2025-03-31)."
    )
    if kind == _SESSION:
        return "Give the session the same keys in its own `metadata`."
    if holder == "subscription":
        way = "" if kind == "invoice" else " Do this work on `invoice.paid`, which has one."
        return f"Read {from_invoice}{way}"
    if kind == "invoice" and Const("payment") != setter.params.get("mode"):
        return (
            'Give the session `subscription_data={"metadata": ...}` too, and read '
            f"{from_invoice} Add it to existing subscriptions with `modify`."
        )
    given = (
        '{"enabled": True, "invoice_data": {"metadata": ...}}'
        if kind == "invoice"
        else '{"metadata": ...}'
    )
    return (
        f"Give the session the same keys in `{_THROUGH[kind][0]}={given}`. Objects that already "
        "exist do not gain them: add the keys with `modify`, or look those up by a stored id."
    )
