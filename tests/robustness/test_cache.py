"""The cache saves time and never changes a result."""

import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import stripelint
from cli.support import BAD_PROJECT, REFUND, write
from robustness.support import DEFECTS, HANDLER, QUIET, VERSIONS, WORK, everything, found
from stripelint.cache import Store, digest
from stripelint.cache import store as stores
from stripelint.engine import inquiry, judge
from stripelint.project import contents, index


@pytest.fixture(autouse=True)
def settled(monkeypatch, root):
    """Trust a file's stamp from the next tick on, as a run does when the file is seconds old."""
    monkeypatch.setattr(index, "SETTLING_NS", 0)
    monkeypatch.setattr(index, "time", SimpleNamespace(time_ns=lambda: file_clock(root)))


@pytest.fixture
def analyses(monkeypatch):
    """A list that grows with each analysis that runs some rules."""
    calls, original = [], inquiry._judged
    monkeypatch.setattr(inquiry, "_judged", lambda *given: calls.append(given) or original(*given))
    return calls


def file_clock(root: Path) -> int:
    """The time by the clock that stamps files, which may lag and tick slowly."""
    probe = root.parent / "clock"
    probe.touch()
    return probe.stat().st_ctime_ns


def settle(root: Path, files: dict[str, str]) -> None:
    write(root, files)
    written = file_clock(root)
    while file_clock(root) == written:
        time.sleep(0.001)


def entries(cache: Path) -> list[Path]:
    return sorted(cache.glob("entries/?/*"))


def change(root: Path, chance: random.Random) -> str:
    name = chance.choice(list(VERSIONS))
    path = root / name
    action = chance.choice(["write"] * 4 + ["delete", "rename"]) if path.exists() else "write"
    if action == "write":
        before = path.stat() if path.exists() else None
        write(root, {name: chance.choice(VERSIONS[name])})
        if before:
            # As `cp -p` and `rsync` do.
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif action == "rename":
        path.replace(path.with_stem("moved"))
    else:
        path.unlink()
    return f"{action} {name}"


@pytest.mark.parametrize("seed", range(3))
def test_a_sequence_of_changes_gives_what_cold_runs_give(root, seed):
    chance = random.Random(seed)
    settle(root, {name: VERSIONS[name][0] for name in ("hook.py", "work.py", "other.py")})
    history, outcomes = [], set()
    for _ in range(25):
        history.append(change(root, chance))
        if chance.random() < 0.8:
            settle(root, {})
        cold = everything(cache=False)
        assert everything() == cold, history
        outcomes.add(cold)
    assert len(outcomes) > 5


@pytest.mark.parametrize("name", ["work.py", "schema.sql", "uv.lock", "stripelint.toml"])
def test_a_file_that_never_says_stripe_still_changes_the_result(root, name):
    settle(root, {"hook.py": HANDLER, "work.py": WORK, name: VERSIONS[name][0]})
    before = everything()
    settle(root, {name: VERSIONS[name][1]})
    assert everything() == everything(cache=False) != before


def test_an_unchanged_project_is_neither_analysed_nor_searched(root, analyses, monkeypatch):
    settle(root, {**BAD_PROJECT, "other.py": "x = 1\n"})
    assert found() == DEFECTS
    opened, read_bytes = [], contents.read_bytes
    monkeypatch.setattr(contents, "read_bytes", lambda *to: opened.append(to) or read_bytes(*to))
    assert found() == DEFECTS
    assert len(analyses) == 1
    assert {Path(path).name for path, _ in opened} == {"app.py", "models.py"}


@pytest.mark.parametrize(
    ("name", "text", "runs"),
    [
        ("other.py", "x = 2\n", 1),
        ("shop/work.py", QUIET.replace("return 1", "return 2"), 1),
        ("other.py", "stripe = 2\n", 2),
        ("shop/work.py", QUIET.replace("payment, 1", "payment, 2"), 2),
    ],
    ids=["file not loaded", "body not entered", "new seed", "body entered"],
)
def test_only_an_edit_that_could_matter_is_analysed(root, analyses, name, text, runs):
    handler = HANDLER.replace("from work", "from shop.work")
    settle(root, {"hook.py": handler, "shop/work.py": QUIET, "other.py": "x = 1\n"})
    everything()
    settle(root, {name: text})
    warm = everything()
    assert len(analyses) == runs
    assert warm == everything(cache=False)


def test_a_young_file_is_read_even_if_its_stamp_is_the_same(root, monkeypatch):
    monkeypatch.setattr(index, "SETTLING_NS", 3600 * 10**9)
    monkeypatch.setattr(index, "stamp", lambda _: "a clock that has not ticked")
    write(root, {"other.py": "x = 1\n"})
    assert found() == set()
    write(root, {"other.py": REFUND})
    assert found() == {"other.py PAY201"}


