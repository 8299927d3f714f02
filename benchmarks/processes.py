"""Times whole processes, and finds their peak memory."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import click

CORES = 2
STRIPELINT = (sys.executable, "-m", "stripelint")

_SHARE = re.compile(r"^Pss:\s*(\d+) kB", re.MULTILINE)
_SAMPLING_INTERVAL = 0.2
"""A sample walks the page tables, which takes some milliseconds of the same cores."""


class Cost(NamedTuple):
    wall: float
    cpu: float
    """Seconds in the process and in those that it started."""
    megabytes: float
    """The most that they held at one time. A page that several share counts once."""


def pin() -> None:
    """Keep this process, and all that it starts, on the same few cores."""
    if not hasattr(os, "sched_setaffinity"):
        raise click.ClickException("The benchmarks need Linux, to pin processes to cores.")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])


def hardware() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}, "
        f"Python {sys.version.split()[0]}"
    )


def run(command: Sequence[str], folder: Path, variables: Mapping[str, str]) -> tuple[Cost, str]:
    """Run a linter, and return its cost and its output. It may find faults, but must not fail."""
    environment = {**os.environ, **variables}
    # An installed program has its bytecode. Without it, compiling would be what is measured.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=errors
        )
        with watching(process.pid) as samples:
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in (0, 1):
            cause = errors.read().decode(errors="replace").strip()
            raise click.ClickException(f"`{' '.join(command)}` failed on {folder.name}: {cause}")
        cost = Cost(wall, usage.ru_utime + usage.ru_stime, max([usage.ru_maxrss / 1024, *samples]))
        return cost, output.read().decode(errors="replace")


def typical(costs: Sequence[Cost]) -> Cost:
    """The median times, and the highest peak of memory."""
    walls, cpus, peaks = zip(*costs, strict=True)
    return Cost(statistics.median(walls), statistics.median(cpus), max(peaks))


def megabytes(root: int, field: str) -> float:
    """The memory of a process and its children: `VmRSS` now, or `VmHWM` at their peaks."""
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in _family(root))
    return sum(map(int, re.findall(rf"{field}:\s*(\d+) kB", statuses))) / 1024


def print_table(rows: Sequence[Sequence[str]]) -> None:
    header, *body = rows
    for row in (header, ["---"] * len(header), *body):
        click.echo(f"| {' | '.join(row)} |")
    click.echo(f"\n{hardware()}.")


@contextmanager
def watching(root: int) -> Iterator[list[float]]:
    """Sample the megabytes of a process and its descendants."""
    samples: list[float] = []
    done = threading.Event()

    def sample() -> None:
        while not done.wait(_SAMPLING_INTERVAL):
            # A process may end at any point of this.
            with suppress(OSError):
                rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in _family(root))
                samples.append(sum(map(int, _SHARE.findall("".join(rollups)))) / 1024)

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()


def await_rest(pid: int) -> None:
    """Return once a process has used no processor time for a moment."""
    status, last = Path(f"/proc/{pid}/stat"), None
    while (ticks := status.read_text().rpartition(")")[2].split()[11:13]) != last:
        last = ticks
        time.sleep(_SAMPLING_INTERVAL)


def _family(pid: int) -> Iterator[int]:
    yield pid
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in listing.read_text().split():
            yield from _family(int(child))
