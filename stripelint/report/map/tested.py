"""Which cases the project's tests put each handler through."""

from stripelint.delivery.integration import Integration
from stripelint.graph.entries import Entry
from stripelint.report.map.data import Note, Tested, Trial
from stripelint.report.map.marks import note
from stripelint.suite.audit import Verdict, audit, handlers
from stripelint.suite.cases import Case

_CODES = dict(zip(Case, ("PAY801", "PAY802", "PAY803", "PAY804", "PAY805"), strict=True))


def by_handler(integration: Integration) -> dict[Entry, dict[str, Trial]]:
    found = {
        entry: {case.value: Trial(Tested.NOT_NEEDED) for case in Case}
        for entry in handlers(integration)
    }
    for verdict in audit(integration):
        found[verdict.entry][verdict.case.value] = _trial(verdict)
    return found


def _trial(verdict: Verdict) -> Trial:
    if verdict.tests:
        return Trial(Tested.YES, tuple(note(site, site.function) for site in verdict.tests))
    site = verdict.entry.site
    text = verdict.doubt or "No test was found."
    reason = Note(site.path, site.line, text, _CODES[verdict.case])
    return Trial(Tested.UNKNOWN if verdict.doubt else Tested.NO, (reason,))
