"""A change answers for the findings that it causes, and for no others."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from pre_commit.clientlib import load_manifest

from cli.support import KEYED, REFUND, UNKEYED, commit, git, write
from stripelint import check
from stripelint.cli import main
from stripelint.engine import judge

INDEXED_IN_CODE = UNKEYED | {"prepare.py": f"SCRIPT = {KEYED['db/2.sql']!r}\n"}
CHECKED = KEYED | {
    "app.py": KEYED["app.py"]
    .replace('os.environ["WEBHOOK_SECRET"]', "config.SECRET")
    .replace("import os", "import config"),
    "config.py": 'import os\n\nSECRET = os.getenv("WEBHOOK_SECRET", "")\n',
    "start.py": 'import os\n\nif not os.getenv("WEBHOOK_SECRET"):\n    raise RuntimeError\n',
}
IGNORED = UNKEYED | {"pyproject.toml": '[tool.stripelint]\nignore = ["PAY301"]\n'}
# Each project has an old finding too.
OLD = {"refunds.py": REFUND, "other.py": "x = 1\n", "README.md": ""}

GUARDS = {
    "an index": (KEYED, "db/2.sql", "PAY301"),
    "an index made by a script": (INDEXED_IN_CODE, "prepare.py", "PAY301"),
    "a start-up check": (CHECKED, "start.py", "PAY103"),
    "a setting": (IGNORED, "pyproject.toml", "PAY301"),
}


@pytest.fixture(autouse=True)
def repository(root):
    git("init")


def codes(*paths, **options):
    return [finding.code for finding in check(paths, **options)]


@pytest.mark.parametrize("deleted", [False, True], ids=["emptied", "deleted"])
@pytest.mark.parametrize(("files", "guard", "code"), GUARDS.values(), ids=GUARDS)
def test_removing_a_guard(root, monkeypatch, capsys, files, guard, code, deleted):
    commit(root, OLD | files)
    assert codes(".") == ["PAY201"]
    if deleted:
        git("rm", guard)
    else:
        write(root, {guard: ""})
    # Every verdict rests on the settings.
    expected = [code, "PAY201"] if files is IGNORED else [code]
    assert codes(guard) == expected
    # Nothing can name a deleted file for pre-commit, so it counts with any name.
    assert codes("other.py") == (expected if deleted else [])

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b'{"stop_hook_active": false}')))
    assert main(["hook"]) == 2
    said = capsys.readouterr().err
    assert (code in said, "PAY201" in said) == (True, "PAY201" in expected)


def test_unrelated_changes_answer_for_nothing(root):
    commit(root, OLD | UNKEYED | {"gone.py": "y = 2\n", "moved.py": "z = 3\n"})
    git("rm", "gone.py")
    git("mv", "moved.py", "there.py")
    write(root, {"other.py": "x = 2\n", "db/3.sql": "CREATE TABLE notes (body TEXT);\n"})
    write(root, {"scratch.py": REFUND})
    assert codes("other.py", "there.py", "db/3.sql") == []


def test_a_rename_that_puts_the_guard_out_of_reach(root):
    commit(root, OLD | CHECKED)
    (root / "tests").mkdir()
    git("mv", "start.py", "tests/test_start.py")
    assert codes("tests/test_start.py") == ["PAY103"]


def test_deleting_a_guard_that_was_tracked_although_ignored(root):
    commit(root, OLD | KEYED)
    commit(root, {".gitignore": "db/\n"})
    git("rm", "db/2.sql")
    assert codes("other.py") == ["PAY301"]


def test_a_finding_that_was_too_uncertain_to_show_is_new(root):
    commit(root, OLD | {"app.py": KEYED["app.py"]})
    write(root, {"db/1.sql": KEYED["db/1.sql"]})
    assert codes("db") == ["PAY301"]


def test_a_guard_in_a_submodule(root):
    git("init", "db")
    write(root, OLD | KEYED)
    commit(root / "db", {})
    commit(root, {})
    commit(root / "db", {"2.sql": ""})
    assert codes("other.py") == ["PAY301"]


def test_unsaved_text_is_a_change(root, monkeypatch, capsys):
    commit(root, OLD | CHECKED)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"")))
    assert main(["--output-format", "flake8", "--stdin-filename", "start.py", "-"]) == 1
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()] == ["PAY103"]


def test_without_a_history_a_schema_answers_for_everything(tmp_path):
    write(tmp_path / "plain", OLD | UNKEYED | {"requirements.txt": ""})
    assert "PAY301" in codes(tmp_path / "plain/db/2.sql")
    assert codes(tmp_path / "plain/other.py") == []


def test_neither_version_is_analysed_twice(root, monkeypatch):
    commit(root, OLD | KEYED)
    write(root, {"db/2.sql": ""})
    assert codes("db/2.sql") == ["PAY301"]
    monkeypatch.setattr(judge, "judge", None)
    assert codes("db/2.sql") == ["PAY301"]


@pytest.fixture
def pre_commit(root, tmp_path, monkeypatch):
    """Commit the files with the published hook installed, and return a way to run commands."""
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "hooks"))

    def run(*command):
        done = subprocess.run(command, capture_output=True, text=True)
        found = [code for code in ("PAY201", "PAY301") if code in done.stdout + done.stderr]
        assert bool(done.returncode) == bool(found), done.stdout + done.stderr
        return found

    def start(files, **overrides):
        (hook,) = load_manifest(str(Path(__file__).parents[2] / ".pre-commit-hooks.yaml"))
        hook |= {"language": "system", **overrides}
        config = json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]})
        commit(root, OLD | files | {".pre-commit-config.yaml": config})
        run("pre-commit", "install")
        return run

    return start


@pytest.mark.parametrize("options", [[], ["--cached"]])
def test_pre_commit_sees_a_commit_that_only_deletes(pre_commit, options):
    run = pre_commit(KEYED)
    git("rm", *options, "db/2.sql")
    assert run("git", "commit", "-m", "Drop") == ["PAY301"]
    commit(Path(), {".gitignore": "2.sql\n"})
    if not options:
        assert run("pre-commit", "run", "--from-ref", "HEAD~", "--to-ref", "HEAD") == ["PAY301"]


def test_pre_commit_passes_what_causes_nothing(root, pre_commit):
    run = pre_commit(UNKEYED, exclude="^other")
    assert run("git", "commit", "--amend", "-m", "Reworded") == []
    write(root, {"README.md": "Hello\n", "other.py": REFUND, "scratch.py": REFUND})
    assert run("git", "commit", "-am", "Write") == []


def test_pre_commit_sees_a_baseline_of_any_name_shrink(root, pre_commit):
    write(root, OLD | UNKEYED)
    assert main(["--write-baseline", "accepted"]) == 0
    run = pre_commit({"stripelint.toml": 'baseline = "accepted"\n'})
    (root / "accepted").unlink()
    assert main(["--write-baseline", "accepted", "--select", "PAY201"]) == 0
    assert run("git", "commit", "-am", "Shrink") == ["PAY301"]


@pytest.mark.parametrize("pass_filenames", [True, False])
def test_pre_commit_on_all_files_shows_everything(pre_commit, pass_filenames):
    run = pre_commit(UNKEYED, pass_filenames=pass_filenames)
    assert run("pre-commit", "run", "--all-files") == ["PAY201", "PAY301"]
