"""The package as users get it: built, installed elsewhere, and run by pre-commit."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from pre_commit.clientlib import load_manifest

from cli.support import BAD_PROJECT, HARMLESS, write
from stripelint import __version__
from stripelint.project.conventions import LOCK_FILES, MANIFESTS

CHECKOUT = Path(__file__).parents[1]
FOLDERS = ("stripelint", "rules")
FILES = ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml")


def call(*command, cwd, check=True, **environment):
    inherited = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    result = subprocess.run(
        command, cwd=cwd, env=inherited | environment, capture_output=True, text=True
    )
    assert not (check and result.returncode), result.stdout + result.stderr
    return result


def commit_all(repository):
    call("git", "init", "--quiet", cwd=repository)
    call("git", "add", ".", cwd=repository)
    call("git", "commit", "--quiet", "--no-verify", "--message=Start", cwd=repository)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the checkout, so that building leaves nothing in it and finds nothing stale."""
    copy = tmp_path_factory.mktemp("source")
    for name in FOLDERS:
        shutil.copytree(CHECKOUT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in FILES:
        if (CHECKOUT / name).exists():
            shutil.copy(CHECKOUT / name, copy)
    commit_all(copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """Built by way of the source distribution, which must therefore be complete too."""
    dist = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", dist, source, cwd=dist)
    (wheel,) = dist.glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def scripts(wheel, tmp_path_factory):
    """The scripts folder of a new environment that holds only the wheel and what it requires."""
    venv = tmp_path_factory.mktemp("venv")
    scripts = venv / ("Scripts" if os.name == "nt" else "bin")
    call(sys.executable, "-m", "venv", venv, cwd=venv)
    call(scripts / "python", "-m", "pip", "install", "--no-compile", wheel, cwd=venv)
    return scripts


@pytest.mark.installs
def test_the_wheel_holds_every_file_and_nothing_else(source, wheel):
    tracked = call("git", "ls-files", "stripelint", "rules/PAY*.md", cwd=source).stdout.split()
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == {re.sub("^rules/", "stripelint/rules/", name) for name in tracked}
    assert "stripelint/py.typed" in shipped


@pytest.mark.installs
def test_the_installed_command_explains(scripts, tmp_path):
    explained = call(scripts / "stripelint", "explain", "PAY301", cwd=tmp_path)
    assert explained.stdout.startswith("PAY301 non-idempotent-handler")
    version = call(scripts / "python", "-m", "stripelint", "--version", cwd=tmp_path)
    assert version.stdout == f"stripelint {__version__}\n"


@pytest.mark.installs
def test_the_installed_command_lints(scripts, tmp_path):
    write(tmp_path, BAD_PROJECT)
    result = call(scripts / "stripelint", "--no-cache", cwd=tmp_path, check=False)
    assert result.returncode == 1, result.stderr
    assert " PAY101 " in result.stdout


@pytest.mark.installs
def test_pre_commit_installs_from_git_and_blocks_only_a_bad_commit(source, tmp_path):
    project = tmp_path / "project"
    revision = call("git", "rev-parse", "HEAD", cwd=source).stdout.strip()
    config = f"repos: [{{repo: '{source}', rev: '{revision}', hooks: [{{id: stripelint}}]}}]"
    write(project, {".pre-commit-config.yaml": config})
    commit_all(project)

    def stage(files):
        write(project, files)
        call("git", "add", ".", cwd=project)
        return call(
            *(sys.executable, "-m", "pre_commit", "run"),
            cwd=project,
            check=False,
            PRE_COMMIT_HOME=str(tmp_path / "hooks"),
            STRIPELINT_CACHE_DIR=str(tmp_path / "cache"),
        )

    good = stage({"app.py": HARMLESS})
    assert (good.returncode, "Passed" in good.stdout) == (0, True), good.stdout
    # With this many files, pre-commit would split a hook that is not serial into batches.
    bad = stage(BAD_PROJECT | {f"filler_{number}.py": "" for number in range(20)})
    assert bad.returncode == 1
    assert len(re.findall(r"app\.py:\d+:\d+: PAY101", bad.stdout)) == 1, bad.stdout


def test_the_hook_sees_every_kind_of_file_that_a_verdict_rests_on():
    (hook,) = load_manifest(str(CHECKOUT / ".pre-commit-hooks.yaml"))
    pins = (*LOCK_FILES, *MANIFESTS, "requirements.txt", "requirements/base.in", "constraints.txt")
    for name in ("app.py", "schema.sql", "schema.prisma", "stripelint.toml", *pins):
        assert re.search(hook["files"], name)
        assert re.search(hook["files"], f"service/{name}")
    assert not re.search(hook["files"], "README.md")
    assert (hook["id"], hook["require_serial"]) == ("stripelint", True)


def test_no_top_level_rules_package_is_installed(tmp_path):
    probe = "import importlib.util, stripelint; assert not importlib.util.find_spec('rules')"
    call(sys.executable, "-c", probe, cwd=tmp_path)
