"""An event is durably marked as handled before its work is done."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import elsewhere, marks, places, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY304", "marked-before-done", Severity.ERROR)

_AT_ONCE = "Do the work inside the transaction, and not in `on_commit`."


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        for early in integration.early_marks(flow):
            mark, action = early.mark, work.describe(early.lost)
            is_mark = early.is_of_event or (early.is_returned and early.splits_work)
            # A stored event that something goes through again is an inbox.
            if not is_mark or (
                early.keeps_event and elsewhere.replays(integration, mark.resource, early.lost)
            ):
                continue
            if any(marks.deletes(each, mark) for each in integration.flows_of[flow.entry]):
                continue
            if early.is_returned:
                yield _returned(flow, early)
                continue
            release = (
                "Make every step of the work safe to repeat, with an idempotency key on each call "
                "to Stripe. Then, if the work raises, delete the mark and re-raise."
            )
            yield RULE.finding(
                places.before(mark, early.lost),
                (
                    "The event is marked as handled before the work, so the retry after a "
                    "failure is skipped."
                ),
                flow=flow,
                through=mark,
                evidence=[
                    (early.commit.site, "the mark is committed"),
                    (early.lost.site, f"only then {action}"),
                ],
                sequence=[
                    f"Stripe delivers {flow.quoted_event}, and the mark is committed.",
                    f"The handler fails before it {action}.",
                    "The retry is taken for a duplicate, and the work is never done.",
                ],
                fix=(
                    early.shares_store
                    and (
                        _AT_ONCE
                        if early.lost.context.is_deferred
                        else advice.one_transaction(flow, mark)
                    )
                )
                or release,
                doubt=flow.doubt(early.lost),
                cause=RULE.cause(flow, mark.order),
                also=early.lost,
            )


def _returned(flow: Flow, early: marks.EarlyMark) -> Finding:
    action = work.describe(early.lost)
    return RULE.finding(
        places.before(early.mark, early.lost),
        "Returning an error commits this mark without the work, so the retry is skipped.",
        flow=flow,
        through=early.mark,
        evidence=[
            (early.commit.site, "commits unless an exception passes"),
            (early.lost.site, action),
        ],
        sequence=[
            f"Stripe delivers {flow.quoted_event}, and the handler marks it as handled.",
            f"The handler returns an error before it {action}, and the mark is committed.",
            "The retry is taken for a duplicate, and the work is never done.",
        ],
        fix="Raise instead of returning the error, or roll the transaction back first.",
        cause=RULE.cause(flow, early.mark.order),
        also=early.lost,
    )
