"""What the command does with the fixer's plans. The plans themselves are tested elsewhere."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from cli.support import REFUND, write


@dataclass
class AddKey:
    path: str
    findings: tuple

    def diff(self):
        return f"--- {self.path}\n"

    def write(self):
        if "locked" in self.path:
            raise PermissionError(13, "Permission denied")
        key = 'idempotency_key=f"refund-{order.id}"'
        Path(self.path).write_text(REFUND.replace('reason="duplicate"', key))


@pytest.fixture(autouse=True)
def _fixer(root, monkeypatch):
    def plan(findings, targets, cache):
        return [AddKey(each.path, (each,)) for each in findings if "hard" not in each.path]

    monkeypatch.setattr("stripelint.fixes.plan", plan)
    write(root, {"easy.py": REFUND})


def test_fix_reports_what_remains(root, run):
    write(root, {"hard.py": REFUND})
    result = run("--fix")
    assert result.status == 1
    assert "hard.py" in result.out
    assert "easy.py" not in result.out
    assert "Fixed 1 finding." in result.err


@pytest.mark.parametrize(("extra", "status"), [((), 0), (("--exit-non-zero-on-fix",), 1)])
def test_fixing_everything(run, extra, status):
    assert run("--fix", *extra).status == status
    assert run("--fix", *extra).status == 0


def test_diff_writes_nothing_and_fails_only_for_a_patch(root, run):
    write(root, {"hard.py": REFUND})
    result = run("--diff")
    assert (result.status, result.out) == (1, "--- easy.py\n")
    assert "Would fix 1 finding. No automatic fix for 1 finding." in result.err
    assert (root / "easy.py").read_text() == REFUND
    assert run("--diff", "hard.py").status == 0


def test_what_is_hidden_is_not_fixed(root, run):
    run("--write-baseline", "known.json")
    files = {"easy.py": REFUND, "quiet.py": f"{REFUND}# stripelint: ignore-file[PAY201]\n"}
    write(root, files)
    assert run("--fix", "--baseline", "known.json").status == 0
    assert {name: (root / name).read_text() for name in files} == files


def test_a_file_that_cannot_be_written_does_not_stop_the_others(root, run):
    write(root, {"a_locked.py": REFUND})
    result = run("--fix", "--exit-zero")
    assert result.status == 2
    assert result.err.count("a_locked.py: not fixed: Permission denied") == 1
    assert "idempotency_key" in (root / "easy.py").read_text()
