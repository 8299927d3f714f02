"""Code that needs a whole list reads one page of it."""

from collections.abc import Iterator

from stripelint.checks.amounts import pages
from stripelint.checks.rule import Rule
from stripelint.delivery import places
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY603", "first-page-only", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.flows:
        for call, walk in pages.first_pages(flow):
            yield RULE.finding(
                places.of_step(call) if call.style == "http" else call.site,
                (
                    f"Only the first page of `{call.method.name}` is read, so older objects are "
                    "missed."
                ),
                flow=flow,
                through=call,
                evidence=[(walk.site, "walks that page")],
                sequence=[
                    "The account grows past one page: 10 objects by default, 100 at most.",
                    "Stripe returns the newest, with `has_more` set.",
                    "The loop ends without an error, and the rest are never seen.",
                ],
                fix="Loop over the result's `.auto_paging_iter()`, with `async for` in async code."
                if call.style != "http"
                else "Repeat the request with `starting_after` while `has_more` is true.",
            )
