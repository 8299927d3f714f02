"""`stripelint [PATHS]`."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from stripelint import api
from stripelint.cli.console import Console
from stripelint.cli.fixing import Outcome, apply_fixes, plan_fixes, show_diff
from stripelint.cli.options import Options, with_options
from stripelint.cli.progress import progress
from stripelint.cli.status import Status
from stripelint.findings import Severity
from stripelint.report.baseline import Baseline, read_baseline
from stripelint.report.formats import FORMATS, STATISTICS
from stripelint.report.recording import prune, record
from stripelint.report.result import Report
from stripelint.report.summary import count, render_summary
from stripelint.report.terminal import BOLD, RED, Style, escape

_EPILOG = """\b
Subcommands:
  explain RULE  Describe a rule and its fix, by code or name.
  rules         List the rules.
  map           Show each handler, event and money-moving call.
  scaffold      Write a test for a finding, or for the handlers.
  server        Show the findings in an editor, as you type.
  hook          Check a coding agent's changes at the end of its turn.

\b
Exit status:
  0  No findings.
  1  Findings, warnings included unless --fail-on says otherwise.
  2  A wrong call, bad configuration or an internal error.
"""


@click.command(context_settings={"help_option_names": ["-h", "--help"]}, epilog=_EPILOG)
@with_options
def lint(**values: Any) -> Status:
    """Find what a forged, repeated or late Stripe delivery would break.

    The whole project is always analysed. PATHS (default: the current folder) choose what is
    reported: the findings that rest on a file among or under them, and those that
    changing these files since the last commit has caused.
    """
    options = Options(**values)
    stdout, stderr = Console.stdout(), Console.stderr()
    if options.write_baseline:
        return _write_baseline(options, Path(options.write_baseline), stderr)

    overlay = _read_stdin(Path(options.stdin_filename)) if options.stdin_filename else None
    with progress(stderr):
        report = _analyse(options, overlay)
        fixes = plan_fixes(report, options) if options.fix or options.diff else []
        outcome = apply_fixes(fixes if options.fix else [], report, lambda: _analyse(options))
    if options.prune_baseline and _prune(outcome.report, stderr):
        outcome.report = _analyse(options)
    if options.diff:
        status = show_diff(fixes, report, stdout, stderr)
    else:
        status = _show(outcome, options, stdout, stderr)
    if outcome.report.errors or outcome.failures:
        return Status.ERROR
    if outcome.fixed and options.exit_non_zero_on_fix:
        status = Status.FINDINGS
    return Status.CLEAN if options.exit_zero else status


def _analyse(
    options: Options, overlay: dict[Path, bytes] | None = None, baseline: Baseline | None = None
) -> Report:
    paths: api.Paths = options.stdin_filename or options.paths or "."
    commit = None
    if options.pre_commit:
        from stripelint.cli.pre_commit import read_commit

        commit = read_commit(options.paths)
    return api.run(
        commit.paths if commit else paths,
        select=options.select or None,
        extend_select=options.extend_select,
        ignore=options.ignore,
        audit=options.audit,
        fail_on=Severity(options.fail_on) if options.fail_on else None,
        config=options.config,
        isolated=options.isolated,
        cache=not options.no_cache,
        overlay=commit.deleted if commit else overlay,
        diff=commit.diff if commit else True,
        since=options.since,
        no_ignores=options.no_ignores,
        baseline=False if options.no_baseline else baseline or options.baseline,
        versions=options.versions,
    )


def _read_stdin(path: Path) -> dict[Path, bytes]:
    if path.is_dir():
        raise click.UsageError(f"--stdin-filename needs a file, and `{path}` is a folder.")
    if sys.stdin is None:
        raise click.UsageError("Standard input is closed.")
    return {path: sys.stdin.buffer.read()}


def _show(outcome: Outcome, options: Options, stdout: Console, stderr: Console) -> Status:
    report = outcome.report
    render = (STATISTICS if options.statistics else FORMATS)[options.output_format]
    if options.output_file in (None, "-"):
        delivered = stdout.write(render(report, stdout.style))
    else:
        _save(Path(str(options.output_file)), render(report, Style()))
        delivered = True
    if delivered or report.errors or outcome.failures:
        for path, cause in outcome.failures.items():
            label = stderr.style.paint("error:", BOLD, RED)
            stderr.write(f"{label} {escape(f'{path}: not fixed: {cause}')}\n")
        if outcome.fixed:
            stderr.write(f"Fixed {count(outcome.fixed, 'finding')}.\n")
        stderr.write(render_summary(report, stderr.style))
    return Status.FINDINGS if report.fails else Status.CLEAN


def _save(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise api.StripelintError(f"{path}: cannot be written: {error.strerror}.") from error


def _write_baseline(options: Options, path: Path, stderr: Console) -> Status:
    baseline = read_baseline(path, to_update=True)
    with progress(stderr):
        report = _analyse(options, baseline=baseline)
    # What was and was not in the old file is about to be out of date.
    settled = replace(report, upgrades=(), hidden=replace(report.hidden, baselined=0))
    stderr.write(render_summary(settled, stderr.style, verdict=""))
    change = record(report, baseline)
    stderr.write(
        f"Wrote {escape(str(path))}: {count(change.total, 'finding')} "
        f"({change.added:,} added, {change.removed:,} removed).\n"
    )
    return Status.CLEAN


def _prune(report: Report, stderr: Console) -> bool:
    """Return whether anything was removed."""
    if not report.stale:
        raise click.UsageError("--prune-baseline needs --baseline FILE, or the `baseline` setting.")
    for baseline in report.stale:
        change = prune(report, baseline)
        stderr.write(
            f"Pruned {escape(os.path.relpath(baseline.path))}: "
            f"{count(change.total, 'finding')} ({change.removed:,} removed).\n"
        )
    return any(report.stale.values())
