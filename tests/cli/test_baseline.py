import json
import shutil
from pathlib import Path

import pytest

import stripelint
from cli.support import REFUND, write
from report.samples import finding
from stripelint.findings import Analysis, InternalError

CALL = REFUND.splitlines(keepends=True)[-1]
MENDED = REFUND.replace('reason="duplicate"', 'idempotency_key=f"refund-{order.id}"')
WRITE = ("--write-baseline", "known.json")
USE = ("--baseline", "known.json")
PRUNE = (*USE, "--prune-baseline")


def entries():
    rows = json.loads(Path("known.json").read_text())["findings"]
    return [f"{row['path']} {row['code']}" for row in rows]


@pytest.fixture
def accepted(root, run):
    write(root, {"a/pay.py": REFUND, "b/pay.py": REFUND})
    result = run(*WRITE)
    assert (result.status, result.out) == (0, "")
    assert "Wrote known.json: 2 findings (2 added, 0 removed)." in result.err
    return (root / "known.json").read_bytes()


def test_only_new_findings_fail(accepted, root, run, found):
    result = run(*USE)
    assert (result.status, result.out) == (0, "")
    assert "2 findings in the baseline" in result.err
    write(root, {"c/pay.py": REFUND})
    assert found(*USE) == ["c/pay.py:5 PAY201"]


@pytest.mark.parametrize(
    "body",
    [
        f"    log(order)\n\n{CALL}",
        CALL.replace('"', "'"),
        "    stripe.Refund.create(\n        payment_intent=order[\n'intent'\n],  # Why.\n"
        "        amount=(order.cents),\n        reason='dupli' 'cate',\n    )\n",
        f"    if order.paid:\n    {CALL}",
        f"    if order.paid: log(order); {CALL}",
    ],
)
def test_edits_around_a_finding_do_not_make_it_new(accepted, root, run, found, body):
    write(root, {"a/pay.py": "# Refunds.\n" + REFUND.replace(CALL, body)})
    assert len(found()) == 2
    assert found(*USE) == []
    run(*WRITE)
    assert (root / "known.json").read_bytes() == accepted


def test_another_defect_in_the_same_place_is_new(accepted, root, found):
    write(root, {"a/pay.py": REFUND.replace('"intent"', '"other"')})
    assert found(*USE) == ["a/pay.py:5 PAY201", "known.json:4 PAY002"]


def test_of_two_identical_defects_the_added_one_is_new(root, run, found):
    head, old, new = (
        REFUND.removesuffix(CALL),
        f"    if order.a:\n    {CALL}",
        f"    if order.b:\n    {CALL}",
    )
    write(root, {"pay.py": head + old})
    run(*WRITE)
    write(root, {"pay.py": head + new + old})
    assert found(*USE) == ["pay.py:6 PAY201"]
    write(root, {"pay.py": head + old + new})
    assert found(*USE) == ["pay.py:8 PAY201"]
    write(root, {"pay.py": head + old + old})
    assert found(*USE) == ["pay.py:8 PAY201"]


@pytest.mark.parametrize("place", ["known.json", "ci/known.json", "../outside.json"])
def test_another_checkout_and_working_directory(root, run, found, monkeypatch, place):
    write(root, {"a/pay.py": REFUND})
    run("--write-baseline", place)
    monkeypatch.chdir(shutil.copytree(root, root.parent / "copy") / "a")
    assert found() == ["pay.py:5 PAY201"]
    assert found("--baseline", f"../{place}") == []


@pytest.mark.parametrize("line", ['KEY = "{}"', 'KEY = env.get("KEY", "{}")', 'k in ["{}"]'])
def test_the_file_does_not_depend_on_a_secret(root, run, analyser, line):
    files = set()
    for secret in ("hunter2", "whsec_abc", "my.secret"):
        known = frozenset({secret} if "." in secret else ())
        analyser.outcome = Analysis(findings=(finding(path="s.py", line=2),), secrets=known)
        write(root, {"s.py": f"{line}\n{line}\n".format(secret, secret), "known.json": ""})
        assert run(*WRITE).status == 0
        files.add((root / "known.json").read_text())
    assert len(files) == 1


def test_what_is_mended_is_pointed_out_and_removed(accepted, root, run):
    write(root, {"a/pay.py": MENDED})
    result = run(*USE)
    assert result.status == 1
    assert (
        "known.json:4:1: PAY002 The baseline accepts a PAY201 in `refund` (a/pay.py)" in result.out
    )
    assert "(0 added, 1 removed)" in run(*WRITE).err
    assert entries() == ["b/pay.py PAY201"]
    shutil.rmtree(root / "b")
    run(*WRITE)
    assert entries() == []


