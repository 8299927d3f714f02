"""Which findings concern which events, and under which hazard."""

from collections.abc import Iterable

from stripelint.delivery.flows import Flow
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Position

RULES = {
    Hazard.FORGED: ("PAY101", "PAY102", "PAY103", "PAY105"),
    Hazard.REPEATED: ("PAY201", "PAY202", "PAY204", "PAY301", "PAY302", "PAY303", "PAY305"),
    Hazard.REORDERED: ("PAY401", "PAY402", "PAY405"),
    # With the first two, every real delivery fails, and so does every retry.
    Hazard.FAILED: ("PAY104", "PAY106", "PAY304", "PAY501", "PAY502", "PAY503", "PAY504"),
}
KEY_RULES = ("PAY201", "PAY202", "PAY203", "PAY204")

_OF_WHOLE_HANDLER = "PAY106"
_OF_TWO_EVENTS = "PAY305"


def hazard_of(finding: Finding) -> Hazard | None:
    return next((hazard for hazard, codes in RULES.items() if finding.code in codes), None)


def of_flow(flow: Flow, accounts: Iterable[Finding]) -> list[Finding]:
    start = flow.entry.site
    return [
        each
        for each in accounts
        if each.exposure.way[:1] == (Position(start.path, start.line, start.column),)
        and (
            each.exposure.events == flow.names
            or each.code == _OF_WHOLE_HANDLER
            or (each.code == _OF_TWO_EVENTS and any(f"`{n}`" in each.message for n in flow.names))
        )
    ]
