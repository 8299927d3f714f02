"""The settings of one project, after validation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from stripelint.declarations import Declarations
from stripelint.findings import Severity


class ConfigError(ValueError):
    """Settings that cannot be used. The message names the file and the key."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Config:
    """Rules are given by their codes or by prefixes of them; names are already resolved."""

    path: Path | None = None
    """The file that the settings came from; `None` for the defaults."""
    base: Path | None = None
    """The folder that patterns and paths start from; `None` for the defaults."""
    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    per_file_ignores: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    severity: Mapping[str, Severity] = field(default_factory=dict)
    fail_on: Severity = Severity.WARNING
    baseline: Path | None = None
    audit: bool = False
    exclude: tuple[str, ...] = ()
    """Patterns as in `.gitignore`."""
    include_tests: tuple[str, ...] = ()
    source_roots: tuple[str, ...] = ()
    sdk_version: str | None = None
    declarations: Declarations = field(default_factory=Declarations)


@dataclass(frozen=True, slots=True)
class Versions:
    """Those that the command line asks to try, in place of a project's own."""

    sdk: str | None = None
    api: str | None = None

    def applied_to(self, config: Config) -> Config:
        if not (self.sdk or self.api):
            return config
        declared = config.declarations
        declared = replace(declared, is_upgrade=True, api_version=self.api or declared.api_version)
        return replace(config, sdk_version=self.sdk or config.sdk_version, declarations=declared)


AS_PINNED = Versions()
