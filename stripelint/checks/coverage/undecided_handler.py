"""A handler's work is out of sight, so that silence about it would say nothing."""

import json
from collections import Counter
from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.delivery import gaps
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Call, Cause, Gap

RULE = Rule("PAY003", "undecided-handler", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        hiding = [gap for gap in integration.gaps(flow) if gaps.hides_work(gap)]
        unspent = [gap for gap in hiding if gap.cause is not Cause.BUDGET]
        # Every call after the first that is refused has the same cause.
        spent = [_costliest(flow, gap) for gap in hiding if gap.cause is Cause.BUDGET][:1]
        for gap in (*unspent, *spent):
            yield RULE.finding(
                gap.site,
                f"The work of `{flow.entry.site.function}` is out of sight: {gaps.describe(gap)}.",
                flow=flow,
                through=gap,
                sequence=[
                    f"Stripe delivers {flow.quoted_event}, and it is handed on here.",
                    "Whatever a forged, repeated, late or failed delivery breaks beyond this line "
                    "goes unreported.",
                ],
                fix=_setting(gap),
                detail=gap.name,
                # One block lists all the work that is too large, and one what a handler hides.
                cause=RULE.cause("budget" if gap.cause is Cause.BUDGET else flow.entry.site),
            )


def _costliest(flow: Flow, refused: Gap) -> Gap:
    """The innermost call that spent most of the budget, since declaring it frees that."""
    spent: Counter[tuple[Call, ...]] = Counter()
    for calls, count in Counter(step.context.calls for step in flow.steps).items():
        for depth in range(2, len(calls) + 1):
            spent[calls[:depth]] += count
    heavy = [calls for calls, count in spent.items() if 2 * count > len(flow.steps)]
    definition = flow.entry.definition
    calls = max(heavy, key=len, default=())
    # The handler, and the wrappers round it, are what is being decided.
    if not (calls and definition and definition.function in (c.function for c in calls[:-1])):
        return refused
    return Gap(
        site=calls[-1].site,
        context=refused.context._replace(calls=calls[:-1]),
        cause=Cause.BUDGET,
        name=calls[-1].function.qualname.replace("<locals>.", ""),
        args=(),
    )


def _setting(gap: Gap) -> str:
    listed = json.dumps([gap.name], ensure_ascii=False)
    if gap.cause is Cause.READER:
        return (
            f"If another service reads it, set `consumed-elsewhere = {listed}` under "
            "`[tool.stripelint]`, and check that service by itself."
        )
    typed = "Annotate what is called with its class, so that it is followed. Or, under"
    return (
        f"{typed if gap.cause is Cause.CALLEE else 'Under'} `[tool.stripelint]`, set "
        f"`effects = {listed}` if it does work that must not happen twice, or "
        f"`harmless = {listed}` if it may run twice or fail."
    )
