"""`python -m benchmarks.speed FOLDER...`: stripelint beside flake8 and Ruff."""

import compileall
import json
import random
import shutil
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from importlib.metadata import distribution, version
from itertools import islice
from pathlib import Path

import click

import stripelint
from benchmarks.editor import Editor
from benchmarks.folders import FOLDER
from benchmarks.processes import (
    STRIPELINT,
    Cost,
    await_rest,
    megabytes,
    pin,
    print_table,
    run,
    typical,
    watching,
)
from stripelint.project.index import SETTLING_NS
from stripelint.report.outline import Outline

FLAKE8, RUFF = "flake8", "Ruff"
COLD, WARM = "Cold", "Nothing changed"
MOVED, EDITED = "A comment added to the handler", "A statement added to the handler"
SERVER = "In the server, from a change to its diagnostics"
FUNCTIONS = 10
_QUICK_RUNS = 5
"""How often, in each round, what takes under a second is run."""

_FLAKE8 = (sys.executable, "-S", "-P", "-m", "flake8", "--isolated")
_RUFF = (str(Path(sysconfig.get_path("scripts"), "ruff")), "check", "--no-cache", "--no-fix", ".")


@click.command()
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--runs", type=click.IntRange(1), default=1, show_default=True)
@click.option("--flake8-runs", type=click.IntRange(0), default=1, show_default=True)
def main(folders: tuple[Path, ...], runs: int, flake8_runs: int) -> None:
    """Time stripelint, flake8 and Ruff on a copy of each folder, and print a Markdown table."""
    pin()
    # An installed program has its bytecode.
    compileall.compile_dir(Path(stripelint.__file__).parent, quiet=1)
    columns = []
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(_cells(_measure(folder, Path(scratch), runs, flake8_runs)))
    print_table(
        [
            ["Wall time, peak memory", *(folder.name for folder in folders)],
            *(
                [name, *(column.get(name, "not run") for column in columns)]
                for name in (FLAKE8, RUFF, COLD, WARM, MOVED, EDITED, SERVER)
            ),
        ]
    )
    click.echo(f"flake8 {version('flake8')}, Ruff {version('ruff')}.")


