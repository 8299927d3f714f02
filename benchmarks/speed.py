"""`python -m benchmarks.speed FOLDER...`: stripelint beside flake8 and Ruff."""

import json
import random
import shutil
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from importlib.metadata import version
from itertools import islice
from pathlib import Path

import click

from benchmarks.editor import Editor
from benchmarks.processes import STRIPELINT, Cost, megabytes, pin, print_table, run, typical
from stripelint.project.index import SETTLING_NS
from stripelint.report.outline import Outline

FLAKE8, RUFF = "flake8", "Ruff"
COLD, WARM, EDITED = "Cold", "Warm, nothing changed", "Warm, one Stripe file edited"
SERVER = "In the server, from a change to its diagnostics"
FUNCTIONS = 10

_FLAKE8 = (sys.executable, "-S", "-P", "-m", "flake8", "--isolated")
_RUFF = (str(Path(sysconfig.get_path("scripts"), "ruff")), "check", "--no-cache", "--no-fix", ".")


@click.command()
@click.argument(
    "folders",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@click.option("--runs", type=click.IntRange(1), default=5, show_default=True)
@click.option("--flake8-runs", type=click.IntRange(0), default=3, show_default=True)
def main(folders: tuple[Path, ...], runs: int, flake8_runs: int) -> None:
    """Time stripelint, flake8 and Ruff on a copy of each folder, and print a Markdown table."""
    pin()
    columns = []
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(_cells(_measure(folder.resolve(), Path(scratch), runs, flake8_runs)))
    print_table(
        [
            ["Median wall time, peak memory", *(folder.name for folder in folders)],
            *(
                [name, *(column.get(name, "not run") for column in columns)]
                for name in (FLAKE8, RUFF, COLD, WARM, EDITED, SERVER)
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
    # This also leaves the files in the page cache, and stripelint's bytecode on disk.
    _, report = run((*STRIPELINT, "--output-format", "json"), project, variables)
    handlers = json.loads(report)["handlers"]
    # Of several handlers, the one in the longest file takes longest to parse again.
    handler = max(handlers, key=lambda each: (project / each["path"]).stat().st_size, default=None)
    time.sleep(SETTLING_NS / 1e9)

    costs = defaultdict(list)
    for turn in range(max(runs, flake8_runs)):
        click.echo(f"{folder.name}: round {turn + 1}", err=True)
        if turn < flake8_runs:
            costs[FLAKE8].append(run(_FLAKE8, project, without_plugin)[0])
        if turn < runs:
            costs[RUFF].append(run(_RUFF, project, {})[0])
            shutil.rmtree(cache)
            costs[COLD].append(run(STRIPELINT, project, variables)[0])
            costs[WARM].append(run(STRIPELINT, project, variables)[0])
            if handler:
                _edit(project / handler["path"], handler["line"], turn)
                costs[EDITED].append(run(STRIPELINT, project, variables)[0])
    if functions := _stripe_functions(project, variables):
        costs[SERVER] = _in_server(project, variables, functions)
    return {name: typical(each) for name, each in costs.items()}


def _packages_without_ours(scratch: Path) -> Path:
    """flake8 runs every plugin that it can see, so show it the installed packages but ours."""
    view = scratch / "packages"
    view.mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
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
    costs = []
    with Editor(project, variables=variables) as editor:
        for turn, (file, line) in enumerate(functions):
            text = file.read_text(encoding="utf-8")
            editor.type(file, text)
            editor.settle(file)
            start = time.perf_counter()
            editor.type(file, _edited(text, line, turn))
            costs.append(Cost(time.perf_counter() - start, 0, megabytes(editor.pid, "VmHWM")))
            editor.close(file)
    return costs


def _edit(file: Path, line: int, turn: int) -> None:
    text = _edited(file.read_text(encoding="utf-8"), line, turn)
    file.unlink()  # It may be a link into the original folder.
    file.write_text(text, encoding="utf-8")


def _edited(text: str, line: int, turn: int) -> str:
    """Start the function at `line` with one more statement, which every analysis of it must run."""
    outline = Outline(text)
    header = outline.at(line)
    first = outline.following(header.last + 1) if header else None
    if first is None:
        raise click.ClickException(f"The function at line {line} has no body to edit.")
    indent = outline.lines[first.first - 1][: first.tokens[0].column - 1]
    outline.lines.insert(first.first - 1, f"{indent}edited = {turn}")
    return "\n".join(outline.lines)


def _cells(costs: dict[str, Cost]) -> dict[str, str]:
    cells = {}
    for name, cost in costs.items():
        ratio = ""
        if name in (WARM, SERVER):
            ratio = f" = Ruff x {cost.wall / costs[RUFF].wall:.2f}"
        elif name in (COLD, EDITED) and FLAKE8 in costs:
            ratio = f" = flake8 / {costs[FLAKE8].wall / cost.wall:.1f}"
        cells[name] = f"{cost.wall:.2f} s{ratio}, {cost.megabytes:.0f} MB"
    return cells


if __name__ == "__main__":
    main()
