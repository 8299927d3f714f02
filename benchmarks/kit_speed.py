"""`python -m benchmarks.kit_speed [CHECKOUT...]`: what a check of the pytest kit costs."""

import json
import statistics
import sys
from pathlib import Path

import click

from benchmarks.folders import FOLDER
from benchmarks.processes import pin, print_table, run

ROOT = Path(__file__).resolve().parents[1]

# Only the check is timed. The first one also pays for imports, and is left out.
_TIMED = """
import contextlib, io, json, time
import django
from django.core.management import call_command
from django.test.utils import setup_test_environment

django.setup()
setup_test_environment()
call_command("migrate", verbosity=0)
from stripelint.testing import Adversary
from tests.test_passes import STORY, harness

def timed(*adversaries):
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        schedules = sum(harness.check(STORY, *adversaries).values())
    return time.process_time() - start, schedules

timed(Adversary.DUPLICATED)
print(json.dumps({each.name: timed(each) for each in Adversary} | {"All": timed()}))
"""


@click.command()
@click.argument("checkouts", nargs=-1, type=FOLDER)
@click.option("--runs", type=click.IntRange(1), default=3, show_default=True)
def main(checkouts: tuple[Path, ...], runs: int) -> None:
    """Time a subscription story of three steps on the Django example, with this kit and others."""
    pin()
    kits = [ROOT, *checkouts]
    rounds = [[_measure(kit) for kit in kits] for _ in range(runs)]
    rows = [["Median processor time, schedules", *(kit.name for kit in kits)]]
    for name in rounds[0][0]:
        cells = ([each[name] for each in column] for column in zip(*rounds, strict=True))
        rows.append([name, *map(_cell, cells)])
    print_table(rows)


def _cell(costs: list[tuple[float, int]]) -> str:
    return f"{statistics.median(seconds for seconds, _ in costs):.2f} s, {costs[0][1]}"


def _measure(kit: Path) -> dict[str, tuple[float, int]]:
    variables = {"DJANGO_SETTINGS_MODULE": "tests.settings", "PYTHONPATH": str(kit)}
    _, output = run((sys.executable, "-c", _TIMED), ROOT / "examples/django_app", variables)
    if not output:
        raise click.ClickException(f"The example's test does not pass with the kit in {kit}.")
    costs: dict[str, tuple[float, int]] = json.loads(output)
    return costs


if __name__ == "__main__":
    main()
