import json

import pytest

from cli.support import write
from report.samples import COVERAGE, finding
from stripelint import __version__
from stripelint.findings import Analysis, Confidence, InternalError, Severity


@pytest.fixture(autouse=True)
def _findings(analyser):
    analyser.outcome = Analysis(
        findings=(
            finding(code="PAY101", line=1),
            finding(code="PAY201", line=2, severity=Severity.WARNING),
            finding(code="PAY301", line=3),
            finding(code="PAY401", line=4, confidence=Confidence.LOW),
        ),
        coverage=COVERAGE,
    )


@pytest.mark.parametrize(
    ("config", "arguments", "codes"),
    [
        ("", "", "PAY101 PAY201 PAY301"),
        ("", "--audit", "PAY101 PAY201 PAY301 PAY401"),
        ("", "--select pay1,Non-Idempotent-Handler", "PAY101 PAY301"),
        ("", "--select PAY101 --select PAY2", "PAY101 PAY201"),
        ("", "--select all --ignore PAY1", "PAY201 PAY301"),
        ("", "--select PAY201", "PAY201"),
        ("", "--ignore PAY", ""),
        ('select = ["PAY1", "PAY2"]', "", "PAY101 PAY201"),
        ('select = ["PAY1", "PAY2"]', "--ignore PAY201", "PAY101"),
        ('ignore = ["unverified-webhook"]', "", "PAY201 PAY301"),
        ('ignore = ["PAY101"]', "--select PAY1", "PAY101"),
        ('select = ["PAY1"]\nextend-select = ["PAY3"]', "", "PAY101 PAY301"),
        ('ignore = ["PAY1", "PAY2"]', "--extend-select PAY2", "PAY201 PAY301"),
        ('extend-select = ["PAY3"]', "--select PAY1", "PAY101"),
        ("audit = true", "--select PAY4", "PAY401"),
        ("audit = true", "--select PAY4 --no-audit", ""),
        ("nonsense = 1", "--isolated", "PAY101 PAY201 PAY301"),
    ],
)
def test_selection_and_status(run, root, config, arguments, codes):
    write(root, {"pyproject.toml": f"[tool.stripelint]\n{config}\n"})
    result = run("--output-format", "flake8", *arguments.split())
    assert [line.split()[1] for line in result.out.splitlines()] == codes.split()
    assert result.status == (1 if codes else 0)


def test_exit_zero_still_reports(run):
    result = run("--exit-zero")
    assert result.status == 0
    assert "PAY301" in result.out


def test_stdout_holds_only_the_report(run):
    result = run("--output-format", "json")
    assert len(json.loads(result.out)["findings"]) == 3
    assert result.err.startswith("Checked 12 Python files")


def test_an_internal_error_keeps_the_findings_and_fails_despite_exit_zero(run, analyser):
    errors = (InternalError("app/a.py", "pay", "KeyError: 3"),)
    analyser.outcome = Analysis(findings=(finding(),), errors=errors)
    result = run("--exit-zero")
    assert result.status == 2
    assert "PAY301" in result.out
    assert "app/a.py, in `pay`: KeyError: 3" in result.err


def test_a_crash_is_an_error_that_quotes_no_code(run, analyser, monkeypatch):
    analyser.outcome = KeyError("hunter2")
    result = run("--exit-zero")
    assert result.status == 2
    assert "KeyError" in result.err
    assert "hunter2" not in result.err
    monkeypatch.setenv("STRIPELINT_DEBUG", "1")
    result = run()
    assert (result.status, "in _analyse" in result.err, "hunter2" in result.err) == (2, True, False)


def test_ctrl_c_is_quiet(run, analyser):
    analyser.outcome = KeyboardInterrupt()
    result = run()
    assert (result.status, result.out, result.err.strip()) == (130, "", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([".", "nowhere"], "Path `nowhere` does not exist"),
        ([""], "Path `` does not exist"),
        (["a\x1b[2Jb"], "`a\\x1b[2Jb`"),
        (["x" * 5000], "too long"),
        (["--select", "PAY999"], "Unknown rule `PAY999`"),
        (["--ignore", "unverifed-webhook"], "Did you mean PAY101 (unverified-webhook)?"),
        (["--select", ""], "every rule off"),
        (["--output-format", "xml"], "'xml' is not one of"),
        (["-"], "with --stdin-filename"),
        (["--stdin-filename", "a.py", "."], "no other path"),
        (["--stdin-filename", "."], "is a folder"),
        (["--stdin-filename", "a.py", "--fix"], "cannot be used with"),
        (["--fix", "--no-ignores"], "cannot be used with"),
        (["--config", "a.toml", "--isolated"], "cannot be used with"),
        (["--baseline", ""], "needs the path"),
        (["--write-baseline", "."], "must be a file"),
        (["--statistics", "--output-format", "sarif"], "no `sarif` format"),
        (["--audti"], "--audit"),
        (["explian", "PAY301"], "Did you mean `stripelint explain`?"),
        (["PAY301"], "Did you mean `stripelint explain PAY301`?"),
        (["check", "."], "needs no subcommand"),
        (["--isolated", "explain", "PAY301"], "A subcommand comes first"),
    ],
)
def test_a_wrong_call_is_named_before_any_analysis(run, analyser, arguments, message):
    result = run(*arguments)
    assert (result.status, result.out, analyser.calls) == (2, "", [])
    assert message in result.err


def test_a_named_path_that_is_not_analysed_is_reported(run, root):
    write(root, {"tests/test_a.py": ""})
    assert "Not analysed (test code): tests/test_a.py" in run("tests/test_a.py").err


def test_the_cache_is_outside_the_project(run, analyser, root, tmp_path, monkeypatch):
    run()
    run("--no-cache")
    monkeypatch.delenv("STRIPELINT_CACHE_DIR")
    run()
    overridden, off, default = (call.cache for call in analyser.calls)
    assert (overridden, off) == (tmp_path / "cache", None)
    assert "stripelint" in default.parts
    assert not default.is_relative_to(root)


def test_version(run):
    assert run("--version") == (0, f"stripelint {__version__}\n", "")
