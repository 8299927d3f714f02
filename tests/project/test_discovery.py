import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

from stripelint.project import Project

Tree = Callable[..., Path]


def git(root: Path, *arguments: str) -> None:
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    subprocess.run(["git", *arguments], cwd=root, env=environment, check=True, capture_output=True)


def test_files_are_sorted_by_role(tree: Tree) -> None:
    project = Project(tree("b.py", "a/é.py", "tests/x.py", "db/1.sql", "schema.prisma", "a.txt"))
    assert project.sources == ["a/é.py", "b.py"]
    assert project.tests == ["tests/x.py"]
    assert project.schemas == ["db/1.sql", "schema.prisma"]


def test_test_code_is_told_from_its_lookalikes(tree: Tree) -> None:
    tests = ["a/test/x.py", "a/tests.py", "conftest.py", "e2e/x.py", "test_a.py", "x_test.py"]
    tests += ["z/browser_tests/x.py"]
    sources = ["ab_tests/x.py", "contests/x.py", "latest.py", "test_project/x.py", "testimony.py"]
    project = Project(tree(*tests, *sources))
    assert (project.sources, project.tests) == (sources, tests)


def test_folders_above_the_root_do_not_make_test_code(tree: Tree) -> None:
    assert Project(tree("tests/.data/app.py") / "tests/.data").sources == ["app.py"]


@pytest.mark.parametrize(
    ("gitignore", "kept"),
    [
        ("# x.py\n\n", ["a/b/x.py", "a/x.py", "a/y.py", "x.py"]),
        ("x.py", ["a/y.py"]),
        ("/x.py  \r\nb/\r\n", ["a/x.py", "a/y.py"]),
        ("x.py/", ["a/b/x.py", "a/x.py", "a/y.py", "x.py"]),
        ("a/*\n!a/b", ["a/b/x.py", "x.py"]),
        ("a/\n!a/x.py", ["x.py"]),
        ("*\n!*/\n!y.py", ["a/y.py"]),
        ("a/**/x.py", ["a/y.py", "x.py"]),
        ("[^x].py", ["a/b/x.py", "a/x.py", "x.py"]),
        ("broken\\\n[z-a]/*\n!\n/\nx.py", ["a/y.py"]),
    ],
)
def test_gitignore(tree: Tree, gitignore: str, kept: list[str]) -> None:
    root = tree("x.py", "a/x.py", "a/y.py", "a/b/x.py", {".gitignore": gitignore})
    git(root, "init")
    assert Project(root).sources == kept


def test_nested_gitignore_overrides_and_is_anchored_to_its_folder(tree: Tree) -> None:
    root = tree("x.py", "y.py", "a/x.py", "a/y.py", "a/b/y.py")
    tree({".gitignore": "x.py", "a/.gitignore": "!x.py\n/y.py"})
    git(root, "init")
    assert Project(root).sources == ["a/b/y.py", "a/x.py", "y.py"]


def test_gitignore_stops_at_a_submodule(tree: Tree) -> None:
    root = tree("x.py", "sub/.git", "sub/x.py", {".gitignore": "x.py"})
    git(root, "init")
    assert Project(root).sources == ["sub/x.py"]


def test_what_git_tracks_is_read_whatever_is_ignored(tree: Tree) -> None:
    root = tree("lib/hooks.py", "lib/a/b.py", "lib/a/scratch.py", "library.py", "db/schema.sql")
    git(tree({".gitignore": "lib*\n*.sql\n"}), "init")
    git(root, "add", "--force", "lib/hooks.py", "lib/a/b.py", "db")
    project = Project(root)
    assert (project.sources, project.schemas) == (["lib/a/b.py", "lib/hooks.py"], ["db/schema.sql"])


def test_exported_tree_is_read_whole(tree: Tree, monkeypatch: pytest.MonkeyPatch) -> None:
    root = tree("app.py", "lib/hooks.py", {".gitignore": "lib/"})
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(root.parent))
    assert Project(root).sources == ["app.py", "lib/hooks.py"]