def test_pruning_removes_and_never_adds(accepted, root, run, found):
    write(root, {"a/pay.py": MENDED, "c/pay.py": REFUND})
    result = run(*PRUNE)
    assert "Pruned known.json: 1 finding (1 removed)." in result.err
    assert (result.status, "c/pay.py" in result.out, "PAY002" in result.out) == (1, True, False)
    assert entries() == ["b/pay.py PAY201"]
    write(root, {"a/pay.py": REFUND})
    assert found(*USE) == ["a/pay.py:5 PAY201", "c/pay.py:5 PAY201"]


def test_each_project_prunes_its_own_baseline(root, run, found):
    assert "needs --baseline FILE" in run("--prune-baseline").err
    for name in "ab":
        write(root / name, {"pay.py": REFUND, "stripelint.toml": 'baseline = "known.json"'})
        run("--write-baseline", f"{name}/known.json", name)
    write(root, {"a/pay.py": MENDED})
    assert found() == ["a/known.json:4 PAY002"]
    assert run("--prune-baseline").status == 0
    assert found() == []


def test_a_stale_entry_shows_with_its_file_in_every_format(accepted, root, run, found):
    write(root, {"b/pay.py": MENDED})
    assert found(*USE, "b/pay.py") == ["known.json:5 PAY002"]
    for name in ("sarif", "github", "gitlab", "flake8"):
        assert "known.json" in run(*USE, "--output-format", name).out


@pytest.mark.parametrize("part", [["--no-ignores"], ["--select=PAY002"]])
def test_an_accepted_comment_is_not_stale_for_going_unjudged(root, run, found, part):
    write(root, {"pay.py": "# stripelint: ignore-file[PAY201]\n" + MENDED})
    run(*WRITE)
    assert entries() == ["pay.py PAY002"]
    assert found(*USE, *part) == []


@pytest.mark.parametrize("command", [WRITE, PRUNE])
@pytest.mark.parametrize("part", [["a"], ["a/pay.py"], ["--select", "PAY1,PAY002"]])
def test_a_partial_run_keeps_the_other_entries(accepted, root, run, found, command, part):
    write(root, {"b/pay.py": MENDED})
    assert found(*USE, *part) == []
    run(*command, *part)
    assert (root / "known.json").read_bytes() == accepted


def test_a_file_that_cannot_be_parsed_keeps_its_entries(accepted, root, run, found):
    write(root, {"b/pay.py": REFUND + "def ("})
    assert found(*PRUNE) == ["b/pay.py:6 PAY001"]
    run(*WRITE)
    run(*WRITE)
    assert entries() == ["a/pay.py PAY201", "b/pay.py PAY001", "b/pay.py PAY201"]


def test_one_baseline_serves_nested_projects(accepted, root, run, found):
    write(root, {"b/stripelint.toml": ""})
    assert found(*USE) == found(*USE, "b") == []
    run(*WRITE)
    assert (root / "known.json").read_bytes() == accepted


def test_a_configured_baseline(root, run, found):
    write(root, {"pay.py": REFUND, "stripelint.toml": 'baseline = "known.json"'})
    missing = run()
    assert missing.status == 2
    assert "--write-baseline" in missing.err
    assert run(*WRITE).status == 0
    assert found() == stripelint.check() == []
    assert found("--no-baseline") == ["pay.py:5 PAY201"]
    write(root, {"new.py": REFUND})
    assert found("known.json") == ["new.py:5 PAY201"]


@pytest.mark.usefixtures("analyser")
@pytest.mark.parametrize("arguments", [USE, WRITE])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"import stripe", "not a baseline"),
        (b"\xff\x00\xfe", "not a baseline"),
        (b"[" * 100_000, "not a baseline"),
        (b'{"version": 1, "findings": []}', "not a stripelint baseline"),
        (b'{"stripelint_baseline": 3}', "newer stripelint"),
        (b'{"stripelint_baseline": 1}', "`findings` is not a list"),
        (b'{"stripelint_baseline": 1, "findings": [{"path": 1}]}', "entry 1 has no `path`"),
        (b"{\n<<<<<<< HEAD\n", "merge conflict"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_and_left_alone(root, run, arguments, content, cause):
    (root / "known.json").write_bytes(content)
    result = run(*arguments)
    assert result.status == 2
    assert "known.json: " in result.err
    assert cause in result.err
    assert (root / "known.json").read_bytes() == content


def test_incomplete_results_are_not_written(root, run, analyser):
    analyser.outcome = Analysis(errors=(InternalError("a.py", "f", "KeyError"),))
    assert run(*WRITE).status == 2
    assert not (root / "known.json").exists()


def test_a_failed_write_leaves_the_old_file(accepted, root, run, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    write(root, {"c/pay.py": REFUND})
    assert "known.json: cannot be written: No space" in run(*WRITE).err
    assert (root / "known.json").read_bytes() == accepted
    assert not list(root.glob(".*.tmp"))