def _measure(folder: Path, scratch: Path, runs: int, flake8_runs: int) -> dict[str, Cost]:
    project, cache = scratch / "copy" / folder.name, scratch / "cache"
    shutil.copytree(folder, project, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    (project / ".git").mkdir()
    variables = {"STRIPELINT_CACHE_DIR": str(cache)}
    without_plugin = {"PYTHONPATH": str(_packages_without_ours(scratch))}
    # Python exits with 1 for a missing module, as flake8 does for findings.
    if flake8_runs and "pyflakes" not in run((*_FLAKE8, "--version"), project, without_plugin)[1]:
        raise click.ClickException("flake8 does not start.")
    time.sleep(SETTLING_NS / 1e9)

    costs = defaultdict(list)
    for turn in range(max(runs, flake8_runs)):
        click.echo(f"{folder.name}: round {turn + 1}", err=True)
        if turn < flake8_runs:
            costs[FLAKE8].append(run(_FLAKE8, project, without_plugin)[0])
        if turn < runs:
            shutil.rmtree(cache, ignore_errors=True)
            costs[COLD].append(run(STRIPELINT, project, variables)[0])
            for _ in range(_QUICK_RUNS):
                costs[RUFF].append(run(_RUFF, project, {})[0])
                costs[WARM].append(run(STRIPELINT, project, variables)[0])
            handler = _handler(project, variables)
            for name, added in ((MOVED, f"# Turn {turn}."), (EDITED, f"edited = {turn}")):
                if handler:
                    _edit(*handler, added)
                    costs[name].append(run(STRIPELINT, project, variables)[0])
    if functions := _stripe_functions(project, variables):
        costs[SERVER] = _in_server(project, variables, functions)
    return {name: typical(each) for name, each in costs.items()}


def _handler(project: Path, variables: dict[str, str]) -> tuple[Path, int] | None:
    """Of several, the one in the longest file, which takes longest to parse again."""
    report = json.loads(run((*STRIPELINT, "--output-format", "json"), project, variables)[1])
    found = [(project / each["path"], each["line"]) for each in report["handlers"]]
    return max(found, key=lambda each: each[0].stat().st_size, default=None)


def _packages_without_ours(scratch: Path) -> Path:
    """flake8 runs every plugin that it can see, so show it the installed packages but ours."""
    view = scratch / "packages"
    view.mkdir()
    for entry in Path(str(distribution("flake8").locate_file(""))).iterdir():
        if "stripelint" not in entry.name:
            (view / entry.name).symlink_to(entry)
    return view


def _stripe_functions(project: Path, variables: dict[str, str]) -> list[tuple[Path, int]]:
    """A seeded choice among the handlers and the functions that move money, each by its `def`."""
    found = json.loads(run((*STRIPELINT, "map", "--output-format", "json"), project, variables)[1])
    functions: set[tuple[Path, int]] = set()
    for each in (*found["handlers"], *found["money_calls"]):
        outline = Outline((project / each["path"]).read_text(encoding="utf-8"))
        if statement := outline.at(each["line"]):
            around = (s for s in (statement, *outline.enclosing(statement)) if s.is_definition)
            functions.update((project / each["path"], header.first) for header in islice(around, 1))
    return random.Random(0).sample(sorted(functions), min(FUNCTIONS, len(functions)))


def _in_server(
    project: Path, variables: dict[str, str], functions: list[tuple[Path, int]]
) -> list[Cost]:
    walls: list[float] = []
    texts: dict[Path, str] = {}
    with Editor(project, variables=variables) as editor, watching(editor.pid) as samples:
        # From the bottom up, so that no edit moves a function that is still to come.
        for file, line in sorted(functions, reverse=True):
            if file not in texts:
                texts[file] = file.read_text(encoding="utf-8")
                editor.type(file, texts[file])
            editor.settle(file)
            await_rest(editor.pid)
            texts[file] = _edited(texts[file], line, f"typed = {len(walls)}")
            start = time.perf_counter()
            editor.type(file, texts[file])
            walls.append(time.perf_counter() - start)
        peak = max([megabytes(editor.pid, "VmHWM"), *samples])
    click.echo(f"{project.name}: {', '.join(f'{each:.2f}' for each in walls)} s", err=True)
    return [Cost(each, 0, peak) for each in walls]


def _edit(file: Path, line: int, added: str) -> None:
    text = _edited(file.read_text(encoding="utf-8"), line, added)
    file.unlink()  # It may be a link into the original folder.
    file.write_text(text, encoding="utf-8")


def _edited(text: str, line: int, added: str) -> str:
    """Start the function at `line` with one more line."""
    outline = Outline(text)
    header = outline.at(line)
    first = outline.following(header.last + 1) if header else None
    if first is None:
        raise click.ClickException(f"The function at line {line} has no body to edit.")
    indent = outline.lines[first.first - 1][: first.tokens[0].column - 1]
    outline.lines.insert(first.first - 1, indent + added)
    return "\n".join(outline.lines)


def _cells(costs: dict[str, Cost]) -> dict[str, str]:
    cells = {}
    for name, cost in costs.items():
        ratio = ""
        if name in (WARM, SERVER):
            ratio = f" = Ruff x {cost.wall / costs[RUFF].wall:.2f}"
        elif name in (COLD, MOVED, EDITED) and FLAKE8 in costs:
            ratio = f" = flake8 / {costs[FLAKE8].wall / cost.wall:.1f}"
        cells[name] = f"{cost.wall:.2f} s{ratio}, {cost.megabytes:.0f} MB"
    return cells


if __name__ == "__main__":
    main()