def test_git_runs_no_program_of_the_repository(tree: Tree) -> None:
    root = tree("app.py", "x.py", {".gitignore": "x.py"})
    git(root, "init")
    git(root, "add", "app.py")
    git(root, "config", "core.fsmonitor", "touch ran #")
    assert Project(root).sources == ["app.py"]
    assert not (root / "ran").exists()


@pytest.mark.parametrize("gitignore", ["work/", "work/*", "*.py\n!app.py"])
@pytest.mark.parametrize("named", ["work", "work/api", "work/api/hooks.py"])
def test_named_path_is_read_although_ignored(tree: Tree, gitignore: str, named: str) -> None:
    root = tree("app.py", "work/api/hooks.py", {".gitignore": gitignore})
    git(root, "init")
    assert Project(root, named=[root]).sources == ["app.py"]
    assert Project(root, named=[root / named]).sources == ["app.py", "work/api/hooks.py"]


def test_project_that_ignores_everything_is_read(tree: Tree) -> None:
    root = tree("app.py", "shop/hooks.py", {".gitignore": "*"})
    git(root, "init")
    assert Project(root, named=[root]).sources == ["app.py", "shop/hooks.py"]


@pytest.mark.parametrize(
    "foreign",
    [
        ["env/pyvenv.cfg", "env/bin/tool.py", "env/lib/python3.11/os.py"],
        ["env/Lib/site-packages/six.py", "env/Scripts/tool.py"],
        ["env/conda-meta/history", "env/pkgs/x.py"],
        ["web/node_modules/gyp/x.py", ".cache/x.py", "__pycache__/x.py", "._app.py"],
        ["stripe/__init__.py", "stripe/_api_requestor.py", "stripe/_stripe_object.py"],
        ["lib/stripe/api_requestor.py", "lib/stripe/stripe_object.py"],
        ["jwt/api.py", "six.py", {"x-1.dist-info/RECORD": "jwt/api.py,sha256=,1\nsix.py,,\n"}],
        ["yaml/api.py", {"PyYAML-6.0.dist-info/top_level.txt": "yaml\n"}],
        ["flask/api.py", "Flask-3.0.dist-info/METADATA"],
        ["pyproject.toml", {"build/lib/app.py": "stale = True"}],
        [{"dist/function/app.py": "ours = True"}],
    ],
)
def test_installed_and_generated_code_is_skipped(tree: Tree, foreign: list[object]) -> None:
    assert Project(tree({"app.py": "ours = True"}, *foreign)).sources == ["app.py"]


@pytest.mark.parametrize(
    "beside",
    [
        ["pyvenv.cfg", "lib/python3.11/site-packages/six.py", {".gitignore": "*\n"}],
        [{"app.egg-info/top_level.txt": "app\n"}],
        ["pyproject.toml", "app-1.0.dist-info/METADATA"],
    ],
)
def test_own_code_beside_installed_code_is_kept(tree: Tree, beside: list[object]) -> None:
    assert Project(tree("main.py", "app/hooks.py", *beside)).sources == ["app/hooks.py", "main.py"]


def test_project_shares_folders_with_an_environment_or_a_build(tree: Tree) -> None:
    files = [".github/payout.py", "bin/refund.py", "build/lib/quotes.py", "lib/hooks.py"]
    files += ["shop/lib/hooks.py"]
    root = tree(
        "shop/bin/activate",
        "pyvenv.cfg",
        "pyproject.toml",
        *files,
        ".trees/a/.git",
        ".trees/a/app.py",
    )
    assert Project(root).sources == files


