"""An event is dropped when it comes before the one that creates its row."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import early_events, judging, locations
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Test

RULE = Rule("PAY402", "assumes-earlier-event", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        for drop in judging.verdict(integration, flow, Hazard.REORDERED).broken_by(
            early_events.Drop
        ):
            resource, provider, write = drop.resource, drop.provider, drop.write
            when = "no row is changed" if drop.place is drop.step else "the row is missing"
            yield RULE.finding(
                drop.place.site
                if isinstance(drop.place, Test)
                else locations.with_object(flow, drop.place),
                (
                    f"`{flow.event}` is dropped if it comes before `{provider.event}`, which "
                    f"stores the `{resource.label}.{drop.column}` that it looks for."
                ),
                flow=flow,
                through=drop.step,
                evidence=[
                    (drop.step.site, "looks for the row"),
                    (write.site, f"stored on `{provider.event}`"),
                ],
                sequence=[
                    f"`{provider.event}` is held up, and `{flow.event}` overtakes it.",
                    "The handler finds no row and answers 2xx, so Stripe does not send it again.",
                    f"`{provider.event}` arrives, and the row never learns of the other event.",
                ],
                fix=advice.before_retrying(integration, drop.step.site)
                + f"When {when}, raise an exception that nothing swallows, so that "
                "Stripe retries. A returned error would commit an open transaction.",
                files=provider.files | set(integration.project.containing(drop.column)),
                doubt=drop.doubt,
                cause=RULE.cause(flow, resource.key, drop.column),
            )
