"""An event's type is compared with a string that Stripe never sends."""

from collections.abc import Iterator

from stripelint.checks.api import event_names
from stripelint.checks.rule import Rule
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY701", "unknown-event-type", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for entry in integration.webhooks:
        for text in entry.named_types:
            if not (meant := event_names.nearest(text)):
                continue
            flow = next((f for f in integration.flows_of[entry] if text in f.types), None)
            if flow is None:
                continue
            is_spare = meant in entry.named_types
            for site in event_names.spelled_at(integration.project, flow, text):
                yield RULE.finding(
                    site,
                    (
                        f"Stripe never sends `{text}`, so this branch never runs. Did you mean "
                        f"`{meant}`?"
                    ),
                    flow=flow,
                    sequence=[
                        f"Stripe delivers `{meant}`.",
                        "The comparison fails, and the event is acknowledged but not handled.",
                    ],
                    fix="Remove it."
                    if is_spare
                    else f'Write `"{meant}"`. The branch then runs for the first time, so check '
                    "that no other event or page already does its work.",
                    doubt=f"`{meant}` is handled too, so nothing is lost." if is_spare else "",
                    cause=RULE.cause(flow),
                )
