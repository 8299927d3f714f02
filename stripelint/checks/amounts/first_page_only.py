"""Code that needs a whole list reads one page of it."""

from collections.abc import Iterator

from stripelint.checks.amounts import pages
from stripelint.checks.rule import Rule
from stripelint.delivery import places, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import StripeCall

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
                fix=_fix(flow, call),
            )


def _fix(flow: Flow, call: StripeCall) -> str:
    cursor = "page" if call.method.name.endswith(".search") else "starting_after"
    how = (
        f"repeat the request with `{cursor}` while `has_more` is true"
        if call.style == "http"
        else "loop over the result's `.auto_paging_iter()`, with `async for` after `list_async`"
    )
    later = [step for step in flow.work if flow.precedes(call, step)]
    worst = next((s for s in later if isinstance(s, StripeCall)), later[0] if later else None)
    action = work.describe(worst) if worst else "does its work"
    return (
        f"With every page, the code {action} for the account's whole history. Narrow the list to "
        f"the objects that are meant, as with `created`. Then {how}."
    )
