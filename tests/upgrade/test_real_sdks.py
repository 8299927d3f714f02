"""The upgrade check, against what three apps really do under their own SDK and under the newest."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from outside import missing

from stripelint.libraries.stripe import stripe_api

pytestmark = [pytest.mark.slow, pytest.mark.installs]

HERE = Path(__file__).parent
NEWEST, NEWEST_API = stripe_api.generated_from()


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdks")

    def installed(version):
        if not (folder / version).exists():
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
            done = subprocess.run([*pip, "--target", folder / version, f"stripe=={version}"])
            if done.returncode:
                missing(f"stripe {version} could not be installed.")
        return folder / version

    return installed


def drive(app, sdk):
    command = [sys.executable, "-B", HERE / "drive.py", app]
    environment = {**os.environ, "PYTHONPATH": str(sdk)}
    return json.loads(subprocess.check_output(command, env=environment, timeout=300))


def raised(outcomes):
    return {each["raised"] for each in outcomes.values() if "raised" in each}


def predicted(app, *options):
    command = [sys.executable, "-m", "stripelint", "--select", "PAY7", "--output-format", "json"]
    output = subprocess.check_output([*command, "--no-cache", "--exit-zero", *options], cwd=app)
    return {f"{each['path']}:{each['line']}" for each in json.loads(output)["findings"]}


@pytest.mark.parametrize("name", ["sdk7", "sdk11", "sdk14"])
def test_each_error_is_predicted_and_nothing_else(tmp_path, sdk, name):
    app = shutil.copytree(HERE / "apps" / name, tmp_path / name).resolve()
    own = (app / "requirements.txt").read_text().strip().removeprefix("stripe==")
    before = drive(app, sdk(own))
    assert raised(before) == predicted(app) == predicted(app, "--sdk-version", own) == set()

    upgrade = ("--sdk-version", NEWEST, "--api-version", NEWEST_API)
    after = drive(app, sdk(NEWEST))
    assert len(raised(after)) >= 10
    assert predicted(app, *upgrade) == raised(after)

    # Each fix moves no line, ends an error, and gives the result that the old SDK gave.
    remaining = predicted(app, *upgrade, "--fix")
    fixed = drive(app, sdk(NEWEST))
    assert remaining == raised(fixed) < raised(after)
    assert all(each == before[case] for case, each in fixed.items() if "raised" not in each)
