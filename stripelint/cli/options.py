"""The options of `stripelint [PATHS]`, and which of them go together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import click

from stripelint import __version__
from stripelint.cli import completion
from stripelint.config.settings import Versions
from stripelint.findings import Severity
from stripelint.report.formats import FORMATS, STATISTICS

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Unchecked, so that every path gets the same errors as from Python; the type is for completion.
_PATH = click.Path(readable=False)

_VERSIONS = ("sdk_version", "api_version")
_CONFLICTS = {
    "config": ("isolated",),
    "baseline": ("no_baseline",),
    "write_baseline": (
        *("baseline", "no_baseline", "no_ignores", "fix", "diff"),
        *("statistics", "output_file", "stdin_filename", "since"),
        *_VERSIONS,
    ),
    "prune_baseline": (
        "write_baseline",
        "no_baseline",
        "no_ignores",
        "diff",
        "stdin_filename",
        *_VERSIONS,
    ),
    "diff": ("fix", "statistics", "output_file", "stdin_filename"),
    "fix": ("no_ignores", "stdin_filename"),
    "no_ignores": ("diff",),
    "pre_commit": ("stdin_filename", "since"),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    paths: tuple[str, ...]
    select: tuple[str, ...]
    extend_select: tuple[str, ...]
    ignore: tuple[str, ...]
    audit: bool | None
    sdk_version: str | None
    api_version: str | None
    no_ignores: bool
    baseline: str | None
    no_baseline: bool
    write_baseline: str | None
    prune_baseline: bool
    since: str | None
    fix: bool
    diff: bool
    output_format: str
    output_file: str | None
    statistics: bool
    fail_on: str | None
    exit_zero: bool
    exit_non_zero_on_fix: bool
    config: str | None
    isolated: bool
    stdin_filename: str | None
    pre_commit: bool
    no_cache: bool

    def __post_init__(self) -> None:
        for name in ("baseline", "write_baseline", "output_file", "config", "stdin_filename"):
            if getattr(self, name) == "":
                raise click.UsageError(f"{_spelled(name)} needs the path of a file.")
        if self.since == "":
            raise click.UsageError("--since needs a revision, such as origin/main.")
        for name, others in _CONFLICTS.items():
            for other in others:
                if getattr(self, name) and getattr(self, other):
                    raise click.UsageError(
                        f"{_spelled(name)} cannot be used with {_spelled(other)}."
                    )
        if self.statistics and self.output_format not in STATISTICS:
            raise click.UsageError(f"--statistics has no `{self.output_format}` format.")
        if self.stdin_filename and self.paths not in ((), ("-",)):
            raise click.UsageError(
                "--stdin-filename reads standard input, and takes no other path."
            )
        if "-" in self.paths and not self.stdin_filename:
            raise click.UsageError("Say which file of the project this is, with --stdin-filename.")

    @property
    def versions(self) -> Versions:
        return Versions(self.sdk_version, self.api_version)


def with_options(function: _Function) -> _Function:
    """Declare every field of `Options` to click."""
    for declare in reversed(_DECLARATIONS):
        function = declare(function)
    return function


def _spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _rules(name: str, text: str) -> Callable[[_Function], _Function]:
    complete = completion.complete_rule
    return click.option(name, metavar="RULES", multiple=True, shell_complete=complete, help=text)


def _file(*names: str, text: str) -> Callable[[_Function], _Function]:
    return click.option(*names, metavar="FILE", type=_PATH, help=text)


def _flag(name: str, text: str) -> Callable[[_Function], _Function]:
    return click.option(name, is_flag=True, help=text)


def _version(name: str, example: str, is_valid: Callable[[str], object], text: str) -> Any:
    def check(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
        if value is not None and not is_valid(value):
            raise click.BadParameter(f"Expected a version such as {example}.")
        return value

    return click.option(name, metavar="VERSION", callback=check, help=text)


def _is_sdk_version(text: str) -> bool:
    from stripelint.project.versions import UNKNOWN, parse_constraint

    return parse_constraint(text) != UNKNOWN


def _is_api_version(text: str) -> bool:
    from stripelint.config.table import API_VERSION

    return API_VERSION.fullmatch(text) is not None


_DECLARATIONS: tuple[Callable[[Any], Any], ...] = (
    click.argument("paths", nargs=-1, type=_PATH),
    _rules("--select", "Report only these rules: codes, prefixes or names, separated by commas."),
    _rules("--extend-select", "Report these rules as well."),
    _rules("--ignore", "Do not report these rules."),
    click.option(
        "--audit/--no-audit", default=None, help="Add the findings that the analysis is unsure of."
    ),
    _version(
        "--sdk-version",
        "17.2",
        _is_sdk_version,
        "Check as if this release of the SDK were pinned, and list every place that it breaks.",
    ),
    _version(
        "--api-version",
        "2025-03-31.basil",
        _is_api_version,
        "Likewise for the API version of the webhook endpoints.",
    ),
    _flag("--no-ignores", "Show what comments and per-file-ignores hide."),
    _file("--baseline", text="Report only the findings that are not in this baseline."),
    _flag("--no-baseline", "Do not use the configured baseline."),
    _file("--write-baseline", text="Accept today's findings: create or update this baseline."),
    _flag("--prune-baseline", "Remove from the baseline what is no longer found, and add nothing."),
    click.option(
        "--since",
        metavar="REVISION",
        help="Report only the findings that are new since this revision, such as origin/main.",
    ),
    _flag("--fix", "Rewrite the code where the fix is certain, and report what remains."),
    _flag("--diff", "Print what --fix would change, and change nothing."),
    click.option(
        "--output-format",
        type=click.Choice(list(FORMATS)),
        default="full",
        show_default=True,
        help="How to print the findings.",
    ),
    _file("-o", "--output-file", text="Write the findings to this file, not to stdout."),
    _flag("--statistics", "Count the findings of each rule, in place of listing them."),
    click.option(
        "--fail-on",
        type=click.Choice([severity.value for severity in Severity]),
        help="The lowest severity that makes the exit status 1.  [default: warning]",
    ),
    _flag("--exit-zero", "Exit with 0 even when there are findings."),
    _flag("--exit-non-zero-on-fix", "Exit with 1 when --fix changed a file."),
    _file("--config", text="Take the settings from this file."),
    _flag("--isolated", "Ignore stripelint.toml and [tool.stripelint]."),
    _file("--stdin-filename", text="Check standard input as the unsaved text of this file."),
    _flag("--pre-commit", "Run as pre-commit's hook: also report what deleted files cause."),
    _flag("--no-cache", "Neither read nor write the cache."),
    click.option(
        "--completions",
        type=click.Choice(completion.SHELLS),
        is_eager=True,
        expose_value=False,
        callback=completion.print_script,
        help="Print a shell's completion script and exit.",
    ),
    click.version_option(__version__, "-V", "--version", message="%(prog)s %(version)s"),
)
