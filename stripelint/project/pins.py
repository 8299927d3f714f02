"""Read a package's pin out of each kind of dependency file.

A reader gives None when the file does not depend on it, and `UNKNOWN` when it may but does not
say on which version.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from stripelint.project.versions import UNKNOWN, Bounds, intersection, parse_constraint, union

_REQUIREMENT = re.compile(
    r"([\w.-]+)\s*(?:\[[^\]]*\]\s*)?(?:\(?\s*([<>=!~][^;)]*)\)?\s*)?(?:[;@].*)?"
)
_COMMENT = re.compile(r"(?:^|[ \t])#.*", re.MULTILINE)
_INCLUDE = re.compile(
    r"^[ \t]*(?:-[rc]|--requirement|--constraint)[ \t=]*(\S.*?)[ \t]*$", re.MULTILINE
)
_LOCKED_NAME = re.compile(r"""^name *= *["']([^"'\n]+)""", re.MULTILINE)
_LOCKED_VERSION = re.compile(r"""^version *= *["']([^"'\n]+)""", re.MULTILINE)


def read_pin(name: str, text: str, package: str) -> Bounds | None:
    if package not in text.lower():
        return None
    try:
        return _READERS.get(name, _requirements)(text, package)
    except (ValueError, RecursionError):
        return UNKNOWN


def included_files(requirements: str) -> list[str]:
    """Return the paths of the `-r` and `-c` lines."""
    paths = _INCLUDE.findall(_COMMENT.sub("", requirements))
    return [path.strip("\"'").replace("\\", "/") for path in paths]


def _requirements(text: str, package: str) -> Bounds | None:
    lines = _COMMENT.sub("", text).replace("\\\n", " ").split("\n")
    return _from_requirements(package, (line.partition("--")[0] for line in lines))


def _from_requirements(package: str, requirements: Iterable[object]) -> Bounds | None:
    always: list[Bounds] = []
    conditional: list[Bounds] = []
    for requirement in requirements:
        match = (
            _REQUIREMENT.fullmatch(requirement.strip()) if isinstance(requirement, str) else None
        )
        if match and match[1].lower() == package:
            bounds = parse_constraint(match[2] or "")
            (conditional if ";" in match[0] else always).append(bounds)
    if conditional:
        always.append(union(conditional))
    return intersection(always) if always else None


def _toml_lock(text: str, package: str) -> Bounds | None:
    # Parsing a megabyte of hashes would take longer than finding the project's files.
    tables = [table for table in text.split("\n[") if table.lstrip("[").startswith("package")]
    locked = [table for table in tables if package in map(str.lower, _LOCKED_NAME.findall(table))]
    versions = [version for table in locked for version in _LOCKED_VERSION.findall(table)]
    return union(map(parse_constraint, versions)) if locked else None


def _pipfile_lock(text: str, package: str) -> Bounds | None:
    import json

    return _from_tables(package, _values(json.loads(text)))


def _pipfile(text: str, package: str) -> Bounds | None:
    document = _toml(text)
    return _from_tables(package, [_get(document, "packages"), *_values(document)])


def _pyproject(text: str, package: str) -> Bounds | None:
    document = _toml(text)
    poetry = _get(document, "tool", "poetry")
    main = [
        _from_requirements(package, _values(_get(document, "project", "dependencies"))),
        _from_tables(package, [_get(poetry, "dependencies")]),
    ]
    if declared := [bounds for bounds in main if bounds is not None]:
        return intersection(declared)
    groups = [
        *_values(_get(document, "project", "optional-dependencies")),
        *_values(_get(document, "dependency-groups")),
        *_values(_get(document, "tool", "pdm", "dev-dependencies")),
        _get(document, "tool", "uv", "dev-dependencies"),
    ]
    tables = [_get(group, "dependencies") for group in _values(_get(poetry, "group"))]
    optional = [
        *(_from_requirements(package, _values(group)) for group in groups),
        _from_tables(package, [*tables, _get(poetry, "dev-dependencies")]),
    ]
    declared = [bounds for bounds in optional if bounds is not None]
    return union(bounds for bounds in declared if bounds != UNKNOWN) if declared else None


def _setup_cfg(text: str, package: str) -> Bounds | None:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return UNKNOWN
    values = [parser.get("options", "install_requires", fallback="")]
    if parser.has_section("options.extras_require"):
        values.extend(parser["options.extras_require"].values())
    return _requirements("\n".join(values), package)


def _setup_py(text: str, package: str) -> Bounds | None:
    bounds = _from_requirements(
        package,
        (
            match[2]
            for match in re.finditer(rf"""(?i)(["'])({package}\b.*?)\1""", _COMMENT.sub("", text))
        ),
    )
    # A bare name is as likely to be a keyword.
    return None if bounds == UNKNOWN else bounds


def _from_tables(package: str, tables: Iterable[object]) -> Bounds | None:
    """Read the first `{name: constraint}` table with the package, as Poetry and Pipenv write."""
    for table in tables:
        if isinstance(table, dict):
            for name, value in table.items():
                if name.lower() == package:
                    return union(_table_constraints(value))
    return None


def _table_constraints(value: object) -> Iterator[Bounds]:
    for alternative in value if isinstance(value, list) else [value]:
        constraint = alternative if isinstance(alternative, str) else _get(alternative, "version")
        yield parse_constraint(constraint) if isinstance(constraint, str) else UNKNOWN


def _toml(text: str) -> object:
    import tomli

    return tomli.loads(text)


def _get(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _values(container: object) -> list[object]:
    if isinstance(container, dict):
        return list(container.values())
    return container if isinstance(container, list) else []


_READERS: dict[str, Callable[[str, str], Bounds | None]] = {
    "uv.lock": _toml_lock,
    "poetry.lock": _toml_lock,
    "pdm.lock": _toml_lock,
    "pylock.toml": _toml_lock,
    "Pipfile.lock": _pipfile_lock,
    "Pipfile": _pipfile,
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
}
