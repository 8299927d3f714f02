"""Progress, completion and the list of rules."""

import io
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from outside import program

from cli.support import write
from stripelint import catalogue
from stripelint.cli import progress
from stripelint.cli.console import Console


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_slow_run_shows_progress_and_wipes_it_even_on_ctrl_c(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "DELAY", 0)
    screen, threads = Terminal(), threading.active_count()
    with pytest.raises(KeyboardInterrupt), progress.progress(Console(screen)):
        while not screen.getvalue() and threading.active_count() > threads:
            time.sleep(0.01)
        raise KeyboardInterrupt
    *_, frame, wipe, rest = screen.getvalue().split("\r")
    assert "Analysing" in frame
    assert (wipe.strip(), rest) == ("", "")
    assert len(wipe) >= len(frame)


@pytest.mark.parametrize(("stream", "delay"), [(Terminal, 60), (io.StringIO, 0)])
def test_no_progress_in_a_quick_run_or_a_pipe(monkeypatch, stream, delay):
    monkeypatch.setattr(progress, "DELAY", delay)
    with progress.progress(Console(screen := stream())):
        time.sleep(0.05)
    assert screen.getvalue() == ""


@pytest.mark.skipif(sys.platform != "linux", reason="needs bash 4.4")
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("ex", "explain examples/"),
        ("--stat", "--statistics"),
        ("--output-format git", "github gitlab"),
        ("--select PAY101,pay00", "PAY101,PAY001 PAY101,PAY002 PAY101,PAY003"),
        ("explain racy", "racy-dedupe"),
        ("rules --output-format j", "json"),
    ],
)
def test_completion_in_bash(root, line, offered):
    (root / "examples").mkdir()
    script = f"""
        eval "$(stripelint --completions bash)"
        COMP_WORDS=(stripelint {line}) COMP_CWORD={len(line.split())}
        _stripelint_completion stripelint
        echo "${{COMPREPLY[@]}}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [program("bash"), "-c", script],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert (result.stdout.strip(), result.stderr) == (offered, "")


@pytest.mark.parametrize("shell", ["fish", "zsh"])
def test_other_shells_get_a_script(run, shell):
    result = run("--completions", shell)
    assert result.status == 0
    assert f"_STRIPELINT_COMPLETE={shell}_complete" in result.out


def test_rules(run, root):
    assert "PAY201 missing-idempotency-key (warning)\n    " in run("rules").out
    rows = json.loads(run("rules", "--output-format", "json").out)
    assert [row["code"] for row in rows] == [rule.code for rule in catalogue.rules()]
    assert all(row["summary"].endswith(".") for row in rows)
    write(root, {"rules/a.py": ""})
    assert "`./rules`" in run("rules").err
