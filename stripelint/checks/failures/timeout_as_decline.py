"""An error whose outcome is unknown is recorded as a failed payment."""

from collections.abc import Iterator
from dataclasses import dataclass

from stripelint import guesses
from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.money import moves_money
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import (
    Catch,
    Effect,
    Failure,
    Step,
    StripeCall,
    Test,
)
from stripelint.graph.values import literals

RULE = Rule("PAY503", "timeout-as-decline", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.flows:
        for each in misread_timeouts(flow):
            action = work.describe(each.write)
            yield RULE.finding(
                each.catch.site,
                "This clause records a timeout as a failure, although the money may have moved.",
                flow=flow,
                through=each.call,
                evidence=[(each.call.site, "can time out"), (each.write.site, action)],
                sequence=[
                    f"Stripe carries out `{each.call.method.name}`, but the response is lost.",
                    f"The SDK raises `APIConnectionError`, and the code {action} as failed.",
                    "The money has moved, and your records say that it has not.",
                ],
                fix=(
                    "Record a failure only for a refusal: `InvalidRequestError` or `CardError`. "
                    "After `APIConnectionError` or `APIError`, leave the payment pending"
                    + (
                        " and retry with the same key."
                        if advice.is_keyed(flow, each.call)
                        else ". Any retry may move the money again, so first pass "
                        + advice.name_the_key(each.call)
                    )
                ),
                is_guess=True,
                also=each.write,
                cause=RULE.cause(flow, each.call.order),
            )


@dataclass(frozen=True, slots=True)
class Misread:
    """An error of unknown outcome, written down as a failure."""

    call: StripeCall
    catch: Catch
    write: Effect


def misread_timeouts(flow: Flow) -> Iterator[Misread]:
    looks: set[Step] = {t for t in flow.of(Test) if provenance.concerns_exception(t.value)}
    looks |= set(flow.of(StripeCall))
    writes = [step for step in flow.of(Effect) if step in flow.work and _says_failed(step)]
    for failure in flow.of(Failure):
        call = failure.step
        if not (isinstance(call, StripeCall) and moves_money(call, or_collects=True)):
            continue
        # What is also written after the call has succeeded is about something else.
        regardless = flow.reachable({*flow.faults, *looks, *flow.of(Catch)}, call)
        for write in writes:
            path = flow.path(write, looks, failure) or []
            catch = next((step for step in path if isinstance(step, Catch)), None)
            if catch and not any(w.site == write.site and w in regardless for w in writes):
                yield Misread(call, catch, write)


def _says_failed(effect: Effect) -> bool:
    return any(
        guesses.holds_state(column)
        and isinstance(each.value, str)
        and guesses.is_decline(each.value)
        for column, value in effect.values.items()
        for each in literals(value)
    )
