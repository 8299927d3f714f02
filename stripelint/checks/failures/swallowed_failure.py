"""The work fails, and Stripe is told that it succeeded."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import judging, swallowing, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Catch, Effect
from stripelint.graph.values import ANY_EXCEPTION, Site
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.program import instructions, spellings
from stripelint.syntax import ir

RULE = Rule("PAY501", "swallowed-failure", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        verdict = judging.verdict(integration, flow, Hazard.FAILED)
        found = [*verdict.broken_by(swallowing.Swallowed)]
        swallowers = {each.catch.statement for each in found if not each.doubt}
        tried = {each.catch.statement for each in found if each.catch.names}
        for each in found:
            if each.failed.context.detached:
                yield _in_worker(flow, each)
                continue
            if not each.catch.names:
                # Where a clause swallows the request's exceptions too, that is the place to start.
                clauses = tried if each.doubt else swallowers
                if clauses.isdisjoint(each.catch.context.tries):
                    yield _ignored_status(integration, each)
                continue
            is_in_helper = each.catch.site.function != flow.entry.site.function
            outer = [*_next_catchers(flow, each.catch)] if is_in_helper else []
            also = "".join(f" Do the same at {site.path}:{site.line}." for site in outer)
            # Clauses that stand one inside the other have to change together.
            outermost = next((t for t in each.failed.context.tries if t in swallowers), None)
            yield RULE.finding(
                each.catch.site,
                (
                    "A failure caught here still ends in a 2xx response, so Stripe does not retry, "
                    f"and the handler never {work.describe(each.step)}."
                ),
                flow=flow,
                through=each.failed,
                evidence=_evidence(each),
                sequence=[
                    (
                        f"Stripe delivers {flow.quoted_event} during a brief outage, and the work "
                        "fails."
                    ),
                    "The error is caught, and the handler answers 2xx.",
                    "Stripe counts the event as delivered, and the work is never done.",
                ],
                fix=advice.before_retrying(integration, each.catch.statement)
                + f"{_cure(integration, each)}.{also}",
                doubt=each.doubt,
                cause=RULE.cause(flow, outermost or each.failed.order),
            )


def _next_catchers(flow: Flow, catch: Catch) -> Iterator[Site]:
    """The clauses further out that would swallow the error if this one raised it."""
    outer = set(catch.context.tries)
    # The route's own clause may turn the error into a response, so its paths are asked instead.
    for call, onward in reversed(catch.context.way_to(catch.site)[1:]):
        path, name = onward.path, call.function.qualname
        for node in instructions(call.function.body):
            if isinstance(node, ir.Try) and Site(path, node.line, node.column, name) in outer:
                yield from (
                    Site(path, each.line, each.column, name)
                    for each in node.handlers
                    if _swallows_all(each)
                )
    yield from dict.fromkeys(
        each.site
        for each in flow.of(Catch)
        if each.statement in outer
        and len(each.context.calls) == 1
        and not set(each.names).isdisjoint(ANY_EXCEPTION)
        and any(flow.precedes(each, response) for response in flow.successes)
    )


def _swallows_all(clause: ir.Except) -> bool:
    is_broad = clause.types is None or not set(spellings(clause.types)).isdisjoint(ANY_EXCEPTION)
    return is_broad and not any(isinstance(node, ir.Raise) for node in instructions(clause.body))


def _cure(integration: Integration, swallowed: swallowing.Swallowed) -> str:
    """A clause that is there for duplicates has to go on catching those."""
    flow, failed = swallowed.flow, swallowed.failed
    inside = {s.site for s in flow.of(Effect) if swallowed.catch.statement in s.context.tries}
    is_claim = (
        isinstance(failed, Effect)
        and failed.kind is Kind.INSERT
        and swallowed.step is not failed
        and inside == {failed.site}
        and integration.checker(flow).course.is_unique(failed) is not False
    )
    if is_claim:
        return "Catch only the error for a duplicate key, so that any other fails the request"
    return "Re-raise after logging, so that the request fails"


def _evidence(swallowed: swallowing.Swallowed) -> list[tuple[Site, str]]:
    return [
        (swallowed.step.site, f"never {work.describe(swallowed.step)}"),
        (swallowed.failed.site, "can fail"),
        (swallowed.catch.site, "catches the failure"),
    ]


def _ignored_status(integration: Integration, swallowed: swallowing.Swallowed) -> Finding:
    flow, site = swallowed.flow, swallowed.catch.site
    return RULE.finding(
        site,
        (
            "An error status in the answer to this request raises nothing, so Stripe gets a 2xx "
            "response and does not retry."
        ),
        flow=flow,
        through=swallowed.failed,
        evidence=_evidence(swallowed)[:1],
        sequence=[
            f"Stripe delivers {flow.quoted_event}, and the other service answers 503.",
            "The handler goes on, and answers 2xx.",
            "Stripe counts the event as delivered, and the work is never done.",
        ],
        fix=advice.before_retrying(integration, site)
        + "Call `raise_for_status()` on the response, and let the error fail the request.",
        doubt=swallowed.doubt,
        cause=RULE.cause(flow, "status"),
    )


def _in_worker(flow: Flow, swallowed: swallowing.Swallowed) -> Finding:
    is_marked = any(isinstance(each, Effect) for each in flow.acceptances(swallowed.failed))
    return RULE.finding(
        swallowed.catch.site,
        (
            "After a failure caught here the worker still counts the event as done, and never "
            f"{work.describe(swallowed.step)}."
        ),
        flow=flow,
        through=swallowed.failed,
        evidence=_evidence(swallowed),
        sequence=[
            f"Stripe delivers {flow.quoted_event}, and the handler hands it on and answers 2xx.",
            "The work fails during a brief outage, and the worker catches the error.",
            "It ends as after a success, so nothing runs the work again.",
        ],
        fix=(
            "Mark or acknowledge the event only if the work succeeded. After a failure, roll the "
            "work back and leave the event waiting."
            if is_marked
            else "Re-raise after logging, and see that the queue retries the task. Celery, RQ and "
            "Huey do so only when told to."
        ),
        doubt=swallowed.doubt,
        cause=RULE.cause(flow, swallowed.failed.order),
    )
