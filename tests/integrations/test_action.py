"""`action.yml`, played step by step as a runner would, and its documented workflow."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from outside import CHECKOUT, program, snippet

from cli.support import REFUND, commit, git, write

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text(encoding="utf-8"))
[CHECK] = [step for step in ACTION["runs"]["steps"] if step.get("id") == "check"]
# Stands in for an installation: its environments run the Python of these tests.
INSTALLED = f"""#!/bin/sh
case "$3" in
  venv) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" ;;
  pip) ;;
  *) exec "{sys.executable}" "$@" ;;
esac
"""

pytestmark = pytest.mark.slow


@pytest.fixture
def action(root, tmp_path):
    """Run the check on a branch that adds one defect to an old one."""
    git("init", "-b", "main")
    commit(root, {"old.py": REFUND, "venv.py": "raise SystemExit(9)", "click.py": "1 / 0"})
    git("switch", "-c", "work")
    commit(root, {"my shop/new.py": REFUND})
    write(tmp_path, {"python": INSTALLED, "outputs": ""})
    (tmp_path / "python").chmod(0o755)

    def action(python=tmp_path / "python", source=CHECKOUT, **given):
        values = {f"inputs.{name}": each["default"] for name, each in ACTION["inputs"].items()}
        values |= {f"inputs.{name}": value for name, value in given.items()}
        values["steps.python.outputs.python-path"] = str(python)
        variables = {name: values[text.strip("${ }")] for name, text in CHECK["env"].items()}
        variables |= {
            "GITHUB_ACTION_PATH": str(source),
            "GITHUB_OUTPUT": str(tmp_path / "outputs"),
            "RUNNER_TEMP": str(tmp_path / "runner temp"),
        }
        command = ["bash", "-eo", "pipefail", "-c", CHECK["run"]]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        print(done.stderr)
        outputs = dict(
            line.split("=", 1) for line in (tmp_path / "outputs").read_text().splitlines()
        )
        return done.returncode, re.findall(r"^::\w+ .*?file=(.+?),", done.stdout, re.M), outputs

    return action


@pytest.mark.parametrize(
    ("inputs", "status", "files"),
    [
        ({}, 1, ["my shop/new.py", "old.py"]),
        ({"since": "0" * 40}, 1, ["my shop/new.py", "old.py"]),
        ({"since": "HEAD"}, 0, []),
        (
            {"paths": "my shop\nclick.py\n", "args": "--select PAY2\n--exit-zero"},
            0,
            ["my shop/new.py"],
        ),
        ({"since": "$(touch ran)", "sarif": "true"}, 2, []),
        ({"sarif": "yes"}, 2, []),
    ],
)
def test_inputs(action, inputs, status, files):
    assert action(**inputs) == (status, files, {})
    assert not Path("ran").exists()


def test_sarif_holds_the_old_findings_too(action):
    status, files, outputs = action(since="main", sarif="true")
    assert (status, files) == (1, ["my shop/new.py"])
    [run] = json.loads(Path(outputs["sarif-file"]).read_text())["runs"]
    assert len(run["results"]) == 2


@pytest.mark.installs
def test_it_installs_its_own_checkout(action, tmp_path):
    source = shutil.copytree(
        CHECKOUT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "exams")
    )
    assert action(sys.executable, source, since="main") == (1, ["my shop/new.py"], {})


def test_actionlint_passes_the_workflow_and_the_steps(root):
    example = snippet("integrations.md", "GitHub Actions").replace(
        "<owner>/stripelint@<commit>", "./"
    )
    # actionlint reads only an action's inputs, so its steps are given as a workflow too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    write(root / ".github/workflows", {"example.yml": example, "steps.yml": yaml.safe_dump(steps)})
    shutil.copy(CHECKOUT / "action.yml", root)

    def lint():
        command = [program("actionlint"), "-shellcheck", program("shellcheck")]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    assert lint() == (0, "")
    subprocess.run([program("shellcheck"), CHECKOUT / "scripts/action.sh"], check=True)
    write(root / ".github/workflows", {"example.yml": example.replace("since:", "sinse:")})
    assert '"sinse" is not defined' in lint()[1]
