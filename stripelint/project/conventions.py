"""What the name of a file or folder says about its role."""

import re
from collections.abc import Iterable
from functools import cache

VCS_FOLDERS = frozenset({".git", ".hg", ".jj", ".sl", ".svn"})

LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml")
MANIFESTS = ("pyproject.toml", "Pipfile", "setup.cfg", "setup.py")
PIN_SUFFIXES = (".txt", ".in", ".toml", ".lock", ".cfg", "Pipfile")
SCHEMA_SUFFIXES = (".sql", ".prisma")
SETTINGS_FILES = (".stripelint.toml", "stripelint.toml")

_PROJECT_MARKERS = frozenset({*LOCK_FILES, *MANIFESTS, "manage.py"})
_REQUIREMENTS = re.compile(r"(?:.*[-_.])?requirements.*\.(?:txt|in)", re.IGNORECASE)

# Not every `test_*` folder: `test_project` and `test_results` hold application code. Neither do
# the A/B tests of a shop or the lab tests of a clinic test the code.
_TEST_FOLDER = re.compile(
    r"""
      _*tests?_* | testing | e2e | e2e[-_].+ | .+[-_]e2e | tests[-_].+
    | (?!(?:ab|a_b|split|lab)[-_]).+[-_]tests
    | (?:unit|integration|functional|acceptance|smoke|load)[-_]?tests?
    | test[-_]?(?:cases|data|fixtures|helpers|suite|support|utils)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TEST_FILE = re.compile(r"(?:conftest|(?:run)?tests?|tests?[-_].*|.*[-_]tests?)\.py")


def is_schema(name: str) -> bool:
    return name.endswith(SCHEMA_SUFFIXES)


def is_requirements(name: str) -> bool:
    return _REQUIREMENTS.fullmatch(name) is not None


def is_project_marker(name: str) -> bool:
    """Whether a file of this name sits at the top of a project, or of one service in it."""
    return name in _PROJECT_MARKERS or is_requirements(name)


def holds_project(entries: Iterable[str]) -> bool:
    return any(name.endswith(".py") or is_project_marker(name) for name in entries)


@cache
def is_test_folder(name: str) -> bool:
    return _TEST_FOLDER.fullmatch(name) is not None


def is_test_file(name: str) -> bool:
    return _TEST_FILE.fullmatch(name) is not None
