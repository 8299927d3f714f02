"""Choosing the command, and turning every way it can end into an exit status."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from importlib import import_module

import click

from stripelint import api, catalogue
from stripelint.cli import completion
from stripelint.cli.console import Console
from stripelint.cli.lint import lint
from stripelint.cli.status import Status
from stripelint.report.baseline import BaselineError
from stripelint.report.masking import Masker
from stripelint.report.terminal import BOLD, RED, escape

_PROGRAM = "stripelint"
# Imported when called, so that a plain run pays for none of them.
_SUBCOMMANDS: Mapping[str, str] = {
    "explain": "explain",
    "hook": "hook",
    "map": "map_",
    "rules": "rules",
    "scaffold": "scaffold",
    "server": "server",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except (click.Abort, KeyboardInterrupt):
        return Status.INTERRUPTED
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else _PROGRAM
        return _fail(error.format_message(), f"Try `{command} --help`.")
    except api.MissingPathError as error:
        return _fail(str(error), _meant_as_command(error.path))
    except (api.StripelintError, catalogue.UnknownRuleError, BaselineError, OSError) as error:
        return _fail(str(error))
    except Exception as error:
        # Left alone, Python would exit with 1, which callers read as "findings".
        return _fail(api.describe_crash(error))


def _run(arguments: Sequence[str]) -> int:
    if request := os.environ.get(completion.VARIABLE):
        Console.stdout().write(completion.answer(request, lint, _SUBCOMMANDS, _subcommand))
        return Status.CLEAN
    # A subcommand's name wins over a folder's, so that no checkout changes what a command means.
    if arguments and arguments[0] in _SUBCOMMANDS:
        name, *rest = arguments
        status = _subcommand(name).main(rest, f"{_PROGRAM} {name}", standalone_mode=False)
    else:
        status = lint.main(arguments, _PROGRAM, standalone_mode=False)
    return int(status or Status.CLEAN)


def _subcommand(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"stripelint.cli.{name}"), _SUBCOMMANDS[name])
    return command


def _meant_as_command(word: str) -> str:
    """Return a hint for a missing path that looks like an attempt at something else."""
    if word in _SUBCOMMANDS:
        return f"A subcommand comes first: `{_PROGRAM} {word} ...`."
    if word in ("check", "lint"):
        return f"Checking needs no subcommand: `{_PROGRAM} [PATHS]`."
    if word in ("help", "version"):
        return f"Did you mean `{_PROGRAM} --{word}`?"
    if guesses := get_close_matches(word, _SUBCOMMANDS, n=1, cutoff=0.7):
        return f"Did you mean `{_PROGRAM} {guesses[0]}`?"
    with suppress(catalogue.UnknownRuleError):
        return f"Did you mean `{_PROGRAM} explain {catalogue.find(word).code}`?"
    return ""


def _fail(message: str, hint: str = "") -> Status:
    stderr = Console.stderr()
    text = f"{stderr.style.paint('error:', BOLD, RED)} {escape(Masker().mask(message))}\n"
    with suppress(OSError):
        stderr.write(f"{text}{hint}\n" if hint else text)
    return Status.ERROR
