"""The `sarif` format: SARIF 2.1.0, within the limits of GitHub code scanning."""

import json
from urllib.parse import quote

from stripelint import __version__, catalogue
from stripelint.findings import Finding, Severity, TraceStep
from stripelint.report.page import plain_markdown, render_page
from stripelint.report.repository import key, path_in_repository
from stripelint.report.result import Report
from stripelint.report.summary import describe_error
from stripelint.report.terminal import Style, escape

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)

# GitHub rejects a file with more results, and shows no more steps or characters than these.
MAX_RESULTS = 25_000
MAX_STEPS = 1_000
MAX_RELATED = 100
MAX_DESCRIPTION = 1_000

# In a message, brackets would make a link and braces a placeholder.
_MESSAGE = str.maketrans({"[": r"\[", "]": r"\]", "{": "{{", "}": "}}"})


def render_sarif(report: Report, _style: Style) -> str:
    """Return one run. It describes every rule, so that it is the same with and without findings."""
    findings = list(report.findings)
    problems = [describe_error(error) for error in report.errors]
    if len(findings) > MAX_RESULTS:
        problems.append(f"Only {MAX_RESULTS:,} of {len(findings):,} findings are listed.")
        findings.sort(key=lambda finding: finding.severity is not Severity.ERROR)
    driver = {
        "name": "stripelint",
        "version": __version__,
        "rules": [_rule(rule) for rule in catalogue.rules()],
    }
    invocation = {
        "executionSuccessful": not report.errors,
        "toolExecutionNotifications": [
            {"level": "error", "message": _message(problem)} for problem in problems
        ],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": [_result(report, finding) for finding in findings[:MAX_RESULTS]],
    }
    document = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    return json.dumps(document, indent=2, ensure_ascii=True) + "\n"


def _rule(rule: catalogue.Rule) -> dict[str, object]:
    page = rule.page()
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.name.replace("-", " ").capitalize()},
        "fullDescription": {"text": rule.summary()[:MAX_DESCRIPTION]},
        "help": {"text": render_page(page, Style()), "markdown": plain_markdown(page)},
        "defaultConfiguration": {"level": rule.severity()},
        "properties": {"tags": ["stripe"], "problem.severity": rule.severity()},
    }


def _result(report: Report, finding: Finding) -> dict[str, object]:
    place = _location(report, finding, end=len(finding.source.rstrip()) + 1)
    result: dict[str, object] = {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": _message(" ".join(filter(None, (finding.message, finding.fix, finding.doubt)))),
        "locations": [place],
        # Not `primaryLocationLineHash`: GitHub's upload action computes that one, and warns of
        # every result that brings another value.
        "partialFingerprints": {"stripelint/v1": key(report, finding)},
        "properties": {
            "confidence": finding.confidence,
            "sequence": [escape(step) for step in finding.sequence],
        },
    }
    if finding.trace:
        locations = [
            {"location": _noted(report, step)}
            for step in (*finding.trace[:-1][: MAX_STEPS - 1], finding.trace[-1])
        ]
        result["codeFlows"] = [{"threadFlows": [{"locations": locations}]}]
    if finding.other_places:
        others = finding.other_places[:MAX_RELATED]
        result["relatedLocations"] = [_noted(report, step) for step in others]
    return result


def _noted(report: Report, step: TraceStep) -> dict[str, object]:
    return _location(report, step) | {"message": _message(step.note)}


def _location(report: Report, place: Finding | TraceStep, end: int = 0) -> dict[str, object]:
    uri = quote(path_in_repository(report, place.path), errors="surrogatepass")
    line, column = max(place.line, 1), max(place.column, 1)
    region = {
        "startLine": line,
        "startColumn": column,
        "endLine": line,
        "endColumn": max(end, column + 1),
    }
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _message(text: str) -> dict[str, str]:
    return {"text": escape(text).translate(_MESSAGE)}
