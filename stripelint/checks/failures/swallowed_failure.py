"""The work fails, and Stripe is told that it succeeded."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import judging, swallowing
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity

RULE = Rule("PAY501", "swallowed-failure", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        for each in judging.verdict(integration, flow, Hazard.FAILED).broken_by(
            swallowing.Swallowed
        ):
            if each.failed.context.detached:
                yield _in_worker(flow, each)
                continue
            is_in_helper = each.catch.site.function != flow.entry.site.function
            outer = [*swallowing.next_catchers(flow, each.catch)] if is_in_helper else []
            also = "".join(f" Do the same at {site.path}:{site.line}." for site in outer)
            yield RULE.finding(
                each.catch.site,
                (
                    "A failure caught here still ends in a 2xx response, so Stripe never retries "
                    "the event."
                ),
                flow=flow,
                through=each.failed,
                evidence=[(each.failed.site, "can fail"), (each.catch.site, "catches the failure")],
                sequence=[
                    (
                        f"Stripe delivers {flow.quoted_event} during a brief outage, and the work "
                        "fails."
                    ),
                    "The error is caught, and the handler answers 2xx.",
                    "Stripe counts the event as delivered, and the work is never done.",
                ],
                fix=advice.before_retrying(integration, each.catch.statement)
                + f"Re-raise after logging, so that the request fails.{also}",
                doubt=each.doubt,
                cause=RULE.cause(flow, each.failed.order),
            )


def _in_worker(flow: Flow, swallowed: swallowing.Swallowed) -> Finding:
    failed, catch = swallowed.failed, swallowed.catch
    return RULE.finding(
        catch.site,
        "After a failure caught here the worker still counts the event as done, so it is lost.",
        flow=flow,
        through=failed,
        evidence=[(failed.site, "can fail"), (catch.site, "catches the failure")],
        sequence=[
            f"Stripe delivers {flow.quoted_event}, and the handler hands it on and answers 2xx.",
            "The work fails during a brief outage, and the worker catches the error.",
            "It marks or acknowledges the event as after a success, and the work is never done.",
        ],
        fix=(
            "Mark or acknowledge the event only if the work succeeded. After a failure, roll the "
            "work back and leave the event waiting."
        ),
    )
