"""`--since` reports what a branch adds, and nothing that it found in place."""

import json

import pytest

from cli.support import KEYED, REFUND, UNKEYED, commit, git, write
from stripelint import StripelintError, check
from stripelint.cli import main

CALL = REFUND.splitlines(keepends=True)[-1]
MENDED = REFUND.replace('reason="duplicate"', 'idempotency_key=f"refund-{order.id}"')
SUPPRESSED = "# stripelint: ignore-file[PAY201]\n" + REFUND


@pytest.fixture
def branch(root):
    """Commit one set of files on main and another on a branch. `None` deletes a file."""

    def branch(before, after):
        git("init", "-b", "main")
        commit(root, before)
        git("switch", "-c", "work")
        for name in [name for name, text in after.items() if text is None]:
            git("rm", name)
        commit(root, {name: text for name, text in after.items() if text is not None})

    return branch


def new(*paths):
    return [f"{each.path}:{each.line} {each.code}" for each in check(paths or ".", since="main")]


def test_the_command(root, branch, capsys):
    branch({"old.py": REFUND}, {"old.py": "# Refunds.\n" + REFUND})
    assert main(["--since", "main"]) == 0
    out, err = capsys.readouterr()
    assert (out, "1 older finding" in err, "No new findings." in err) == ("", True, True)

    write(root, {"untracked.py": REFUND})
    assert main(["--since", "main", "--output-format", "json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert [each["path"] for each in report["findings"]] == ["untracked.py"]
    assert (report["hidden"]["old"], report["hidden"]["elsewhere"]) == (1, 0)


def test_what_main_mended_since_is_not_blamed_on_the_branch(root, branch):
    branch({"old.py": REFUND}, {"new.py": REFUND})
    git("switch", "main")
    commit(root, {"old.py": MENDED})
    git("switch", "work")
    assert new() == ["new.py:5 PAY201"]


@pytest.mark.parametrize(
    "after",
    [
        {"pay.py": None, "billing/pay.py": REFUND},
        {"pay.py": "import stripe\n", "other.py": REFUND},
        {"pay.py": REFUND.replace("def refund", "def give_back")},
        {"stripelint.toml": "harmless = []\n"},
    ],
    ids=["a renamed file", "a moved function", "a renamed function", "first settings"],
)
def test_what_is_not_new(branch, after):
    branch({"pay.py": REFUND}, after)
    assert len(check()) == 1
    assert new() == []


def test_a_renamed_handler_is_not_new(branch):
    branch(UNKEYED, {"app.py": None, "hooks.py": UNKEYED["app.py"].replace("stripe_webhook", "on")})
    assert check()
    assert new() == []


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({"pay.py": REFUND + f"    if order.twice:\n    {CALL}"}, "pay.py:7"),
        ({"pay.py": MENDED, "other.py": REFUND}, "other.py:5"),
        ({"pay.py": None, "a.py": REFUND, "b.py": "\n" + REFUND}, "b.py:6"),
    ],
    ids=["a copy", "one mended and one added", "one moved and one added"],
)
def test_an_old_finding_excuses_no_other(branch, after, expected):
    branch({"pay.py": REFUND}, after)
    assert new() == [f"{expected} PAY201"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"pay.py": SUPPRESSED}, {"pay.py": REFUND}),
        ({"stripelint.toml": 'exclude = ["pay.py"]'}, {"stripelint.toml": ""}),
        ({"stripelint.toml": 'per-file-ignores."pay.py" = ["PAY2"]'}, {"stripelint.toml": None}),
    ],
    ids=["a comment", "a setting", "a file of settings"],
)
def test_what_is_no_longer_hidden_is_new(branch, before, after):
    branch({"pay.py": REFUND, "old.py": REFUND} | before, after)
    assert new() == ["pay.py:5 PAY201"]


def test_so_is_what_leaves_the_baseline(root, branch):
    write(root, {"pay.py": REFUND, "stripelint.toml": 'baseline = "known.json"'})
    main(["--write-baseline", "known.json"])
    branch({"old.py": REFUND}, {"known.json": '{"stripelint_baseline": 2, "findings": []}'})
    assert new() == ["pay.py:5 PAY201"]


def test_a_branch_answers_only_for_the_entries_that_it_makes_stale(root, branch):
    write(root, {"a.py": REFUND, "b.py": REFUND, "stripelint.toml": 'baseline = "known.json"'})
    main(["--write-baseline", "known.json"])
    branch({"a.py": MENDED}, {"b.py": MENDED})
    assert new() == ["known.json:5 PAY002"]


@pytest.mark.parametrize("old", ["ignroe = []", None])
def test_settings_that_were_broken_or_elsewhere(branch, old):
    before = {"shop/pay.py": REFUND} | ({"shop/stripelint.toml": old} if old else {})
    branch(before, {"shop/stripelint.toml": "", "shop/new.py": REFUND})
    assert new() == ["shop/new.py:5 PAY201"]


def test_paths_narrow_it(branch):
    branch(KEYED | {"old.py": REFUND}, {"db/2.sql": None, "new.py": REFUND})
    assert new() == ["app.py:16 PAY301", "new.py:5 PAY201"]
    assert new("app.py") == new("db/2.sql") == ["app.py:16 PAY301"]


def test_a_submodule_that_is_not_checked_out_changes_nothing(root, branch):
    branch({"old.py": REFUND}, {})
    (root / "vendor").mkdir()
    for digit in "12":
        git("branch", "-f", "main")
        git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},vendor")
        git("commit", "-m", "Move the submodule")
    assert new() == []


@pytest.mark.parametrize("revision", ["mian", "--all", "HEAD:pay.py"])
def test_an_unknown_revision_is_an_error_even_without_findings(branch, capsys, revision):
    branch({"pay.py": MENDED}, {})
    assert main([f"--since={revision}"]) == 2
    assert f"`{revision}` is not a commit that git knows." in capsys.readouterr().err


def test_a_shallow_clone_is_explained(root, branch):
    branch({}, {"pay.py": REFUND})
    git("clone", "--depth=1", root.as_uri(), root.parent / "clone")
    with pytest.raises(StripelintError, match="shallow"):
        check(root.parent / "clone", since="origin/main")


def test_outside_git(tmp_path):
    write(tmp_path / "plain", {"requirements.txt": ""})
    with pytest.raises(StripelintError, match="not a git repository"):
        check(tmp_path / "plain", since="main")
