"""What the five rules about a project's tests have in common."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from stripelint.checks.rule import Rule
from stripelint.findings import Exposure, Finding
from stripelint.suite.audit import Verdict
from stripelint.suite.cases import Case


def lacking(verdicts: Iterable[Verdict], case: Case) -> Iterator[Verdict]:
    return (each for each in verdicts if each.case is case and not each.tests)


def finding(
    rule: Rule, verdict: Verdict, message: str, *, sequence: Iterable[str], test: str, kit: str
) -> Finding:
    """A finding at the handler. `test` says what to write by hand, and `kit` what to use."""
    found = rule.finding(
        verdict.entry.site,
        message,
        flow=verdict.stake.flow,
        through=verdict.stake.step,
        sequence=sequence,
        fix=f"{test}, or use `{kit}` from `stripelint.testing`. `stripelint scaffold` starts one.",
        doubt=verdict.doubt,
        files=verdict.files,
    )
    # Which cases apply depends on every event that the handler takes.
    others = (run.files for _, run in verdict.entry.runs)
    # What is untested is the handler, whichever of its steps has most at stake.
    return replace(found, rests_on=found.rests_on.union(*others), exposure=Exposure())