def test_unsaved_text_is_not_taken_for_the_file(root):
    settle(root, {"other.py": "x = 1\n"})
    assert found() == set()
    assert found(overlay={root / "other.py": REFUND}) == {"other.py PAY201"}
    assert found() == set()


def test_another_version_starts_afresh(root, cache, analyses, monkeypatch):
    settle(root, BAD_PROJECT)
    found()
    count = len(entries(cache))
    monkeypatch.setattr(stripelint, "__version__", "99.0")
    assert found() == DEFECTS
    assert (len(analyses), len(entries(cache))) == (2, 2 * count)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: bytes(len(data)),
        lambda data: data.replace(b"PAY301", b"PAY305").replace(b"credits", b"debited"),
    ],
    ids=["emptied", "cut short", "zeroed", "still well-formed"],
)
def test_damage(root, cache, damage):
    settle(root, BAD_PROJECT)
    cold = everything()
    for entry in entries(cache):
        entry.write_bytes(damage(entry.read_bytes()))
    assert everything() == cold


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to(path)])
def test_entries_that_are_not_files(root, cache, make):
    settle(root, BAD_PROJECT)
    found()
    for entry in entries(cache):
        entry.unlink()
        make(entry)
    assert found() == DEFECTS


def test_a_cache_that_came_with_the_checkout_is_not_believed(root, cache, monkeypatch):
    settle(root, BAD_PROJECT)
    with monkeypatch.context() as patch:
        patch.setattr(judge, "CHECKS", dict.fromkeys(judge.CHECKS, ()))
        assert found() == set()
    assert found() == set(), "the forgery works where it was made"
    shutil.copytree(cache, root / ".cache")
    monkeypatch.setenv("STRIPELINT_CACHE_DIR", ".cache")
    assert found() == DEFECTS


def test_a_read_only_cache_is_used_as_far_as_it_goes(root, analyses, monkeypatch):
    settle(root, BAD_PROJECT)
    found()

    def refuse(path, flags):
        # Modes would not stop root, whom CI often runs as.
        if flags & os.O_CREAT:
            raise PermissionError(path)
        return os.open(path, flags)

    monkeypatch.setattr(stores, "_open", refuse)
    assert (found(), len(analyses)) == (DEFECTS, 1)
    settle(root, {"other.py": REFUND})
    assert found() == {*DEFECTS, "other.py PAY201"}


def test_a_cache_that_cannot_be_made(root, cache):
    cache.write_text("")
    write(root, BAD_PROJECT)
    assert found() == DEFECTS


def test_a_kill_in_mid_write_leaves_the_old_entry(cache):
    key = digest("key")
    Store(cache).write(key, b"old")
    script = f"""
import os, pathlib
from stripelint.cache import Store
def die(draft, entry):
    os.truncate(draft, 20)
    os._exit(9)
pathlib.Path.replace = die
Store(pathlib.Path({str(cache)!r})).write({key!r}, b"new" * 100)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert len(entries(cache)) == 2
    assert Store(cache).read(key) == b"old"


def test_two_runs_at_once(root):
    write(root, BAD_PROJECT)
    command = [sys.executable, "-m", "stripelint"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    first, second = (run.communicate()[0] for run in runs)
    assert first == second
    assert "PAY301" in first
    assert found() == DEFECTS


def test_the_size_is_bounded_and_what_is_used_stays(cache, monkeypatch):
    monkeypatch.setattr(stores, "MAX_BYTES", 16 * 20_000)
    store, keys = Store(cache), [digest(str(number)) for number in range(200)]
    for key in keys:
        store.write(key, bytes(5000))
    for entry in entries(cache):
        os.utime(entry, (0, 0))
    assert store.read(keys[0])
    (bystander := entries(cache)[0].with_name("notes.txt")).write_text("")
    store.close()
    assert sum(entry.stat().st_size for entry in entries(cache)) <= stores.MAX_BYTES
    assert store.read(keys[0])
    assert bystander.exists()


def test_the_cache_ignores_itself_in_git_and_nothing_else(root, monkeypatch):
    subprocess.run(["git", "init", "--quiet"], check=True)
    monkeypatch.setenv("STRIPELINT_CACHE_DIR", ".")
    write(root, BAD_PROJECT)
    assert found() == DEFECTS
    assert entries(root)
    untracked = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"])
    assert untracked.decode().split() == sorted(BAD_PROJECT)


def test_the_rules_about_tests_see_an_edited_test(root):
    test = "from app import app\n\ndef test_hook():\n    app.test_client().post({!r})\n"
    settle(root, {**BAD_PROJECT, "tests/test_app.py": test.format("/elsewhere")})
    assert found() == DEFECTS
    before = everything(select="PAY8")
    settle(root, {"tests/test_app.py": test.format("/stripe/webhook")})
    assert everything(select="PAY8") == everything(select="PAY8", cache=False) != before
