"""Where every watcher reports its operations, and learns which of them must fail."""

from stripelint.testing.operations import Operation
from stripelint.testing.stage import Stage

INJECTED = "The store is unavailable (injected by stripelint.testing)."

stages = [Stage([])]
"""Watchers report to the last. A connection may outlive the check that saw it opened."""


def fails(operation: Operation | None) -> bool:
    """Wait until an operation may run, and tell whether it must fail instead."""
    return bool(operation and stages[-1].reach(operation))


async def fails_async(operation: Operation | None) -> bool:
    return bool(operation and await stages[-1].reach_async(operation))
