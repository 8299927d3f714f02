"""The command as a real process, with real pipes and terminals."""

import os
import subprocess
import sys

import pytest

# The real command, over an analyser that finds many things in a file with an awkward name.
SCRIPT = """
import sys, types
from stripelint.cli import main
from stripelint.findings import *

def analyse(project, declarations, *, cache):
    return Analysis(findings=tuple(
        Finding(code="PAY301", name="n", severity=Severity.ERROR, confidence=Confidence.HIGH,
                message="m", path="caf\\xe9\\u6b8b.py", line=line, column=1)
        for line in range(1, int(sys.argv[1]) + 1)
    ))

sys.modules["stripelint.engine.analysis"] = types.SimpleNamespace(analyse=analyse)
sys.exit(main([]))
"""

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and terminals")


def launch(findings=1, stdout=subprocess.PIPE, **environment):
    return subprocess.run(
        [sys.executable, "-c", SCRIPT, str(findings)],
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=os.environ | environment,
    )


@posix_only
@pytest.mark.parametrize("findings", [1, 2000])
def test_a_closed_pipe_is_quiet_and_keeps_the_verdict(findings):
    reader, writer = os.pipe()
    os.close(reader)
    result = launch(findings, writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


@posix_only
def test_a_report_that_cannot_be_written_is_an_error():
    read_only = os.open(os.devnull, os.O_RDONLY)
    result = launch(stdout=read_only)
    os.close(read_only)
    assert result.returncode == 2
    assert result.stderr.startswith(b"error: ")
    assert result.stderr.count(b"\n") == 1


@pytest.mark.parametrize(
    ("encoding", "path"), [("ascii", rb"caf\xe9\u6b8b.py"), ("cp1252", b"caf\xe9\\u6b8b.py")]
)
def test_a_narrow_encoding(encoding, path):
    result = launch(PYTHONIOENCODING=encoding)
    assert result.returncode == 1
    assert result.stdout.startswith(path)


def test_a_pipe_gets_colour_only_when_forced():
    assert b"\x1b" not in launch().stdout
    assert b"\x1b" in launch(FORCE_COLOR="1").stdout


@posix_only
@pytest.mark.parametrize(
    ("environment", "colour"),
    [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_colour_on_a_terminal(environment, colour):
    screen, terminal = os.openpty()
    launch(stdout=terminal, **{"TERM": "xterm", **environment})
    # A terminal passes on its output in pieces, and has no end of file.
    os.write(terminal, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"PAY301" in shown
    assert (b"\x1b" in shown) is colour


@pytest.mark.parametrize("arguments", [["--version"], ["--help"], ["explain", "PAY301"]])
def test_quick_commands_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "stripelint", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"libcst", "networkx", "sqlglot", "stripelint.engine.analysis"})
