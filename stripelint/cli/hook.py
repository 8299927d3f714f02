"""`stripelint hook`: the check at the end of a coding agent's turn.

To an agent, exit status 2 means "go back to work". So here, unlike in the other commands, a failure
exits with 1: an agent cannot mend a hook that does not run, and would be sent back for ever.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

import click

from stripelint import api
from stripelint.cli.changes import (
    grown_baselines,
    loosened_settings,
    new_suppressions,
)
from stripelint.cli.console import Console
from stripelint.findings import Finding
from stripelint.project.history import Diff, GitError, read_diff
from stripelint.project.root import find_root, is_shared, real_path
from stripelint.report.masking import Masker
from stripelint.report.result import Report
from stripelint.report.summary import describe_error
from stripelint.report.terminal import Style, escape
from stripelint.report.text import render_flake8, render_full

# The reason lands in the agent's context, so a legacy project must not flood it.
_IN_FULL = 5
_LISTED = 20
_HELP = ("-h", "--help")


class _Exit(IntEnum):
    FINISH = 0
    FAILED = 1
    GO_BACK = 2


@dataclass(frozen=True, slots=True, kw_only=True)
class _Turn:
    """What the agent says about the turn that is ending."""

    folders: tuple[Path, ...] = ()
    by_hand: bool = False
    cursor: bool = False
    codex: bool = False
    may_send_back: bool = False


@dataclass(slots=True)
class _Review:
    findings: list[Finding] = field(default_factory=list)
    silencers: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


class _Command(click.Command):
    def main(  # type: ignore[override]
        self, words: Sequence[str], *arguments: Any, **options: Any
    ) -> Any:
        turn = _Turn()
        try:
            # Before the options, since the answer to a wrong one depends on the agent.
            if set(_HELP).isdisjoint(words):
                turn = _read_turn()
            return super().main(words, *arguments, obj=turn, **options)
        except click.Abort:
            raise
        except Exception as error:
            # Wrong options end here too: click would give them status 2.
            return _answer(turn, _Review(failures=[_explain(error)]))


@click.command(cls=_Command, context_settings={"help_option_names": _HELP})
@click.option(
    "--since",
    metavar="REVISION",
    help="Also count the commits made since this revision, such as origin/main.",
)
@click.pass_obj
def hook(turn: _Turn, since: str | None) -> int:
    """Check a coding agent's changes at the end of its turn.

    Reads the agent's stop-hook JSON on stdin. Reports the findings that are new since HEAD or
    rest on a changed file, and new suppressions, baseline entries and settings that could hide one.

    \b
    Exit status:
      0  The agent may finish.
      1  The check failed, or was run by hand and has something to report.
      2  The agent must go back; the reason is on stderr.
    """
    review = _Review()
    with chdir(turn.folders[0]):
        for root in sorted({find_root(folder) for folder in turn.folders}):
            try:
                _review(root, since, review)
            except Exception as error:
                review.failures.append(_explain(error))
    return _answer(turn, review)


def _is_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _read_turn() -> _Turn:
    data = b"" if sys.stdin is None or _is_terminal() else sys.stdin.buffer.read()
    if not data.strip():
        return _Turn(folders=(Path.cwd(),), by_hand=True)
    try:
        # Cursor on Windows starts with a byte order mark.
        payload = json.loads(data.decode("utf-8-sig", errors="replace"))
    except ValueError:
        payload = None
    if not isinstance(payload, dict):
        raise api.StripelintError("Expected the agent's JSON object on stdin.")

    named = [payload["cwd"]] if payload.get("cwd") else payload.get("workspace_roots")
    folders = [Path(name) for name in named or () if isinstance(name, str)]
    cursor = "loop_count" in payload
    if cursor:
        first = payload["loop_count"] == 0 and payload.get("status") == "completed"
    else:
        # Without the field, nothing would tell the second stop from the first.
        first = payload.get("stop_hook_active") is False
    return _Turn(
        folders=tuple(real_path(folder) for folder in folders if folder.is_dir()) or (Path.cwd(),),
        by_hand=not cursor and "stop_hook_active" not in payload,
        cursor=cursor,
        codex="turn_id" in payload,
        may_send_back=first,
    )


def _review(root: Path, since: str | None, review: _Review) -> None:
    if is_shared(root):
        raise api.StripelintError(f"`{root}` is not a project.")
    if not (root / ".git").exists():
        _run([root], review)
        return
    diff = read_diff(root, since)
    changes = diff.changes
    if not changes:
        return
    # Before the analysis, which broken settings would stop.
    for describe in (loosened_settings, grown_baselines):
        review.silencers += describe(changes)

    # The sources are named only to learn which of them are test code or excluded.
    sources = [each.path for each in changes if each.path.suffix == ".py" and each.path.is_file()]
    skipped = {_real(item.path) for item in _run(sources, review, diff).skipped}
    review.silencers += new_suppressions([c for c in changes if real_path(c.path) not in skipped])


def _run(paths: Sequence[Path], review: _Review, diff: Diff | bool = False) -> Report:
    report = api.run(paths, diff=diff)
    review.findings += report.findings
    review.failures += map(describe_error, report.errors)
    return report


def _real(shown: str) -> Path:
    return real_path(Path(shown))


def _explain(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, api.StripelintError | GitError | OSError):
        return str(error)
    return api.describe_crash(error)


def _answer(turn: _Turn, review: _Review) -> _Exit:
    send_back = turn.may_send_back and bool(review.findings or review.silencers)
    text = "\n".join(_sections(review, to_agent=send_back))
    if turn.by_hand:
        Console.stderr().write(text or "Nothing to report.\n")
        return _Exit.FAILED if text else _Exit.FINISH
    if send_back and not turn.cursor:
        Console.stderr().write(text)
        return _Exit.GO_BACK

    reply = {}
    if send_back:
        reply["followup_message"] = text
    elif text and not turn.cursor:
        reply["systemMessage"] = text.rstrip()
    failed = bool(review.failures) and not send_back
    if failed or (text and not reply):
        Console.stderr().write(text)
    Console.stdout().write(f"{json.dumps(reply)}\n")
    # Codex drops all the output of a hook that exits with 1.
    return _Exit.FAILED if failed and not turn.codex else _Exit.FINISH


def _sections(review: _Review, *, to_agent: bool) -> Iterator[str]:
    if review.failures:
        yield "stripelint could not finish its check:\n" + _list(review.failures)
    if review.findings:
        findings = sorted(review.findings, key=lambda f: (f.path, f.line, f.code))
        split = _IN_FULL if to_agent else 0
        full = render_full(Report(findings=tuple(findings[:split])), Style())
        rest = render_flake8(Report(findings=tuple(findings[split:])), Style())
        yield (
            "stripelint found Stripe defects that come with these changes:\n"
            + (f"\n{full}" if full else "")
            + _list(rest.splitlines())
        ).rstrip() + "\n"
    if review.silencers:
        yield "These changes can hide stripelint's findings:\n" + _list(review.silencers)
    if to_agent:
        yield (
            "Fix the code rather than silence the finding. If a finding is wrong or outside your "
            "task, or the user asked for it to be silenced, leave it and tell the user why. "
            "`stripelint explain CODE` describes a rule; `stripelint` checks again.\n"
        )


def _list(lines: Sequence[str]) -> str:
    unique = list(dict.fromkeys(lines))
    shown = [escape(Masker().mask(line)) for line in unique[:_LISTED]]
    if len(unique) > _LISTED:
        shown.append(f"and {len(unique) - _LISTED} more")
    return "".join(f"  {line}\n" for line in shown)
