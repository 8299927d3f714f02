"""`python -m benchmarks.scaling`: what a project ten times the size costs."""

import json

import click

from benchmarks.folders import temporary
from benchmarks.generated import USUAL_SIZES, Files, handlers
from benchmarks.processes import STRIPELINT, Cost, pin, print_table, run, typical

FACTOR = 10

_SHAPES = {shape.__name__: shape for shape in USUAL_SIZES}


@click.command()
@click.argument("shapes", nargs=-1, type=click.Choice(list(_SHAPES)))
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True)
def main(shapes: tuple[str, ...], runs: int) -> None:
    """Run without a cache on generated projects, and print a Markdown table."""
    pin()
    rows = [["Grows", "Size", "CPU time", "Peak memory", "Outcome at the larger size"]]
    for name in shapes or _SHAPES:
        shape = _SHAPES[name]
        size = USUAL_SIZES[shape]
        usual, _ = _measure(shape(size), runs)
        large, outcome = _measure(shape(size * FACTOR), runs)
        rows.append(
            [
                name,
                f"{size:,} to {size * FACTOR:,}",
                f"{usual.cpu:.2f} to {large.cpu:.2f} s (x {large.cpu / usual.cpu:.1f})",
                f"{usual.megabytes:.0f} to {large.megabytes:.0f} MB",
                outcome,
            ]
        )
    print_table(rows)
    least, _ = _measure(handlers(1), runs)
    click.echo(f"One small handler alone takes {least.cpu:.2f} s and {least.megabytes:.0f} MB.")


def _measure(files: Files, runs: int) -> tuple[Cost, str]:
    with temporary(files) as root:
        command = (*STRIPELINT, "--no-cache", "--output-format", "json")
        results = [run(command, root, {}) for _ in range(runs)]
    return typical([cost for cost, _ in results]), _outcome(results[0][1])


def _outcome(output: str) -> str:
    """Time that was saved by giving up must show in the table."""
    report = json.loads(output)
    found = sum(finding["code"] == "PAY301" for finding in report["findings"])
    gaps = sorted({reason for handler in report["handlers"] for reason in handler["undecided"]})
    return "; ".join([f"{found} of {len(report['handlers'])} defects found", *gaps])


if __name__ == "__main__":
    main()
