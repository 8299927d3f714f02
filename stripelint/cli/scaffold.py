"""`stripelint scaffold [PATH]`."""

import os
import re
import shlex
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from stripelint import api, catalogue
from stripelint.cli.console import Console
from stripelint.cli.map import with_settings
from stripelint.cli.progress import progress
from stripelint.cli.status import Status
from stripelint.report.summary import count
from stripelint.report.terminal import escape


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("path", default=".")
@click.option(
    "-o",
    "--output-file",
    metavar="FILE",
    type=click.Path(readable=False),
    help="The file to create, or - for stdout.  [default: a new file among the tests]",
)
@click.option("--rule", metavar="CODE", help="Which finding, where a line has several.")
@with_settings
def scaffold(
    *,
    path: str,
    output_file: str | None,
    rule: str | None,
    config: Path | None,
    isolated: bool,
    no_cache: bool,
) -> Status:
    """Write a test file for the webhook handlers in PATH (default: the current folder).

    Given FILE:LINE, write the one test that shows the finding on that line.

    The tests use `stripelint.testing`. What only you can say is left as gaps, which fail until they
    are filled. No file is ever overwritten.
    """
    from stripelint.scaffold.code import GAP
    from stripelint.scaffold.draft import draft, proof

    if output_file == "":
        raise click.UsageError("--output-file needs the path of a file.")
    if Path(path).name.startswith("test") and path.endswith(".py") and not Path(path).exists():
        raise click.UsageError(f"PATH is the code to test. To name the new file: `-o {path}`.")
    stderr = Console.stderr()
    # The column is allowed, so that a finding's place can be pasted whole.
    at = None if Path(path).exists() else re.fullmatch(r"(.+?):(\d{1,9})(:\d+)?:?", path)
    if rule and not at:
        raise click.UsageError("--rule needs the place of a finding, as in `app.py:25`.")
    try:
        rule = rule and catalogue.find(rule).code
    except catalogue.UnknownRuleError as error:
        raise click.UsageError(str(error)) from None
    write = partial(proof, at[1], int(at[2]), rule) if at else partial(draft, path)
    with progress(stderr):
        text, place = write(config=config, isolated=isolated, cache=not no_cache)
    if output_file == "-":
        Console.stdout().write(text)
        return Status.CLEAN
    # The working directory may be on another drive.
    with suppress(ValueError):
        place = Path(os.path.relpath(place))
    place = Path(output_file) if output_file else place
    _create(place, text)
    gaps = text.count(f'"{GAP}')
    todo = f" Its tests fail until you fill {count(gaps, 'gap')}, marked TODO." if gaps else ""
    shown = escape(place.as_posix())
    # Plain `pytest` cannot import an application that is not installed.
    run = f"Run it with your test settings: python -m pytest {shlex.quote(shown)}"
    stderr.write(f"Wrote {shown}.{todo}\n{run}\n")
    return Status.CLEAN


def _create(path: Path, text: str) -> None:
    try:
        if not os.path.lexists(path.parent):
            path.parent.mkdir(parents=True)
        # Exclusive creation refuses a link too, even one that leads nowhere.
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except FileExistsError:
        message = f"{path} exists, and was left alone. Name another file with --output-file."
        raise api.StripelintError(message) from None
    except OSError as error:
        raise api.StripelintError(f"{path}: cannot be written: {error.strerror}.") from error
