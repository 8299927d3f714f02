"""Outside programs that some tests need, and the documented set-ups that they are given."""

import os
import re
import shutil
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]


def program(name: str) -> str:
    """Find a program, first among those that `.ci/install-tools` installs, or skip the test."""
    if found := shutil.which(name, path=CHECKOUT / ".tools" / "bin") or shutil.which(name):
        return found
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not installed, and CI must not skip this test.")
    pytest.skip(f"{name} is not installed.")


def snippet(page: str, heading: str) -> str:
    """Return the first code block under a heading of a page in `docs/`."""
    section = (CHECKOUT / "docs" / page).read_text(encoding="utf-8").partition(f"# {heading}\n")[2]
    return re.search(r"```\w+\n(.*?)```", section, re.DOTALL)[1]
