"""A file that the analysis needs cannot be read or parsed."""

from collections.abc import Iterator

from stripelint.findings import Confidence, Finding, Severity
from stripelint.interpreter.program import Problem, Program


def check(program: Program) -> Iterator[Finding]:
    reasons = program.project.unreadable() | program.project.unread_schemas()
    unreadable = {path: Problem(reason) for path, reason in reasons.items()}
    for path, problem in (unreadable | program.problems).items():
        yield Finding(
            code="PAY001",
            name="unanalysed-file",
            severity=Severity.ERROR,
            confidence=Confidence.HIGH,
            message=f"This file was not analysed: {problem.reason.rstrip('.')}.",
            path=path,
            line=problem.line,
            column=problem.column,
            sequence=("Whatever a delivery breaks in this file goes unreported.",),
            fix="Mend the file, or list it under `exclude` if it plays no part in payments.",
            rests_on=frozenset([path]),
        )
