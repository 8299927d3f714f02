"""`python -m benchmarks.trial FOLDER...`: the verdicts that change when the meaning does not."""

import gc
import io
import json
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, chdir, redirect_stderr
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest.mock import patch

import click

from benchmarks import falsify as guards
from benchmarks.copies import Folder
from benchmarks.folders import FOLDER
from benchmarks.rewrites import REWRITES
from benchmarks.rewrites.program import PAYMENTS, Original, Program, Rewritten, apply
from benchmarks.verdicts import Change, Kind, Report, compare
from stripelint import cli
from stripelint.report.terminal import escape

SAMPLE = 20
"""How many of the files that seem to have nothing to do with payments are rewritten too."""

_CHOICES = sorted({*REWRITES, *(name.partition("-")[0] for name in REWRITES)})
_TEST = re.compile(r"(^|/)(tests?/|tests?\.py|test_|conftest\.py)")
_CACHE = "STRIPELINT_CACHE_DIR"


class Outcome(NamedTuple):
    rewrite: str
    places: int
    changes: list[Change]


@click.command()
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option(
    "--rewrite",
    "chosen",
    multiple=True,
    type=click.Choice(_CHOICES),
    help="A rewrite, or a family of them. May be repeated. By default, all.",
)
@click.option("--seed", default=0, show_default=True, help="Fixes every choice.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Leave the copies and their reports in this new or empty folder.",
)
@click.option(
    "--falsify",
    is_flag=True,
    help="Instead, take out each guard that a safe verdict cites, and list those that stand.",
)
@click.option("--jobs", type=click.IntRange(1), default=1, help="How many folders to try at once.")
def main(
    folders: tuple[Path, ...],
    chosen: tuple[str, ...],
    seed: int,
    keep: Path | None,
    falsify: bool,
    jobs: int,
) -> None:
    """Rewrite copies of projects without changing their meaning, and list what stripelint then
    judges differently. Exit with 1 if there is anything, and with 2 if a trial could not be made.
    """
    if keep and (any(keep.glob("*")) or any(keep.is_relative_to(each) for each in folders)):
        raise click.UsageError(f"{keep} must be empty, and outside the projects.")
    names = [n for n in REWRITES if not chosen or {n, n.partition("-")[0]} & set(chosen)]
    totals = {name: Counter[str]() for name in names}
    failed = False
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cache = os.environ.get(_CACHE) or scratch / "cache"
        stack.enter_context(patch.dict(os.environ, {_CACHE: str(Path(cache).absolute())}))
        run = stack.enter_context(ProcessPoolExecutor(jobs)).map if jobs > 1 else map
        if falsify:
            raise SystemExit(
                _print_trials(folders, run(partial(_falsify, cache=Path(cache)), folders))
            )
        work = [(keep or scratch) / f"{n}-{folder.name}" for n, folder in enumerate(folders, 1)]
        attempt = partial(_attempt, names=names, seed=seed, keep=keep is not None)
        for folder, (outcomes, error) in zip(folders, run(attempt, folders, work), strict=True):
            for name, places, changes in outcomes:
                totals[name].update(projects=int(places > 0), places=places)
                totals[name].update(change.kind for change in changes)
                for kind, place, text in changes:
                    click.echo(escape(f"{folder.name}: {name}: {kind} {place} {text}"))
            if error:
                failed = True
                click.echo(escape(f"{folder}: the trial failed: {error}"), err=True)
    _print_totals(totals)
    changed = any(total[kind] for total in totals.values() for kind in Kind if kind != Kind.MOVED)
    raise SystemExit(2 if failed else int(changed))


def _falsify(root: Path, *, cache: Path) -> list[guards.Trial]:
    return [*guards.falsify(root, cache)]


def _print_trials(folders: Iterable[Path], trials: Iterable[list[guards.Trial]]) -> int:
    totals = Counter[guards.Result]()
    for folder, own in zip(folders, trials, strict=True):
        totals.update(each.result for each in own)
        click.echo(escape(f"{folder.name}: {len(own)} guards; so far {_tally(totals)}"), err=True)
        for guard, subject, result in own:
            if result is guards.Result.STANDS:
                events = ", ".join(subject.events) or "any event"
                click.echo(
                    escape(f"{folder.name}: {guard}: {subject.hazard} stays safe ({events})")
                )
    click.echo(_tally(totals))
    return int(totals[guards.Result.STANDS] > 0)


def _tally(totals: Counter[guards.Result]) -> str:
    return ", ".join(f"{totals[each]} {each}" for each in guards.Result)


def _attempt(
    root: Path, work: Path, *, names: list[str], seed: int, keep: bool
) -> tuple[list[Outcome], str]:
    outcomes = []
    try:
        for outcome in _try(root, work, names, seed):
            outcomes.append(outcome)
            if not keep:
                shutil.rmtree(work)
    except Exception as error:
        # One project must not cost the results of a whole corpus.
        return outcomes, f"{type(error).__name__}: {error}"
    return outcomes, ""


def _try(root: Path, work: Path, names: list[str], seed: int) -> Iterator[Outcome]:
    folder = Folder(root)
    files = folder.read()

    def lint(name: str, rewritten: Rewritten) -> Report:
        folder.copy(work / name, rewritten)
        return _lint(work / name)

    before = lint("original", apply([], Original(files), seed))
    original = Original(files, _focus(files, before, seed))
    for name in names:
        rewritten = apply([REWRITES[name]], original, seed)
        work.mkdir(exist_ok=True)
        after = lint(name, rewritten) if rewritten.places else before
        changes = compare(before, after, rewritten, audit=name == "rename")
        yield Outcome(name, rewritten.places, changes)


def _lint(root: Path) -> Report:
    """Run the command in this process, which saves starting it and its parser each time."""
    report = root.parent / f"{root.name}.json"
    # A project's settings name its functions and files, which a rewrite may change.
    options = ["--isolated", "--audit", "--output-format=json", f"--output-file={report}", "."]
    with chdir(root), redirect_stderr(io.TextIOWrapper(errors := io.BytesIO(), write_through=True)):
        cli.main(options)
        if not report.exists():
            raise RuntimeError(errors.getvalue().decode(errors="replace").strip())
    result: Report = json.loads(report.read_bytes())
    return result


def _focus(files: Mapping[str, str], report: Report, seed: int) -> set[str]:
    """The files that speak of payments or bear on a verdict, what they import, and a few more."""
    code = {path for path in files if path.endswith(".py") and not _TEST.search(path)}
    focus = {path for path in code if PAYMENTS.search(files[path])}
    focus.update(handler["path"] for handler in report["handlers"])
    focus.update(path for finding in report["findings"] for path in finding["rests_on"])
    program = Program(Original(files, focus & files.keys()), seed)
    focus.update(path for source in program.sources() for path in program.imports.files(source))
    others = sorted(code - focus)
    return (focus & files.keys()) | set(Random(seed).sample(others, min(SAMPLE, len(others))))


def _print_totals(totals: Mapping[str, Counter[str]]) -> None:
    columns = ["projects", "places", *Kind]
    rows = [["rewrite", *columns], ["---"] * (len(columns) + 1)]
    rows += [[name, *(str(total[each]) for each in columns)] for name, total in totals.items()]
    click.echo("".join(f"\n| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    # Syntax trees are many small objects that live long, and collecting them costs an eighth.
    gc.set_threshold(200_000)
    main()
