"""An event is durably marked as handled before its work is done."""

from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.rule import Rule
from stripelint.delivery import judging, locations, marks, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity

RULE = Rule("PAY304", "marked-before-done", Severity.ERROR)

_AT_ONCE = "Do the work inside the transaction, and not in `on_commit`."


def check(integration: Integration) -> Iterator[Finding]:
    for early in judging.breaches(integration, Hazard.FAILED, marks.EarlyMark):
        if early.is_returned or early.is_of_event:
            flow, mark, action = early.flow, early.mark, work.describe(early.step)
            if early.is_returned:
                yield _returned(flow, early)
                continue
            release = (
                "Make every step of the work safe to repeat, with an idempotency key on each call "
                "to Stripe. Then, if the work raises, delete the mark and re-raise."
            )
            yield RULE.finding(
                locations.before(mark, early.step),
                (
                    "The event is marked as handled before the work, so the retry after a "
                    "failure is skipped."
                ),
                flow=flow,
                through=mark,
                evidence=[
                    (early.commit.site, "the mark is committed"),
                    (early.step.site, f"only then {action}"),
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
                        if early.step.context.is_deferred
                        else advice.one_transaction(flow, mark)
                    )
                )
                or release,
                doubt=early.doubt,
                cause=RULE.cause(flow, mark.site),
                also=early.step,
            )


def _returned(flow: Flow, early: marks.EarlyMark) -> Finding:
    action = work.describe(early.step)
    return RULE.finding(
        locations.before(early.mark, early.step),
        "Returning an error commits this mark without the work, so the retry is skipped.",
        flow=flow,
        through=early.mark,
        evidence=[
            (early.commit.site, "commits unless an exception passes"),
            (early.step.site, action),
        ],
        sequence=[
            f"Stripe delivers {flow.quoted_event}, and the handler marks it as handled.",
            f"The handler returns an error before it {action}, and the mark is committed.",
            "The retry is taken for a duplicate, and the work is never done.",
        ],
        fix="Raise instead of returning the error, or roll the transaction back first.",
        doubt=early.doubt,
        cause=RULE.cause(flow, early.mark.site),
        also=early.step,
    )
