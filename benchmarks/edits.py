"""`python -m benchmarks.edits FOLDER...`: whether a run after an edit says what a cold run does."""

import random
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from benchmarks.folders import FOLDER
from stripelint.declarations import Declarations
from stripelint.engine.analysis import analyse
from stripelint.engine.session import Cache
from stripelint.findings import Analysis
from stripelint.project import Project
from stripelint.report.outline import Outline

_ADDED = ("edited = 1", "print('here')", "return None", "raise ValueError", "# a note", "")


@click.command()
@click.argument("folders", nargs=-1, type=FOLDER)
@click.option("--edits", type=click.IntRange(1), default=10, show_default=True)
@click.option("--seed", type=int, default=0, show_default=True)
def main(folders: tuple[Path, ...], edits: int, seed: int) -> None:
    """Edit, in memory, the files on which each project's verdicts rest. Exit 1 on a difference."""
    faults = 0
    for folder in folders:
        with tempfile.TemporaryDirectory() as cache:
            for edit, warm, cold in sequence(folder, Path(cache), edits, seed):
                if warm != cold:
                    faults += 1
                    click.echo(f"{folder}: a cold run differs after: {edit}")
    click.echo(f"{faults} differences.")
    raise SystemExit(bool(faults))


def sequence(
    root: Path, cache: Cache, edits: int, seed: int
) -> Iterator[tuple[str, Analysis, Analysis]]:
    """Yield each edit, with the analysis that uses the cache and the one that does not."""
    chance = random.Random(seed)
    overlay: dict[Path, str] = {}
    first = _analysis(root, overlay, cache)
    cited = [step.path for each in first.findings for step in each.trace]
    rested_on = {path for each in first.findings for path in each.rests_on}
    rested_on.update(*(each.rests_on for each in first.handlers))
    project = Project(root)
    paths = [path for path in (*sorted(rested_on), *cited) if path in project.sources]
    for _ in range(edits if paths else 0):
        path = chance.choice(paths)
        overlay[root / path], edit = _edited(overlay.get(root / path, project.text(path)), chance)
        yield f"{path}: {edit}", _analysis(root, overlay, cache), _analysis(root, overlay, None)


def _analysis(root: Path, overlay: dict[Path, str], cache: Cache) -> Analysis:
    analysis = analyse(Project(root, overlay=overlay), Declarations(), cache=cache)
    # A cause means only that others share it.
    causes = [each.cause for each in analysis.findings]
    found = (replace(f, cause=f.cause and str(causes.index(f.cause))) for f in analysis.findings)
    return replace(analysis, findings=tuple(found))


def _edited(text: str, chance: random.Random) -> tuple[str, str]:
    """Add a line before a simple statement, or repeat the statement, or take it away."""
    outline = Outline(text)
    simple = [each for each in outline.statements if not (each.is_compound or each.is_decorator)]
    if not simple:
        return f"\n{text}", "add a blank line"
    statement, lines = chance.choice(simple), outline.lines
    own = slice(statement.first - 1, statement.last)
    indent = lines[own.start][: statement.tokens[0].column - 1]
    choices = {f"add `{each}` before": [indent + each, *lines[own]] for each in _ADDED}
    choices |= {"repeat": lines[own] * 2, "remove": [f"{indent}pass"]}
    action = chance.choice(list(choices))
    lines[own] = choices[action]
    return "\n".join(lines), f"{action} line {statement.first}"


if __name__ == "__main__":
    main()
