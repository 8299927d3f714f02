"""Outside programs that some tests need, and the documented set-ups that they are given."""

import os
import re
import shutil
from pathlib import Path
from typing import NoReturn

import pytest

CHECKOUT = Path(__file__).parents[1]
# Read at import, since the tests of the kit unset it.
_IN_CI = os.environ.get("CI") == "true"


def missing(reason: str) -> NoReturn:
    """Skip a test for want of something, or fail it in CI, which has everything."""
    if _IN_CI:
        pytest.fail(f"{reason} CI must not skip this test.")
    pytest.skip(reason)


def program(name: str) -> str:
    """Find a program, first among those that `.ci/install-tools` installs, or skip the test."""
    if found := shutil.which(name, path=CHECKOUT / ".tools" / "bin") or shutil.which(name):
        return found
    missing(f"{name} is not installed.")


def snippet(page: str, heading: str) -> str:
    """Return the first code block under a heading of a page in `docs/`."""
    section = (CHECKOUT / "docs" / page).read_text(encoding="utf-8").partition(f"# {heading}\n")[2]
    return re.search(r"```\w+\n(.*?)```", section, re.DOTALL)[1]
