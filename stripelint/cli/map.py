"""`stripelint map [PATHS]`."""

from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path

import click

from stripelint.cli.console import Console
from stripelint.cli.progress import progress
from stripelint.cli.status import Status
from stripelint.report.map.data import Overview
from stripelint.report.map.json_map import render_json
from stripelint.report.map.mermaid import render_mermaid
from stripelint.report.map.table import render_table
from stripelint.report.summary import describe_error
from stripelint.report.terminal import BOLD, RED, YELLOW, Style, escape

_FORMATS = {"table": render_table, "json": render_json, "mermaid": render_mermaid}


def with_settings(function: Callable[..., Status]) -> Callable[..., Status]:
    """Declare `--config`, `--isolated` and `--no-cache`."""

    @click.option(
        "--config",
        metavar="FILE",
        type=click.Path(path_type=Path),
        help="Take the settings from this file.",
    )
    @click.option("--isolated", is_flag=True, help="Ignore stripelint.toml and [tool.stripelint].")
    @click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
    @wraps(function)
    def checked(**values: object) -> Status:
        if values["config"] and values["isolated"]:
            raise click.UsageError("--config cannot be used with --isolated.")
        return function(**values)

    return checked


@click.command("map", context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("paths", nargs=-1)
@click.option(
    "--output-format",
    type=click.Choice(list(_FORMATS)),
    default="table",
    show_default=True,
    help="How to print the map.",
)
@with_settings
def map_(
    *,
    paths: tuple[str, ...],
    output_format: str,
    config: Path | None,
    isolated: bool,
    no_cache: bool,
) -> Status:
    """Show each handler and each call that moves money, and what breaks them.

    Every event is marked safe, broken or unknown for forged, repeated, reordered and failed
    deliveries, and every handler tested or untested for each case. Suppressed and ignored findings
    count as broken. The exit status is 0 whatever the marks say.
    """
    from stripelint.mapping import survey

    stdout, stderr = Console.stdout(), Console.stderr()
    with progress(stderr):
        overview = survey(paths or ".", config=config, isolated=isolated, cache=not no_cache)
    stdout.write(_FORMATS[output_format](overview, stdout.style))
    stderr.write("".join(f"{line}\n" for line in _left_out(overview, stderr.style)))
    return Status.ERROR if overview.errors else Status.CLEAN


def _left_out(overview: Overview, style: Style) -> Iterator[str]:
    warning = style.paint("warning:", BOLD, YELLOW)
    for item in overview.skipped:
        yield f"{warning} {escape(f'Skipped {item.path}: {item.reason}')}"
    for note in overview.unanalysed:
        yield f"{warning} {escape(f'{note.place}: {note.text}')}"
    for error in overview.errors:
        yield f"{style.paint('error:', BOLD, RED)} {describe_error(error)}"
