"""The server's analyses: the same as the command's, and no more of them than an edit needs."""

import gc
import random
import shutil
from contextlib import chdir, suppress
from dataclasses import replace
from pathlib import Path

import pytest

from cli.support import BAD_PROJECT, KEYED, REFUND, UNKEYED, UNVERIFIED, git, write
from robustness.support import HANDLER, QUIET, VERSIONS
from stripelint import api, mapping
from stripelint.engine import inquiry
from stripelint.engine.session import Outdated
from stripelint.project import Project
from stripelint.project.conventions import SETTINGS_FILES
from stripelint.server.workspace import Workspace
from stripelint.syntax.processes import Parser

EXAMPLES = Path(__file__).parents[2] / "examples"
BROKEN = ("def broken(:", "return +")
HOOK = HANDLER.replace("from work", "from shop.work")
SPARE = {"other.py": "def total(a, b):\n    return a + b\n"}


class Window:
    """An editor's open texts, and what the server makes of them."""

    def __init__(self, root, **options):
        self.root = root
        self.workspace = Workspace(**{"cache": True} | options)
        self.texts = {}

    def check(self, texts=None):
        self.texts |= {self.root / name: text for name, text in (texts or {}).items()}
        [self.results] = self.workspace.check([self.root], self.texts)
        self.marks = self.workspace.marks()
        self.workspace.tidy()
        return [f"{each.path}:{each.line} {each.code}" for each in self.results.findings]


