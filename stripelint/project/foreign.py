"""Recognise the parts of a tree that were installed or generated, not written."""

# pathlib raises where a folder cannot be searched; os.path answers False.
# ruff: noqa: PTH110, PTH112

import os
import re
from collections import defaultdict
from collections.abc import Collection

from stripelint.project.conventions import VCS_FOLDERS, holds_project
from stripelint.project.paths import ancestors, basename, is_within, parent
from stripelint.project.reading import SourceError, decode_other, read_bytes

ENVIRONMENT = "in a virtual environment"
VENDORED = "a copy of a third-party package"
BUILD_OUTPUT = "build output"

_ENVIRONMENTS = """
    site-packages dist-packages __pypackages__ .venv .tox .nox .direnv .pixi .pythonlibs
"""
_OUTPUT = """
    __pycache__ __MACOSX cdk.out .aws-sam .serverless .terraform .vercel .next .cache .eggs
    .mypy_cache .pytest_cache .ruff_cache .history .ipynb_checkpoints
"""
_BY_NAME = {
    **dict.fromkeys(_ENVIRONMENTS.split(), ENVIRONMENT),
    **dict.fromkeys(_OUTPUT.split(), BUILD_OUTPUT),
    **dict.fromkeys(VCS_FOLDERS, "version control's own data"),
    "node_modules": VENDORED,
}
_ENVIRONMENT_PARTS = ("bin", "Scripts", "lib", "lib64", "Lib", "include", "Include", "share")
_PYTHON_LIBRARY = re.compile(r"(?:.*/)?lib(?:64)?/(?:python|pypy)\d\.\d+t?")
_BUILD_FOLDERS = frozenset({"build", "dist"})
_SETUPTOOLS_OUTPUT = re.compile(r"build/(?:lib|(?:lib|bdist|temp)\.[^/]+|scripts-[^/]+)/(.+)")


def foreign_by_name(name: str) -> str | None:
    """Say why a folder of this name is never entered."""
    if name.endswith((".dist-info", ".egg-info", ".egg")):
        return VENDORED
    return _BY_NAME.get(name)


def foreign_folder(folder: str, entries: Collection[str]) -> str | None:
    """Say why a folder that holds these entries is skipped whole."""
    if "conda-meta" in entries and folder and not holds_project(entries):
        return ENVIRONMENT
    if "site-packages" in entries and _PYTHON_LIBRARY.fullmatch(folder):
        return ENVIRONMENT
    if basename(folder) == "stripe" and _is_sdk(entries):
        return VENDORED
    return None


def foreign_entries(folder: str, entries: Collection[str], *, is_root: bool) -> dict[str, str]:
    """Map the entries of a folder that are not the project's own to the reason."""
    foreign: dict[str, str] = {}
    is_environment = "pyvenv.cfg" in entries or _has_site_packages(folder, entries)
    # After `python -m venv .`, the project shares `bin/` and `lib/` with the environment.
    if is_environment and not (is_root or holds_project(entries)):
        foreign |= dict.fromkeys(_ENVIRONMENT_PARTS, ENVIRONMENT)
    for name in entries:
        # Not `.egg-info`, which an editable install leaves beside the project's own packages.
        if name.endswith(".dist-info"):
            foreign |= dict.fromkeys(_installed_entries(folder, name), VENDORED)
    return foreign


def built_copies(root: str, files: Collection[str]) -> set[str]:
    """Return what `build/` and `dist/` repeat. Their names prove nothing: both can be code."""
    candidates = [file for file in files if not _BUILD_FOLDERS.isdisjoint(file.split("/"))]
    if not candidates:
        return set()
    sources = set(files)
    built = {
        file: parent(folder)
        for file in candidates
        for folder in ancestors(file)
        if basename(folder) in _BUILD_FOLDERS and f"{folder}/__init__.py" not in sources
    }
    originals = defaultdict(list)
    for file in sources - built.keys():
        originals[basename(file)].append(file)
    return {
        file
        for file, top in built.items()
        for original in originals[basename(file)]
        if is_within(original, top) and _is_built_from(root, top, file, original)
    }


def _is_built_from(root: str, top: str, file: str, original: str) -> bool:
    # What setuptools built may be stale, but keeps the module's path.
    output = _SETUPTOOLS_OUTPUT.fullmatch(file[len(top) :].lstrip("/"))
    if output and f"/{original}".endswith(f"/{output[1]}") and _is_packaged(f"{root}/{top}"):
        return True
    try:
        return read_bytes(f"{root}/{file}") == read_bytes(f"{root}/{original}")
    except SourceError:
        return False


def _is_sdk(entries: Collection[str]) -> bool:
    return {"api_requestor.py", "stripe_object.py"} <= {name.lstrip("_") for name in entries}


def _is_packaged(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in ("setup.py", "pyproject.toml"))


def _has_site_packages(folder: str, entries: Collection[str]) -> bool:
    # A committed environment has often lost its pyvenv.cfg.
    return "Lib" in entries and os.path.isdir(f"{folder}/Lib/site-packages")


def _installed_entries(folder: str, dist_info: str) -> set[str]:
    """Name what `pip install --target` put beside a `.dist-info` folder."""
    if record := _lines(f"{folder}/{dist_info}/RECORD"):
        return {line.partition(",")[0].partition("/")[0] for line in record}
    if _is_packaged(folder):
        # Metadata that was built from this project, but not installed.
        return set()
    distribution = dist_info.partition("-")[0]
    modules = _lines(f"{folder}/{dist_info}/top_level.txt") or [distribution, distribution.lower()]
    return {*modules, *(f"{module}.py" for module in modules)}


def _lines(path: str) -> list[str]:
    try:
        return decode_other(read_bytes(path)).splitlines()
    except SourceError:
        return []
