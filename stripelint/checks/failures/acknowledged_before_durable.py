"""Stripe gets its 2xx while the work exists only in this process."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.delivery import failures, judging, work
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity
from stripelint.graph.vocabulary import Kind

RULE = Rule("PAY502", "acknowledged-before-durable", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        for each in judging.verdict(integration, flow, Hazard.FAILED).broken_by(
            failures.Unrecorded
        ):
            start, held = each.cause, each.step
            if start.kind is Kind.COMMIT:
                yield _late_commit(integration, each)
                continue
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
                doubt=each.doubt,
            )


def _late_commit(integration: Integration, late: failures.Unrecorded) -> Finding:
    flow, action = late.flow, work.describe(late.step)
    return RULE.finding(
        late.cause.site,
        "FastAPI sends the response before this commit, so Stripe gets its 2xx even when the "
        "commit fails.",
        flow=flow,
        through=late.step,
        evidence=[(late.step.site, action)],
        sequence=[
            f"Stripe delivers {flow.quoted_event}, and the handler {action}.",
            "FastAPI answers 2xx, and only then runs what follows the dependency's `yield`.",
            "The commit fails, and Stripe does not retry.",
        ],
        fix="Commit in the handler, after the work and before it returns.",
        doubt=late.doubt,
        files=integration.project.pin("fastapi", flow.entry.path).files,
    )