def test_linked_package_is_imported_under_the_name_of_the_link(tree: Tree) -> None:
    root = tree("app/main.py", "libs/v2/hooks.py", "../far/money/pay.py")
    (root / "app/billing").symlink_to("../libs/v2")
    (root / "app/alias.py").symlink_to("../libs/v2/hooks.py")
    for name in ("money", "second"):
        (root / name).symlink_to("../far/money")
    (root.parent / "far/money/loop").symlink_to(".")
    (root / "up").symlink_to("..")
    project = Project(root)
    assert project.sources == ["app/main.py", "libs/v2/hooks.py", "money/pay.py"]
    found = [project.resolve("app/main.py", m, 0) for m in ("billing.hooks", "alias", "second.pay")]
    assert [each and each.file for each in found] == [*["libs/v2/hooks.py"] * 2, "money/pay.py"]


def test_suspicious_folder_names_alone_skip_nothing(tree: Tree) -> None:
    files = ["build/views.py", "env/views.py", "stripe/views.py", "vendor/views.py"]
    assert Project(tree({file: f"# {file}" for file in files})).sources == files


def test_links_neither_loop_nor_double_a_file(tree: Tree) -> None:
    root = tree("app/hooks.py")
    (root / "app/again").symlink_to(root)
    (root / "alias.py").symlink_to("app/hooks.py")
    (root / "loop.py").symlink_to("loop.py")
    project = Project(root)
    assert project.sources == ["app/hooks.py", "loop.py"]
    assert list(project.unreadable()) == ["loop.py"]
    assert project.relative(root / "alias.py") == "app/hooks.py"
    assert project.skipped(root / "alias.py") is None


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_pipes_do_not_block(tree: Tree) -> None:
    root = tree("app.py")
    for name in ("pipe.py", ".gitignore", "requirements.txt"):
        os.mkfifo(root / name)
    project = Project(root)
    assert project.unreadable() == {"pipe.py": "not a regular file"}
    assert project.sdk("app.py").lowest is None


def test_folder_that_cannot_be_listed_is_reported(
    tree: Tree, monkeypatch: pytest.MonkeyPatch
) -> None:
    root = tree("app.py", "private/hooks.py")
    scandir = os.scandir

    def refuse_private(path: str) -> object:
        if path.endswith("/private"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse_private)
        project = Project(root)
    assert project.unreadable() == {"private": "unreadable: Permission denied"}


@pytest.mark.parametrize(
    ("named", "reason"),
    [
        (".", None),
        ("app", None),
        ("app/hooks.py", None),
        ("docs", None),
        ("docs/index.md", "not a Python file"),
        ("app/tests.py", "test code"),
        ("tests", "test code"),
        ("scratch", "ignored by git"),
        ("scratch/a/x.py", "ignored by git"),
        ("legacy", "excluded"),
        ("legacy/old.py", "excluded"),
        ("env", "in a virtual environment"),
        ("env/lib/x.py", "in a virtual environment"),
        ("..", "outside the project"),
    ],
)
def test_skipped_explains_a_named_path(tree: Tree, named: str, reason: str | None) -> None:
    root = tree("app/hooks.py", "app/tests.py", "tests/x.py", "scratch/a/x.py", "legacy/old.py")
    tree("env/pyvenv.cfg", "env/lib/x.py", "docs/index.md", "docs/.cache/index.html")
    git(tree({".gitignore": "scratch/"}), "init")
    assert Project(root, exclude=["legacy/*.py"]).skipped(root / named) == reason


def test_ordinary_project_needs_no_slow_import(tree: Tree) -> None:
    root = tree("app.py", {".gitignore": "*.py[cod]\n/site\n", "requirements.txt": "stripe==9.1.0"})
    script = (
        "import pathlib, sys; from stripelint.project import Project;"
        "print(Project(pathlib.Path(sys.argv[1])).sdk('app.py').lowest,"
        "{'libcst', 'networkx', 'packaging', 'pathspec'} & sys.modules.keys())"
    )
    output = subprocess.check_output([sys.executable, "-c", script, root], text=True)
    assert output.strip() == "(9, 1, 0) set()"
