"""`stripelint explain RULE`."""

from pathlib import Path

import click

from stripelint import catalogue
from stripelint.cli.completion import complete_rule
from stripelint.cli.console import Console
from stripelint.cli.status import Status
from stripelint.report.page import render_brief, render_page


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("rule", metavar="RULE", required=False, shell_complete=complete_rule)
@click.option("--full", is_flag=True, help="Print the whole page: every example, and the limits.")
def explain(rule: str | None, full: bool) -> Status:
    """Print what a rule finds and why, with the fix as a diff.

    RULE is a code or a name, such as PAY301 or non-idempotent-handler.
    """
    if rule is None:
        message = "Name a rule, as in `stripelint explain PAY301`."
        if Path("explain").exists():
            message += " To check the path of that name, write `./explain`."
        raise click.UsageError(message)
    stdout = Console.stdout()
    render = render_page if full else render_brief
    stdout.write(render(catalogue.find(rule).page(), stdout.style))
    return Status.CLEAN
