"""`stripelint server`."""

import sys
from pathlib import Path

import click

from stripelint.cli.map import with_settings
from stripelint.cli.status import Status

_NO_EDITOR = "An editor starts this command. To check a folder of that name, write `./server`."


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
# Some clients add this to the command line of every server.
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)
@with_settings
def server(*, config: Path | None, isolated: bool, no_cache: bool) -> Status:
    """Show the findings in an editor, as you type.

    This is a language server on standard input and output, for the editor to start. It checks the
    whole project with your unsaved text, so an edit to a model can light up a handler elsewhere.
    """
    if sys.stdin is None or sys.stdin.isatty():
        raise click.UsageError(_NO_EDITOR)

    from stripelint.server.protocol import Ending, serve
    from stripelint.server.workspace import Workspace

    ending = serve(Workspace(config=config, isolated=isolated, cache=not no_cache))
    if ending is Ending.NO_CLIENT:
        raise click.UsageError(_NO_EDITOR)
    # The protocol asks for 1 where the client left without a word.
    return Status.CLEAN if ending is Ending.SHUT_DOWN else Status.FINDINGS
