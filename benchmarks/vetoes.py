"""Switches off each condition of the judging code, and each guess from a name, to see what changes.

    python -m benchmarks.vetoes --right tests/exams/*/*.toml --others CLONE...

A program is a folder, or the correct application of an exam paper. A condition is needed once a
program whose verdicts are right gets others without it, and is not tried again.
"""

import argparse
import os
import signal
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from importlib import import_module
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from benchmarks.conditions import Switchboard
from benchmarks.folders import temporary

if TYPE_CHECKING:
    from benchmarks.rejudging import Subject

JUDGING = (
    "early_events failures flows guards harms late_events marks other_writers overlap repeats "
    "rivals swallowing work"
).split()
GUESSES = "guesses"

_Change: TypeAlias = tuple[int, list[str]]


def changes(board: Switchboard, subject: "Subject", settled: Collection[int]) -> Iterator[_Change]:
    """Each condition without which a program gets other verdicts, with those gained and lost."""
    board.off, board.fired = (), set()
    start = time.process_time()
    surveys = subject.follow()
    # A guess that the interpreter makes changes the graph, which must then be made again.
    in_following = set(board.fired)
    usual = subject.judge(surveys)
    patience = 1 + 3 * (time.process_time() - start)

    def search(tried: list[int]) -> Iterator[_Change]:
        """Most change nothing, so they are switched off together, and halved if something does."""
        board.off = set(tried)
        found = {*usual, "no end"}
        with _for_at_most(patience):
            found = subject.judge(surveys if in_following.isdisjoint(tried) else subject.follow())
        if found == usual:
            return
        if len(tried) == 1:
            yield tried[0], [f"{'-+'[each in found]} {each}" for each in sorted(found ^ usual)]
        else:
            yield from search(tried[: len(tried) // 2])
            yield from search(tried[len(tried) // 2 :])

    fired = set(board.fired)
    by_function: dict[object, list[int]] = {}
    for number in sorted(fired.difference(settled)):
        by_function.setdefault(board.conditions[number][:2], []).append(number)
    # Two conditions of one function would often make up for each other.
    for group in zip_longest(*by_function.values()):
        tried = (number for number in group if number is not None)
        yield from search(sorted(tried, key=in_following.__contains__))
    board.fired = fired


class _Overdue(BaseException):
    """No `Exception`, which the analysis would contain."""


@contextmanager
def _for_at_most(seconds: float) -> Iterator[None]:
    """Without one of its conditions, a loop may never end."""

    def interrupt(*_: object) -> None:
        raise _Overdue

    signal.signal(signal.SIGVTALRM, interrupt)
    with suppress(_Overdue):
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _folder(program: Path) -> AbstractContextManager[Path]:
    from benchmarks import exam

    if program.is_dir():
        return nullcontext(program.resolve())
    return temporary(exam.read(program).files)


def ablate(board: Switchboard, right: Sequence[Path], others: Sequence[Path]) -> None:
    from benchmarks.rejudging import Subject

    needed: set[int] = set()
    changing: set[int] = set()
    fired: set[int] = set()
    for program in (*right, *others):
        with _folder(program) as root, closing(Subject(root)) as subject:
            for number, lines in changes(board, subject, frozenset(needed)):
                (needed if program in right else changing).add(number)
                print(f"{board.conditions[number]}, in {program}", *lines, sep="\n  ", flush=True)
        fired |= board.fired
    for number, condition in enumerate(board.conditions):
        if number not in needed | changing:
            print(f"{condition}: {'changes nothing' if number in fired else 'never fires'}")
    print(
        f"{len(board.conditions)} conditions: {len(needed)} needed, {len(changing)} to be read,",
        f"{len(fired - needed - changing)} change nothing,",
        f"{len(board.conditions) - len(fired)} never fire",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Switch off each veto, and print what changes.")
    parser.add_argument("--right", nargs="*", type=Path, default=[], help="whose verdicts hold")
    parser.add_argument("--others", nargs="*", type=Path, default=[], help="whose may be wrong")
    parser.add_argument("--only", nargs="+", choices=[*JUDGING, GUESSES], help="these modules")
    arguments = parser.parse_args()
    for each in (*arguments.right, *arguments.others):
        if not each.exists():
            parser.error(f"{each} does not exist")
    # With a core to spare, forks would follow some entry points, and their guesses go unseen.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    chosen = arguments.only or [*JUDGING, GUESSES]
    modules = [f"stripelint.delivery.{name}" for name in JUDGING if name in chosen]
    predicates = [f"stripelint.{GUESSES}"] if GUESSES in chosen else []
    board = Switchboard(modules, predicates)
    sys.meta_path.insert(0, board)
    for name in (*modules, *predicates):
        import_module(name)
    ablate(board, arguments.right, arguments.others)


if __name__ == "__main__":
    main()
