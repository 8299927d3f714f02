"""Stripe gets its 2xx while the work exists only in this process."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.delivery import failures, work
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY502", "acknowledged-before-durable", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        for start, held in failures.in_memory_work(flow):
            action = work.describe(held)
            yield RULE.finding(
                start.site,
                (
                    "The event is acknowledged while its work exists only in this process, so a "
                    "restart or an error loses it."
                ),
                flow=flow,
                through=held,
                evidence=[(held.site, action)],
                sequence=[
                    f"Stripe delivers {flow.quoted_event}, and gets 2xx at once.",
                    f"The process restarts, or the task fails, before it {action}.",
                    "Stripe does not retry, and nothing else remembers the event.",
                ],
                fix=(
                    "Do the work before answering, or first commit the event to an inbox table "
                    "or a queue that retries. A Celery task needs `acks_late`, "
                    "`reject_on_worker_lost`, `autoretry_for` and `max_retries=None` for that. "
                    "Either way the work may then run twice, so it must be safe to repeat."
                ),
            )
