"""What a run covered and what it left open, so that silence does not pass for safety."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from stripelint.findings import InternalError, Severity
from stripelint.report.result import Report
from stripelint.report.terminal import BOLD, GREEN, RED, YELLOW, Style, escape

_LISTED = 5


def render_summary(report: Report, style: Style, verdict: str | None = None) -> str:
    """Return the summary. Its last line is the verdict: by default, the count of findings."""
    lines = [
        *_coverage(report, style),
        *_skipped(report, style),
        *_undecided(report, style),
        *_hidden(report, style),
        *_errors(report, style),
        *(_verdict(report, style) if verdict is None else filter(None, [verdict])),
    ]
    return "".join(f"{line}\n" for line in lines)


def describe_error(error: InternalError) -> str:
    """Return one line that names the file and the function that an internal error cost."""
    place = f"{error.path}, in `{error.function}`" if error.function else error.path
    return escape(f"Internal error while analysing {place}: {error.cause}")


def _has_stripe_code(report: Report) -> bool:
    seen = report.coverage.stripe_files or report.coverage.money_calls
    return bool(seen or report.handlers or report.hidden.handlers)


def _coverage(report: Report, style: Style) -> list[str]:
    coverage = report.coverage
    files = count(coverage.files, "Python file")
    if _has_stripe_code(report):
        handlers = count(len(report.handlers) + report.hidden.handlers, "webhook handler")
        return style.wrap(
            f"Checked {files} ({coverage.stripe_files} with Stripe code): {handlers}, "
            f"{count(coverage.money_calls, 'money-moving call')}, "
            f"{count(coverage.unresolved_calls, 'unresolved call')}.",
            rest="  ",
        )
    if report.errors:
        return []
    return [f"No Stripe code found in {files}." if coverage.files else "No Python files found."]


def _skipped(report: Report, style: Style) -> Iterator[str]:
    by_reason = defaultdict(list)
    for item in report.skipped:
        by_reason[item.reason].append(item.path)
    for reason, paths in by_reason.items():
        yield from style.wrap(f"Not analysed ({reason}): {_some(paths)}", rest="  ")


def _undecided(report: Report, style: Style) -> Iterator[str]:
    for handler in report.handlers:
        if handler.undecided:
            place = escape(f"`{handler.function}` ({handler.path}:{handler.line})")
            yield f"{style.paint('Could not decide', YELLOW)} {place}:"
            for reason in handler.undecided[:_LISTED]:
                yield from style.wrap(reason, "  - ")
            if (more := len(handler.undecided) - _LISTED) > 0:
                yield f"  - and {more:,} more, which `stripelint map` lists"


def _hidden(report: Report, style: Style) -> Iterator[str]:
    hidden = report.hidden
    audit = style.paint("--audit", BOLD)
    if hidden.unanalysed:
        files = count(hidden.unanalysed, "file")
        yield f"{files} could not be analysed; select PAY001 to see why."
    if hidden.suppressed:
        findings = count(hidden.suppressed, "suppressed finding")
        yield f"Not shown: {findings}; run with {style.paint('--no-ignores', BOLD)} to see more."
    if hidden.baselined:
        yield f"Not shown: {count(hidden.baselined, 'finding')} in the baseline."
    if hidden.old:
        yield f"Not shown: {count(hidden.old, 'older finding')}; run without --since to see more."
    if report.upgrades:
        yield "The baseline's old format can hide new defects; --write-baseline upgrades it."
    if hidden.elsewhere:
        yield f"Not shown: {count(hidden.elsewhere, 'finding')} outside the named paths."
    if hidden.uncertain:
        findings = count(hidden.uncertain, "uncertain finding")
        yield f"Not shown: {findings}; run with {audit} to see more."
    elif not report.audited and any(handler.undecided for handler in report.handlers):
        yield f"Findings that the analysis is unsure of appear with {audit}."


def _errors(report: Report, style: Style) -> Iterator[str]:
    for error in report.errors:
        yield f"{style.paint('error:', BOLD, RED)} {describe_error(error)}"
    if report.errors:
        yield "This is a bug in stripelint, and the results are incomplete."


def _verdict(report: Report, style: Style) -> Iterator[str]:
    if report.findings:
        counts = Counter(finding.severity for finding in report.findings)
        found = " and ".join(count(counts[kind], kind) for kind in Severity if counts[kind])
        explain = f"stripelint explain {report.findings[0].code}"
        yield f"{style.paint(f'Found {found}.', BOLD)} To read about a rule: `{explain}`."
    elif _has_stripe_code(report) and not report.errors:
        has_old = report.hidden.baselined or report.hidden.old
        yield style.paint("No new findings." if has_old else "No findings.", GREEN)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _some(names: Sequence[str]) -> str:
    listed = ", ".join(names[:_LISTED])
    return f"{listed} and {len(names) - _LISTED:,} more" if len(names) > _LISTED else listed
