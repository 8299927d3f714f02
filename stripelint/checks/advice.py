"""Fixes, worded for the store and the framework that the code uses.

Each must be safe to follow as worded, so it says what has to be in place first.
"""

import re
from itertools import permutations

from stripelint.checks.keys import attempts
from stripelint.delivery import judging, money, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.harms import Harm
from stripelint.delivery.integration import Integration
from stripelint.delivery.marks import EarlyMark
from stripelint.delivery.verdicts import Hazard
from stripelint.graph.steps import Effect, Respond, Step, StripeCall
from stripelint.graph.values import Site
from stripelint.libraries.stores import tables
from stripelint.libraries.stores.description import Advice
from stripelint.libraries.stripe import payments
from stripelint.libraries.web import frameworks
from stripelint.libraries.web.frameworks import django

NOT_A_DICT = "From SDK 15 on its result is not a dict: call `.to_dict()` on it, if you need one."
ONCE_PER_SESSION = "Guard the fulfilment by the session's id, so that it happens once."
_RAISE = " Raise where the work fails: a returned error would commit that record."


def _wording(flow: Flow, step: Step | None) -> Advice:
    """For the store of the step or, for mail and the like, any store that the handler uses."""
    effects = [step] if isinstance(step, Effect) else []
    used = (tables.STORES.get(each.store) for each in (*effects, *flow.of(Effect)))
    default = tables.DJANGO if flow.entry.runs_on(django.FRAMEWORK) else tables.SQL
    return next(store.advice for store in (*used, default) if store and store.advice)


def claim(flow: Flow, step: Step, key: str = "the event's id") -> str:
    wording = _wording(flow, step)
    ends_by_itself = wording.transaction and not wording.moves_commit
    return wording.claim.format(key=key) + _RAISE * bool(ends_by_itself and _returns_error(flow))


def _returns_error(flow: Flow) -> bool:
    """Whether the handler may answer with an error once it has begun on the event."""
    errors = [each for each in flow.of(Respond) if (each.status or 0) >= 400]
    begun = (*flow.of(Effect), *flow.of(StripeCall), *flow.faults)
    return any(flow.precedes(step, error) for error in errors for step in begun)


def lock(flow: Flow, step: Step) -> str:
    return _wording(flow, step).lock or claim(flow, step)


def one_transaction(flow: Flow, step: Step) -> str | None:
    return _wording(flow, step).transaction or None


def moves_commit(flow: Flow, step: Step) -> bool:
    return _wording(flow, step).moves_commit


def raw_body(flow: Flow) -> str:
    """How to get the bytes of the request, as a noun phrase."""
    spelling = (flow.entry.framework or frameworks.UNKNOWN).raw_body
    return f"the raw body ({spelling})" if spelling else "the raw body"


def refuse(flow: Flow, status: int) -> str:
    return (flow.entry.framework or frameworks.UNKNOWN).refusal.format(status=status)


def before_retrying(integration: Integration, place: Site) -> str:
    """What must hold before a failure at a step, or in a `try`, may bring an event back.

    One clause or look-up may serve several events, so all deliveries are asked.
    """

    def may_fail(step: Step) -> bool:
        return place in (step.site, *step.context.tries)

    failing = {flow: [*filter(may_fail, flow.steps)] for flow in integration.deliveries}
    for flow, steps in failing.items():
        for again in _unguarded(integration, flow) if steps else ():
            # A call that fails may have reached Stripe, and a loop may have made some passes.
            is_half_done = may_fail(again) and (
                isinstance(again, StripeCall) or again.context.loops
            )
            if is_half_done or any(flow.precedes(again, step) for step in steps):
                cure = (
                    f"Pass {name_the_key(again)}"
                    if isinstance(again, StripeCall)
                    else claim(flow, again)
                )
                return f"Stripe's retry {work.describe(again)} again, so guard that first. {cure} "
    for flow, steps in failing.items():
        marked = judging.verdict(integration, flow, Hazard.FAILED).broken_by(EarlyMark)
        for early in marked if steps else ():
            if any(flow.precedes(early.commit, step) for step in steps):
                return (
                    "What is already committed makes the handler skip Stripe's retry, so first "
                    "commit it together with the work. "
                )
    return ""


def _unguarded(integration: Integration, flow: Flow) -> list[Step]:
    repeats = integration.redelivery(flow).repeats
    return [
        *(
            each.step
            for each in repeats
            if not (each.guard or each.doubt) and each.harm is not Harm.MAIL
        ),
        *(c for c in flow.of(StripeCall) if money.moves_money(c) and not is_keyed(flow, c)),
    ]


def is_keyed(flow: Flow, call: StripeCall) -> bool:
    """Whether a second attempt is seen to send the same key."""
    return call.key is not None and attempts.per_attempt_source(flow, call) is None


def pass_key(call: StripeCall, key: str) -> str:
    spelling = {
        "legacy": f"idempotency_key={key}",
        "service": f'options={{"idempotency_key": {key}}}',
        "http": f'headers={{"Idempotency-Key": {key}}}',
    }
    if attempts.takes_identifier(call):
        return f"`{key}` as the event's `identifier`"
    # Not all of dj-stripe's methods pass a key on.
    if call.style == "djstripe":
        return (
            f"`{spelling['legacy']}` to `stripe.{call.method.name}` instead (it takes ids, and "
            "amounts in cents where dj-stripe takes dollars)"
        )
    return f"`{spelling[call.style]}`"


def is_once_per_event(integration: Integration, call: StripeCall) -> bool:
    """Whether one type of event, and nothing else, leads to a call, and to no other like it."""
    flows = {f for f, each in integration.calls if each.site == call.site and f.entry.is_certain}
    if len(flows) != 1 or len((flow := flows.pop()).types) != 1 or call.context.loops:
        return False
    alike = [each for each in flow.of(StripeCall) if each.method == call.method]
    return not any(flow.precedes(one, other) for one, other in permutations(alike, 2))


def name_the_key(call: StripeCall, *, by_event: bool = False) -> str:
    """A key such as `f"create-refund-{row.id}"`, and what goes into it, up to the full stop."""
    *_, resource, method = call.method.name.split(".")
    noun = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", resource).lower().replace("_", "-")
    operation = f"{method}-{noun}" if "_" not in method else method.replace("_", "-")
    # A row that the handler makes is rolled back when it fails, and the retry's has another id.
    if by_event:
        key = pass_key(call, f'f"{operation}-{{event_id}}"')
        return f"{key}, with the id of the event that is being handled."
    row = "where `row` is a stored record that stands for this one operation and no other."
    if call.method.name not in payments.MAY_BE_DECLINED:
        return pass_key(call, f'f"{operation}-{{row.id}}"') + f", {row}"
    return pass_key(call, f'f"{operation}-{{row.id}}-{{row.declines}}"') + (
        f", {row} Stripe replays a decline too, so add 1 to `declines` and commit it after each "
        "one, but never after a timeout."
    )


def unique(flow: Flow, mark: Effect) -> str:
    """For a guard that looks for a row which it then inserts."""
    return (
        f"Put one unique key on all the columns of `{mark.resource.label}` that this check looks "
        f"in, and let the insert be the check. {claim(flow, mark, 'that id')}"
    )
