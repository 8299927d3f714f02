"""Stripe gets its 2xx while the work exists only in this process."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.delivery import failures, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY502", "acknowledged-before-durable", Severity.WARNING)

_CLOSES_FIRST = ((0, 106), (0, 118))
"""From the one release of FastAPI up to the other, dependencies end before the response is sent."""


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        yield from _late_commits(integration, flow)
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
                doubt=flow.doubt(held),
            )


def _late_commits(integration: Integration, flow: Flow) -> Iterator[Finding]:
    for commit, held in failures.late_commits(flow):
        pin = integration.project.pin("fastapi", flow.entry.path)
        first, end = _CLOSES_FIRST
        if pin.exact and pin.lowest and first <= pin.lowest < end:
            return
        is_known = pin.lowest is not None and (pin.exact or pin.lowest >= end)
        action = work.describe(held)
        yield RULE.finding(
            commit.site,
            (
                "FastAPI sends the response before this commit, so Stripe gets its 2xx even when "
                "the commit fails."
            ),
            flow=flow,
            through=held,
            evidence=[(held.site, action)],
            sequence=[
                f"Stripe delivers {flow.quoted_event}, and the handler {action}.",
                "FastAPI answers 2xx, and only then runs what follows the dependency's `yield`.",
                "The commit fails, and Stripe does not retry.",
            ],
            fix="Commit in the handler, after the work and before it returns.",
            doubt=flow.doubt(held)
            if is_known
            else "FastAPI is not pinned, and 0.106 to 0.117 commit first.",
            files=tuple(pin.files),
        )
