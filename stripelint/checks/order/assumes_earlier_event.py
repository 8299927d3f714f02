"""An event is dropped when it comes before the one that creates its row."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import early_events, elsewhere, places
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY402", "assumes-earlier-event", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        for drop in early_events.drops(flow):
            resource = drop.lookup.resource
            others = (
                each
                for each in integration.deliveries
                if each.types and set(each.types).isdisjoint(flow.types)
            )
            found = ((each, early_events.provides(each, resource, drop.column)) for each in others)
            provider, write = next(((each, write) for each, write in found if write), (None, None))
            if not (
                flow.types
                and provider
                and write
                and early_events.can_overtake(flow, drop, provider)
            ):
                continue
            # A row that checkout itself stores is there before any event.
            if elsewhere.writes_column(integration, resource, drop.column):
                continue
            yield RULE.finding(
                places.with_object(flow, drop.place) if drop.is_caught else drop.place.site,
                (
                    f"`{flow.event}` is dropped if it comes before `{provider.event}`, which "
                    f"stores the `{resource.label}.{drop.column}` that it looks for."
                ),
                flow=flow,
                through=drop.lookup,
                evidence=[
                    (drop.lookup.site, "looks for the row"),
                    (write.site, f"stored on `{provider.event}`"),
                ],
                sequence=[
                    f"`{provider.event}` is held up, and `{flow.event}` overtakes it.",
                    "The handler finds no row and answers 2xx, so Stripe does not send it again.",
                    f"`{provider.event}` arrives, and the row never learns of the other event.",
                ],
                fix=advice.before_retrying(integration, drop.lookup.site)
                + "When the row is missing, raise an exception that nothing swallows, so that "
                "Stripe retries. A returned error would commit an open transaction.",
                files=provider.run.files | set(integration.project.containing(drop.column)),
                doubt=drop.doubt,
                cause=RULE.cause(flow, resource.key, drop.column),
            )
