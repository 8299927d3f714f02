from pathlib import Path

import pytest

from report.samples import COVERAGE, finding, handler
from stripelint.findings import Analysis, Confidence, InternalError, TraceStep
from stripelint.report.build import build_report
from stripelint.report.result import Hidden, Report, merge
from stripelint.report.selection import RuleChoice, Scope, is_selected


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def build(*findings, named=".", handlers=(), errors=(), **options):
        analysis = Analysis(findings=findings, handlers=handlers, errors=errors)
        scope = Scope(frozenset({tmp_path / named}))
        return build_report(analysis, root=tmp_path, scope=scope, **options)

    return build


@pytest.mark.parametrize(
    ("named", "shown"),
    [
        (".", True),
        ("app", True),
        ("app/wallet.py", True),
        ("db", True),
        ("db/schema.sql", True),
        ("uv.lock", True),
        ("app/other.py", False),
        ("ap", False),
    ],
)
def test_a_finding_shows_when_any_file_it_rests_on_is_named(build, named, shown):
    report = build(finding(rests_on=frozenset({"db/schema.sql", "uv.lock"})), named=named)
    assert (len(report.findings), report.hidden.elsewhere) == ((1, 0) if shown else (0, 1))


def test_handlers_are_filtered_like_findings(build):
    near = handler(rests_on=frozenset({"lib/auth.py"}))
    report = build(handlers=(near, handler(function="far")), named="lib")
    assert report.handlers == (near,)
    assert report.hidden == Hidden(handlers=1)


def test_uncertain_findings_are_counted_until_an_audit_shows_them(build):
    findings = [finding(confidence=level, line=line) for line, level in enumerate(Confidence)]
    assert build(*findings).hidden == Hidden(uncertain=1)
    assert len(build(*findings).findings) == 2
    assert len(build(*findings, audit=True).findings) == 3


def test_only_what_an_audit_would_show_counts_as_uncertain(build):
    unsure = finding(confidence=Confidence.LOW)
    assert build(unsure, named="lib").hidden == Hidden()
    assert build(unsure, choices=[RuleChoice(ignore=("PAY3",))]).hidden == Hidden()


def test_an_unanalysed_file_is_counted_when_its_rule_is_off(build):
    report = build(finding(code="PAY001"), choices=[RuleChoice(select=("PAY3",))])
    assert (report.findings, report.hidden) == ((), Hidden(unanalysed=1))


def test_every_path_is_relative_to_the_working_directory(build, tmp_path, monkeypatch):
    (tmp_path / "app").mkdir()
    monkeypatch.chdir(tmp_path / "app")
    report = build(
        finding(trace=(TraceStep("lib/a.py", 1, 1, ""),), rests_on=frozenset({"uv.lock"})),
        handlers=(handler(),),
        errors=(InternalError("app/x.py", "f", "KeyError"),),
        skipped=[(Path(tmp_path, "tests"), "test code")],
    )
    (shown,) = report.findings
    assert (shown.path, shown.trace[0].path) == ("wallet.py", "../lib/a.py")
    assert shown.rests_on == {"../uv.lock"}
    assert (report.handlers[0].path, report.errors[0].path) == ("routes.py", "x.py")
    assert report.skipped[0].path == "../tests"


def test_merging_sorts_by_place_and_drops_repeats():
    ordered = (
        finding(path="a.py", line=9),
        finding(path="a.py", line=10, code="PAY101"),
        finding(path="a.py", line=10),
        finding(path="b.py", line=1),
    )
    merged = merge(
        [Report(findings=ordered[::-1], coverage=COVERAGE), Report(findings=ordered[:1])] * 2
    )
    assert merged.findings == ordered
    assert merged.coverage.files == 2 * COVERAGE.files


@pytest.mark.parametrize(
    ("choices", "selected"),
    [
        ([], True),
        ([RuleChoice(select=("PAY1",))], False),
        ([RuleChoice(select=("",))], True),
        ([RuleChoice(ignore=("",))], False),
        ([RuleChoice(("PAY3",), ("PAY301",))], False),
        ([RuleChoice(("PAY301",), ("PAY3",))], True),
        ([RuleChoice(("PAY301",), ("PAY301",))], False),
        ([RuleChoice(ignore=("PAY301",)), RuleChoice(select=("PAY3",))], True),
        ([RuleChoice(select=("PAY301",)), RuleChoice(ignore=("PAY3",))], False),
        ([RuleChoice(ignore=("PAY301",)), RuleChoice(ignore=("PAY1",))], False),
    ],
)
def test_precedence_of_select_and_ignore(choices, selected):
    assert is_selected("PAY301", choices) is selected


def test_one_cause_lists_each_of_its_other_lines_once(build):
    first, *rest = (finding(line=line, cause="a") for line in (1, 3, 2, 3, 1))
    unsure = finding(line=4, cause="a", confidence=Confidence.LOW)
    for audit, lines in ((False, [2, 3]), (True, [2, 3, 4])):
        (shown,) = build(first, *rest, unsure, audit=audit).findings
        assert [place.line for place in shown.other_places] == lines


def test_a_line_with_a_finding_of_its_own_is_no_other_place(build):
    found = finding(line=1, cause="a"), finding(line=2, cause="a"), finding(line=2, cause="b")
    assert [(each.line, each.other_places) for each in build(*found).findings] == [(1, ()), (2, ())]
