"""What a run imports, and how it ends when it is interrupted."""

import subprocess
import sys

import pytest

import stripelint
from cli.support import BAD_PROJECT, write
from robustness.support import found

HEAVY = {
    "libcst",
    "networkx",
    "pygls",
    "sqlglot",
    "stripelint.syntax.processes",
    "stripelint.interpreter.machine",
}


def imported_by_a_run() -> set[str]:
    command = [sys.executable, "-X", "importtime", "-m", "stripelint"]
    log = subprocess.run(command, capture_output=True, text=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "stripelint.engine.analysis" in modules
    return modules


def test_a_project_without_stripe_code_loads_no_parser_and_no_interpreter(root):
    write(root, {"app.py": "print(1)\n"})
    assert not imported_by_a_run() & HEAVY


def test_neither_does_an_unchanged_project(root):
    write(root, BAD_PROJECT)
    assert found()
    assert not imported_by_a_run() & {*HEAVY, "stripelint.syntax.ir"}


@pytest.mark.parametrize("module", ["click", "stripelint.findings", "stripelint.engine.judge"])
def test_ctrl_c_during_an_import_is_quiet(root, module):
    write(root, BAD_PROJECT)
    script = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
from stripelint.cli import main
sys.exit(main())
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr.strip()) == (130, "", "")


def test_the_public_names_load_on_demand():
    assert set(stripelint.__all__) <= set(dir(stripelint))
    assert all(getattr(stripelint, name) for name in stripelint.__all__)
    assert not hasattr(stripelint, "run")
