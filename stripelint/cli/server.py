"""`stripelint server`."""

from pathlib import Path

import click

from stripelint.cli.map import with_settings
from stripelint.cli.status import Status


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
# Some clients add this to the command line of every server.
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)
@with_settings
def server(*, config: Path | None, isolated: bool, no_cache: bool) -> Status:
    """Show the findings in an editor, as you type.

    This is a language server on standard input and output, for the editor to start. It checks the
    whole project with your unsaved text, so an edit to a model can light up a handler elsewhere.
    """
    from stripelint.server.protocol import serve
    from stripelint.server.workspace import Workspace

    was_shut_down = serve(Workspace(config=config, isolated=isolated, cache=not no_cache))
    # The protocol asks for 1 where the client left without a word.
    return Status.CLEAN if was_shut_down else Status.FINDINGS
