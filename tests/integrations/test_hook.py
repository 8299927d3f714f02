"""`stripelint hook`, on real repositories, with the payloads from each agent's hook reference."""

import io
import json
import os
import subprocess
import sys
from typing import NamedTuple

import pytest

from cli.support import BAD_PROJECT, HARMLESS, MODELS, UNVERIFIED, FakeAnalyser, commit, git, write
from stripelint.cli import main

STOP = {"hook_event_name": "Stop", "stop_hook_active": False}
SECOND_STOP = STOP | {"stop_hook_active": True}
CURSOR = {"hook_event_name": "stop", "status": "completed", "loop_count": 0}

REFUND = "import stripe\n\ndef refund(id):\n    stripe.Refund.create(payment_intent=id)\n"
SUPPRESSED = UNVERIFIED.replace("+= 10", "+= 10  # stripelint: ignore[PAY301] -- trust me")


class Result(NamedTuple):
    status: int
    out: str
    err: str


CLEAN = Result(0, "{}\n", "")


@pytest.fixture(autouse=True)
def repository(root):
    git("init")


@pytest.fixture
def hook(monkeypatch, capsys):
    def run(payload=STOP, *arguments):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return Result(main(["hook", *arguments]), *capsys.readouterr())

    return run


def test_a_turn_with_a_bug_and_its_fix(root):
    def stop(payload):
        done = subprocess.run(
            ["stripelint", "hook"], input=json.dumps(payload), capture_output=True, text=True
        )
        return Result(done.returncode, done.stdout, done.stderr)

    commit(root, {"app.py": HARMLESS, "models.py": MODELS})
    write(root, {"app.py": UNVERIFIED})
    status, out, err = stop(STOP)
    assert (status, out) == (2, "")
    assert "PAY101" in err
    assert "Fix:" in err
    write(root, {"app.py": HARMLESS + "# Mended.\n"})
    assert stop(SECOND_STOP) == CLEAN


def test_old_findings_wait_until_a_file_they_rest_on_changes(root, hook):
    commit(root, BAD_PROJECT | {"pyproject.toml": "[tool.stripelint]\n"})
    os.utime(root / "app.py", (1, 1))
    write(root, {"other.py": "x = 1\n", "pyproject.toml": "[tool.stripelint]\n[tool.ruff]\n"})
    assert hook() == CLEAN
    write(root, {"models.py": MODELS + "# Edited.\n"})
    assert "app.py:14:9: PAY301" in hook().err


@pytest.mark.parametrize("staged", [False, True])
@pytest.mark.parametrize("first_commit", [False, True])
def test_new_files(root, hook, staged, first_commit):
    if first_commit:
        commit(root, {})
    write(root, {f"my café/{name}": text for name, text in BAD_PROJECT.items()})
    if staged:
        git("add", ".")
    result = hook()
    assert result.status == 2
    assert "my café/app.py:14:9: PAY301" in result.err


def test_the_payload_names_a_subfolder(root, hook, monkeypatch, tmp_path):
    write(root, BAD_PROJECT | {"docs/index.md": ""})
    monkeypatch.chdir(tmp_path)
    assert "../app.py:14:9: PAY301" in hook(STOP | {"cwd": str(root / "docs")}).err


def test_without_a_repository_every_finding_counts(hook, tmp_path):
    write(tmp_path / "plain", BAD_PROJECT | {"requirements.txt": ""})
    assert hook(STOP | {"cwd": str(tmp_path / "plain")}).status == 2


def test_since_sees_the_agents_commits(root, hook):
    commit(root, {})
    git("tag", "start")
    commit(root, BAD_PROJECT)
    assert hook() == CLEAN
    assert hook(STOP, "--since", "start").status == 2


def test_changes_inside_a_submodule(root, hook):
    git("init", "inner")
    commit(root / "inner", {"app.py": HARMLESS, "models.py": MODELS})
    commit(root, {})
    assert hook() == CLEAN
    write(root, {"inner/app.py": UNVERIFIED})
    assert "inner/app.py:14:9: PAY301" in hook().err


def test_only_the_findings_that_a_deletion_causes(root, hook):
    insert = """\
    db = sqlite3.connect("shop.db")
    with db:
        if not db.execute("INSERT OR IGNORE INTO seen (id) VALUES (?)", (event.id,)).rowcount:
            return "", 200
        db.execute("UPDATE users SET credits = credits + 1 WHERE id = ?", (event.data.object.id,))
"""
    files = {
        "app.py": "import sqlite3\n" + HARMLESS.replace("    print(event.type)\n", insert),
        "001.sql": "CREATE TABLE seen (id TEXT);\nCREATE TABLE users (id TEXT, credits INT);\n",
        "002.sql": "CREATE UNIQUE INDEX once ON seen (id);\n",
        "refunds.py": REFUND,
        "unused.py": "x = 1\n",
    }
    commit(root, files)
    (root / "unused.py").unlink()
    assert hook() == CLEAN
    (root / "002.sql").unlink()
    result = hook()
    assert "app.py:" in result.err
    assert "refunds.py" not in result.err


def test_silencing_after_being_sent_back_is_told_to_the_user(root, hook):
    commit(root, BAD_PROJECT)
    write(root, {"app.py": SUPPRESSED})
    assert "app.py:14: suppresses PAY301" in hook().err
    result = hook(SECOND_STOP)
    assert result.status == 0
    assert "app.py:14: suppresses PAY301" in json.loads(result.out)["systemMessage"]


