"""Validation of the keys and values in a table of settings."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from stripelint import catalogue
from stripelint.config.settings import Config, ConfigError
from stripelint.declarations import Declarations
from stripelint.findings import Severity

API_VERSION = re.compile(r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])(\.[a-z]+)?")


def parse_table(table: Mapping[str, object], path: Path, base: Path, where: str = "") -> Config:
    """Return the settings in a table that was read from `path`. Its paths start at `base`."""
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in _PARSERS:
            raise ConfigError(f"{path}: unknown key `{key}`{where}.{_hint(key)}")
        try:
            values[key.replace("-", "_")] = _PARSERS[key](value)
        except ValueError as error:
            raise ConfigError(f"{path}: bad `{key}`{where}. {error}") from error

    for folder in values.get("source_roots", ()):
        if not (base / folder).is_dir():
            raise ConfigError(f"{path}: bad `source-roots`{where}. `{folder}` is not a folder.")
    if "baseline" in values:
        values["baseline"] = base / values["baseline"]
    declared = {f.name: values.pop(f.name) for f in fields(Declarations) if f.name in values}
    return Config(path=path, base=base, declarations=Declarations(**declared), **values)


def _hint(key: str) -> str:
    if key in ("tool", "stripelint", "lint"):
        return " Write the settings that it holds one level up."
    # Ruff's `extend-ignore` and `extend-exclude` are nearer in spelling to `extend-select`.
    plain = key.removeprefix("extend-")
    guesses = [plain] if plain in _PARSERS else get_close_matches(key, _PARSERS, n=1)
    return f" Did you mean `{guesses[0]}`?" if guesses else ""


def _boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("Expected true or false.")
    return value


def _strings(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError("Expected a list of strings.")
    return tuple(value)


def _rules(value: object) -> tuple[str, ...]:
    return tuple(map(catalogue.resolve, _strings(value)))


def _some_rules(value: object) -> tuple[str, ...]:
    if not (rules := _rules(value)):
        raise ValueError("An empty list would turn every rule off.")
    return rules


def _patterns(value: object) -> tuple[str, ...]:
    from pathspec import GitIgnoreSpec

    patterns = _strings(value)
    for pattern in patterns:
        try:
            GitIgnoreSpec.from_lines([pattern])
        except (ValueError, re.error) as error:
            raise ValueError(f"`{pattern}` is not a valid pattern.") from error
    return patterns


def _per_file_ignores(value: object) -> dict[str, tuple[str, ...]]:
    if not isinstance(value, Mapping):
        raise ValueError('Expected a table, such as {"scripts/" = ["PAY201"]}.')
    _patterns(list(value))
    for pattern, rules in value.items():
        if isinstance(rules, Mapping):
            raise ValueError(f"Put the pattern that starts with `{pattern}.` in quotes.")
    return {pattern: _rules(rules) for pattern, rules in value.items()}


def _severity(value: object) -> Severity:
    if value not in list(Severity):
        raise ValueError(f'Expected "error" or "warning", not `{value}`.')
    return Severity(str(value))


def _severities(value: object) -> dict[str, Severity]:
    if not isinstance(value, Mapping):
        raise ValueError('Expected a table, such as {PAY201 = "error"}.')
    return {catalogue.resolve(rule): _severity(level) for rule, level in value.items()}


def _file(value: object) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError("Expected the path of a file in quotes.")
    return value


def _dotted_names(value: object) -> tuple[str, ...]:
    names = _strings(value)
    for name in names:
        if not all(part.isidentifier() for part in name.split(".")):
            raise ValueError(f"Expected a name such as `billing.auth.verify`, not `{name}`.")
    return names


def _sdk_version(value: object) -> str:
    from stripelint.project.sdk import configured_version

    if not isinstance(value, str):
        raise ValueError('Expected a version or a range in quotes, such as "15.6.0" or ">=15".')
    try:
        configured_version(value)
    except ValueError as error:
        raise ValueError(f"{error}.") from error
    return value


def _api_version(value: object) -> str:
    if not isinstance(value, str) or not API_VERSION.fullmatch(value):
        raise ValueError('Expected an API version in quotes, such as "2025-03-31.basil".')
    return value


_PARSERS: Mapping[str, Callable[[object], object]] = {
    "select": _some_rules,
    "extend-select": _rules,
    "ignore": _rules,
    "per-file-ignores": _per_file_ignores,
    "severity": _severities,
    "fail-on": _severity,
    "baseline": _file,
    "audit": _boolean,
    "exclude": _patterns,
    "include-tests": _patterns,
    "source-roots": _strings,
    "sdk-version": _sdk_version,
    "api-version": _api_version,
    "verifiers": _dotted_names,
    "deduplicators": _dotted_names,
    "effects": _dotted_names,
    "harmless": _dotted_names,
    "handlers": _dotted_names,
    "consumed-elsewhere": _strings,
    "instant-payment-methods-only": _boolean,
}
