"""The plugin, under real flake8."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from cli.support import BAD_PROJECT, HARMLESS, UNVERIFIED, write
from stripelint.cli import main

# Spawned workers import this file again, so every process records its own analyses.
COUNTING_FLAKE8 = """\
import multiprocessing, os, sys
from flake8.main.cli import main
from stripelint import api

def counted(*arguments, run=api.run, **options):
    with open(__file__ + ".log", "a") as log:
        log.write("x")
    return run(*arguments, **options)

api.run = counted
if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[1])
    sys.exit(main(sys.argv[2:]))
"""


TWO_CREDITS = {
    "app.py": """\
import stripe
from flask import Flask, request
from bonus import bonus
from credit import credit

app = Flask(__name__)

@app.post("/hook")
def hook():
    event = stripe.Webhook.construct_event(request.data, request.headers["S"], app.config["KEY"])
    credit(event.data.object.customer)
    bonus(event.data.object.customer)
""",
    "models.py": BAD_PROJECT["models.py"],
}
ADD = """\
from models import User, db
def {}(customer):
    User.query.filter_by(customer_id=customer).one().credits += 10{}
    db.session.commit()
"""


def python(*arguments, stdin="", **options):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, **options)
    assert done.stderr == ""
    return [line.removeprefix("./") for line in done.stdout.splitlines()]


def flake8(*arguments, **options):
    return python("-m", "flake8", "--select=PAY", *arguments, **options)


@pytest.fixture
def expected(root, capsys):
    """What stripelint itself says about the bad project."""
    write(root, BAD_PROJECT)
    assert main(["--output-format", "flake8"]) == 1
    return capsys.readouterr().out.splitlines()


@pytest.fixture
def counted(tmp_path):
    def run(method, *arguments):
        write(tmp_path, {"counting.py": COUNTING_FLAKE8, "counting.py.log": ""})
        # The fork server puts a socket there, and a socket's path may have only about 100 bytes.
        with TemporaryDirectory(dir="/tmp" if os.access("/tmp", os.W_OK) else None) as temp:
            environment = os.environ | {"TMPDIR": temp}
            lines = python(tmp_path / "counting.py", method, *arguments, env=environment)
            assert not list(Path(temp).glob("stripelint*"))
        return lines, len((tmp_path / "counting.py.log").read_text())

    return run


@pytest.mark.parametrize(
    ("method", "jobs"), [("fork", 1), ("fork", 2), ("spawn", 2), ("forkserver", 2)]
)
def test_same_findings_from_one_analysis(root, expected, counted, method, jobs):
    write(root, {f"other{number}.py": "" for number in range(6)})
    assert counted(method, "--select=PAY", f"--jobs={jobs}") == (expected, 1)


@pytest.mark.parametrize("option", ["--select=F", "--extend-ignore=PAY"])
def test_no_analysis_when_flake8_would_hide_it(root, counted, option):
    write(root, BAD_PROJECT)
    assert counted("fork", option) == ([], 0)


def test_on_by_default_and_from_a_subfolder(root, expected):
    write(root, {"docs/index.md": ""})
    lines = python("-m", "flake8", "../app.py", cwd=root / "docs")
    assert lines == [f"../{line}" for line in expected]


def test_a_missing_path_is_left_to_flake8(expected):
    *found, missing = flake8("--select=PAY,E902", "app.py", "gone.py")
    assert found == expected
    assert " E902 " in missing


def test_stdin_replaces_the_file_on_disk(root, expected):
    assert flake8("--stdin-display-name=app.py", "-", stdin=HARMLESS) == []
    write(root, {"app.py": HARMLESS})
    assert flake8("--stdin-display-name=app.py", "-", stdin=UNVERIFIED) == expected


def test_stdin_without_a_name(root, expected):
    (root / "app.py").unlink()
    assert flake8("-", stdin=UNVERIFIED) == [line.replace("app.py", "stdin") for line in expected]


def test_python_api_with_files_outside_the_working_directory(root, expected, tmp_path):
    (tmp_path / "elsewhere/.git").mkdir(parents=True)
    script = (
        "from flake8.api.legacy import get_style_guide\n"
        "get_style_guide(select=['PAY']).check_files(['../project/app.py'])"
    )
    lines = python("-c", script, cwd=tmp_path / "elsewhere")
    assert lines == [f"../project/{line}" for line in expected]


def test_suppressions_apply_unless_noqa_is_disabled(root, expected):
    comment = "+= 10  # stripelint: ignore[PAY301] -- accepted"
    write(root, {"app.py": UNVERIFIED.replace("+= 10", comment)})
    assert flake8() == [line for line in expected if "PAY301" not in line] != expected
    assert flake8("--disable-noqa") == expected


def test_bad_settings_are_reported_beside_other_plugins(root):
    write(root, {"a.py": "import os\n", "pyproject.toml": "[tool.stripelint]\nignroe = []\n"})
    lines = flake8("--select=PAY,F")
    assert sorted(line.split()[1] for line in lines) == ["F401", "PAY000"]
    assert any("Did you mean `ignore`?" in line for line in lines)


def test_a_project_without_stripe_is_never_parsed(root):
    write(root, {"a.py": "x = 1\n"})
    script = (
        "import sys; from flake8.main.cli import main\n"
        "print(main([]), {'libcst', 'networkx', 'sqlglot'} & set(sys.modules))"
    )
    assert python("-c", script) == ["0 set()"]


@pytest.mark.parametrize(
    ("comment", "options", "shown"),
    [
        ("", [], "credit.py"),
        ("  # noqa", [], "bonus.py"),
        ("\n# flake8: noqa", [], "bonus.py"),
        ("", ["--per-file-ignores=credit.py:PAY"], "bonus.py"),
    ],
)
def test_what_flake8_drops_speaks_for_nothing_else(root, comment, options, shown):
    helpers = {"credit.py": ADD.format("credit", comment), "bonus.py": ADD.format("bonus", "")}
    write(root, TWO_CREDITS | helpers)
    assert [line.partition(":")[0] for line in flake8(*options)] == [shown]