def test_a_suppression_is_not_new_for_being_moved_but_a_copy_is(root, hook):
    commit(root, {"app.py": SUPPRESSED, "models.py": MODELS})
    (root / "app.py").unlink()
    write(root, {"web.py": "\n\n" + SUPPRESSED, "tests/test_web.py": SUPPRESSED})
    result = hook()
    assert "web.py:" in result.err
    assert "suppresses" not in result.err
    write(root, {"web2.py": SUPPRESSED})
    assert hook().err.count("suppresses PAY301") == 1


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("pyproject.toml", '[tool.stripelint]\nignore = ["PAY"]\n', "changes `ignore`"),
        ("pyproject.toml", '[tool.stripelint]\nexclude = ["app.py"]\n', "changes `exclude`"),
        ("pyproject.toml", "[tool.stripelint]\nignroe = [1]\n", "Did you mean `ignore`?"),
        ("stripelint.toml", 'select = ["PAY7"]\n', "changes `select`"),
        (".stripelint.toml", "", "is a new file of settings"),
    ],
)
def test_other_ways_to_silence(root, hook, name, text, expected):
    commit(root, BAD_PROJECT)
    write(root, {name: text})
    result = hook()
    assert result.status == 2
    assert expected in result.err


def test_a_committed_baseline_holds_and_a_grown_one_is_reported(root, hook, capsys):
    def write_baseline():
        assert main(["--write-baseline", "accepted"]) == 0
        capsys.readouterr()

    write(root, BAD_PROJECT)
    write_baseline()
    commit(root, {"stripelint.toml": 'baseline = "accepted"\n'})
    write(root, {"app.py": "\n" + UNVERIFIED})
    assert hook() == CLEAN
    write(root, {"refunds.py": REFUND})
    assert "refunds.py:4:5: PAY201" in hook().err
    write_baseline()
    assert "accepted: has new entries for PAY201\n" in hook().err
    commit(root, {"app.py": UNVERIFIED})
    write(root, {"app.py": UNVERIFIED.replace("payment_intent.succeeded", "charge.refunded")})
    write_baseline()
    assert "accepted: has new entries for PAY101, PAY301\n" in hook().err


def test_stricter_settings_show_findings_and_are_no_silencer(root, hook):
    commit(root, BAD_PROJECT | {"pyproject.toml": '[tool.stripelint]\nignore = ["PAY301"]\n'})
    write(root, {"pyproject.toml": "[tool.stripelint]\n"})
    result = hook()
    assert "PAY301" in result.err
    assert "can hide" not in result.err


def test_cursor(root, hook, monkeypatch, tmp_path):
    write(root, BAD_PROJECT)
    monkeypatch.chdir(tmp_path)
    payload = CURSOR | {"workspace_roots": [str(root)]}
    result = hook(json.dumps(payload).encode("utf-8-sig"))
    assert result.status == 0
    assert "PAY301" in json.loads(result.out)["followup_message"]
    for reason_to_stop in ({"loop_count": 1}, {"status": "aborted"}):
        assert hook(payload | reason_to_stop)[:2] == (0, "{}\n")


def test_a_long_report_is_cut(root, hook):
    write(root, {"a.py": "".join(f"x{n} = 1  # noqa: PAY301\n" for n in range(200))})
    err = hook().err
    assert "and 180 more" in err
    assert len(err) < 10_000


@pytest.mark.parametrize("stdin", [b"", b"{}"])
def test_without_a_loop_guard_the_agent_is_never_sent_back(root, hook, stdin):
    assert hook(stdin) == (0, "", "Nothing to report.\n")
    write(root, BAD_PROJECT)
    result = hook(stdin)
    assert result.status == 1
    assert "PAY301" in result.err


def test_a_terminal_is_not_waited_for(root):
    write(root, BAD_PROJECT)
    ours, theirs = pytest.importorskip("pty").openpty()
    try:
        done = subprocess.run(["stripelint", "hook"], stdin=theirs, capture_output=True)
    finally:
        os.close(ours)
        os.close(theirs)
    assert done.returncode == 1
    assert b"PAY301" in done.stderr


def assert_failed(result, cause):
    assert result.status == 1
    assert cause in result.err
    assert cause in json.loads(result.out)["systemMessage"]


@pytest.mark.parametrize("stdin", [b"{", b"[]", b"\xff\xfe"])
def test_malformed_input(hook, stdin):
    assert_failed(hook(stdin), "JSON")


def test_wrong_options(root, hook):
    commit(root, {})
    assert_failed(hook(STOP, "--sinse"), "--sinse")
    assert_failed(hook(STOP, "--since", "nowhere"), "nowhere")


@pytest.mark.parametrize("arguments", [("--sinse",), ("--since", "nowhere")])
def test_codex_is_told_of_a_failure_with_status_0(hook, arguments):
    result = hook(STOP | {"turn_id": "7"}, *arguments)
    assert result.status == 0
    assert arguments[-1] in json.loads(result.out)["systemMessage"]


def test_git_is_missing(hook, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert_failed(hook(), "git cannot be run")


def test_a_damaged_repository(root, hook):
    commit(root, BAD_PROJECT)
    (root / ".git/index").write_text("damaged")
    assert_failed(hook(), "index")


def test_settings_that_were_already_broken(root, hook):
    commit(root, {"pyproject.toml": "[tool.stripelint]\nignroe = []\n"})
    write(root, BAD_PROJECT)
    assert_failed(hook(), "ignroe")


@pytest.mark.parametrize("payload", [STOP, SECOND_STOP])
def test_an_internal_error(root, hook, monkeypatch, payload):
    write(root, BAD_PROJECT)
    FakeAnalyser(RuntimeError()).install(monkeypatch)
    assert_failed(hook(payload), "RuntimeError")