@pytest.fixture(autouse=True)
def quick_collections():
    """Each check collects the garbage, and need not walk all that the other tests have loaded."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def window(root):
    return Window(root)


@pytest.fixture
def analyses(monkeypatch):
    """A list that grows with each analysis that runs some rules."""
    runs, real = [], inquiry._judged
    monkeypatch.setattr(inquiry, "_judged", lambda *given: runs.append(1) or real(*given))
    return runs


def untested(handler):
    return replace(handler, tests={})


def act(dice, window):
    """Do one thing that a person or git does, to a text or to the disk."""
    name = dice.choice(list(VERSIONS))
    file, text = window.root / name, dice.choice(VERSIONS[name])
    is_read_unsaved = name not in (*SETTINGS_FILES, ".gitignore")
    action = dice.choice(["type", "type", "type", "write", "write", "close", "delete", "rename"])
    if action == "type" and is_read_unsaved and not any(each in text for each in BROKEN):
        window.texts[file] = text
        return
    window.texts.pop(file, None)
    if action in ("type", "write"):
        write(window.root, {name: text})
    elif action == "delete":
        file.unlink(missing_ok=True)
    elif action == "rename":
        with suppress(FileNotFoundError):
            file.replace(file.with_stem("moved"))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))]
)
def test_any_sequence_of_changes_gives_what_a_cold_run_gives(root, tmp_path, seed):
    dice, window = random.Random(seed), Window(root, cache=seed % 2 == 0)
    write(root, {name: VERSIONS[name][0] for name in ("hook.py", "work.py", "models.py")})
    seen = set()
    for _ in range(25 if seed else 8):
        act(dice, window)
        window.check()
        saved = shutil.copytree(root, tmp_path / "saved" / root.name)
        write(saved, {file.relative_to(root): text for file, text in window.texts.items()})
        with chdir(saved):
            try:
                cold = api.run(cache=False).findings
            except api.StripelintError:
                assert window.results.failures
            else:
                assert (window.results.findings, window.results.failures) == (cold, ())
                overview = mapping.survey(".", config=None, isolated=False, cache=False)
                marked = [handler for each in window.marks for handler in each.handlers]
                assert marked == list(map(untested, overview.handlers))
                seen.add((cold, repr(marked)))
        shutil.rmtree(saved)
    assert len(seen) > 1


def test_an_unsaved_schema_lights_up_a_handler_and_an_undo_costs_nothing(root, window, analyses):
    write(root, KEYED)
    assert window.check() == []
    assert window.check({"db/2.sql": UNKEYED["db/2.sql"]}) == ["app.py:16 PAY301"]
    broken = window.marks
    assert window.check({"db/2.sql": KEYED["db/2.sql"]}) == []
    assert (len(analyses), window.marks != broken) == (2, True)


@pytest.mark.parametrize(
    "texts",
    [
        {"other.py": SPARE["other.py"].replace("+", "-")},
        {"shop/work.py": QUIET.replace("return 1", "return 2  # A remark.")},
        {"hook.py": "\ufeff" + HOOK.replace("\n", "\r\n")},
    ],
    ids=["a file that was not read", "a function that is never entered", "an editor's line ends"],
)
def test_an_edit_that_cannot_bear_on_the_analysis_skips_it(root, window, analyses, texts):
    write(root, SPARE | {"hook.py": HOOK, "shop/work.py": QUIET, "refunds.py": REFUND})
    before = window.check(), window.marks
    assert all(before)
    assert (window.check(texts), window.marks) == before
    assert len(analyses) == 1


def test_an_edit_parses_one_file_even_without_a_cache_on_disk(root, monkeypatch):
    write(root, BAD_PROJECT | {"refunds.py": REFUND})
    window = Window(root, cache=False)
    window.check()
    parsed, real = [], Parser.perform
    monkeypatch.setattr(Parser, "perform", lambda p, jobs: parsed.extend(jobs) or real(p, jobs))
    for amount in ("11", "12"):
        assert window.check({"app.py": UNVERIFIED.replace("10", amount)})
    whole_files = [job.text.decode() for job in parsed if not job.qualname]
    assert whole_files == [UNVERIFIED.replace("10", amount) for amount in ("11", "12")]
    assert {job.qualname for job in parsed} <= {"", "stripe_webhook"}


def test_unsaved_text_stays_off_the_disk(root, window, tmp_path):
    write(root, BAD_PROJECT)
    window.check()
    window.check({"app.py": UNVERIFIED.replace("/stripe/webhook", "/stripe/unsaved")})
    stored = b"".join(each.read_bytes() for each in (tmp_path / "cache").glob("*/?/*"))
    assert (b"/stripe/webhook" in stored, b"/stripe/unsaved" in stored) == (True, False)


@pytest.mark.parametrize("fault", ["def (", "\0", "\ud800"], ids=range(3))
def test_while_a_text_does_not_parse_the_last_that_did_is_judged(root, window, fault):
    write(root, BAD_PROJECT)
    moved = window.check({"app.py": "\n" + UNVERIFIED})
    assert window.check({"app.py": "\n" + UNVERIFIED + fault}) == moved
    assert window.check({"refunds.py": REFUND}) == [*moved, "refunds.py:5 PAY201"]


def test_a_file_that_is_saved_so_is_reported(root, window):
    write(root, {"refunds.py": REFUND + "def ("})
    assert window.check({"refunds.py": REFUND + "def ("}) == ["refunds.py:6 PAY001"]


def test_an_open_file_that_git_takes_away_is_gone(root, window):
    write(root, {"refunds.py": REFUND})
    window.check({"refunds.py": REFUND})
    (root / "refunds.py").rename(root / "returns.py")
    assert window.check() == ["returns.py:5 PAY201"]


def test_editing_an_ignored_file_does_not_bring_it_in(root, window):
    shutil.rmtree(root / ".git")
    git("init")
    write(root, {".gitignore": "scratch/\n", "scratch/a.py": "", "b.py": ""})
    assert window.check({"scratch/a.py": REFUND}) == []


def test_only_a_change_to_what_it_read_ends_an_analysis(root, window):
    write(root, BAD_PROJECT | SPARE)
    session = window.workspace.session
    session.changed = frozenset({root / "models.py"})
    with pytest.raises(Outdated):
        window.check()
    session.changed = frozenset({root / "other.py"})
    assert window.check() == ["app.py:10 PAY101", "app.py:14 PAY301"]


def test_a_crash_or_bad_settings_keep_the_last_findings(root, window, monkeypatch):
    write(root, {"refunds.py": REFUND})
    before = window.check()
    with monkeypatch.context() as patch:
        patch.setattr(inquiry, "inquire", lambda *_, **__: {}["hunter2"])
        assert window.check({"refunds.py": "\n" + REFUND}) == before
    [failure] = window.results.failures
    assert ("KeyError" in failure, "hunter2" in failure) == (True, False)
    write(root, {"stripelint.toml": "ignroe = []"})
    assert window.check() == before
    assert "Did you mean `ignore`?" in window.results.failures[0]
    write(root, {"stripelint.toml": ""})
    assert (window.check(), window.results.failures) == (["refunds.py:6 PAY201"], ())


def test_without_a_folder_the_open_files_projects_are_checked(root):
    write(root, BAD_PROJECT)
    [results] = Workspace(cache=True).check([], {root / "models.py": BAD_PROJECT["models.py"]})
    assert {each.path for each in results.findings} == {"app.py"}


def test_no_analysis_outlives_its_check(root, window):
    """A module-level cache of IR, steps or values must be `memoised`, and not an `lru_cache`."""
    shutil.copytree(EXAMPLES / "shop", root / "shop")
    write(root, KEYED)

    def alive():
        return sum(isinstance(each, Project) and each.root == root for each in gc.get_objects())

    for number in range(2):
        assert window.check({"app.py": KEYED["app.py"] + f"x = {number}\n"})
        assert alive() == 0
