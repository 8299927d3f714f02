"""Which findings concern which events, and under which hazard."""

from collections.abc import Iterable, Sequence

from stripelint.delivery.flows import Flow
from stripelint.findings import Finding
from stripelint.report.map.data import Hazard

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


def by_flow(flows: Sequence[Flow], accounts: Iterable[Finding]) -> dict[Flow, list[Finding]]:
    """Share out findings among the flows of one handler.

    A trace starts at the handler, with a note that names the event.
    """
    found: dict[Flow, list[Finding]] = {flow: [] for flow in flows}
    start = flows[0].entry.site
    for finding in accounts:
        at_start = [s for s in finding.trace if (s.path, s.line) == (start.path, start.line)]
        if not at_start:
            continue
        said = finding.message if finding.code == _OF_TWO_EVENTS else at_start[0].note
        named = [flow for flow in flows if any(f"`{name}`" in said for name in flow.names)]
        if finding.code == _OF_WHOLE_HANDLER:
            named = list(flows)
        # Where the note was displaced, too many broken marks are better than a false safe one.
        for flow in named or _unnamed(flows, finding):
            found[flow].append(finding)
    return found


def _unnamed(flows: Sequence[Flow], finding: Finding) -> Sequence[Flow]:
    rest = [flow for flow in flows if not flow.types]
    return rest if rest and finding.trace[0].note.endswith("starts here") else flows
