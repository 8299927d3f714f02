"""Moves the application's clock to the time of Stripe's last retry."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from stripelint.testing.stage import Stage

HOURS = 71
"""Just short of three days, so that a marker which is kept for three days counts."""


@contextmanager
def days_later(stage: Stage) -> Iterator[None]:
    try:
        import time_machine
    except ImportError:
        raise ImportError(
            "The kit needs time-machine: install stripelint's `testing` extra."
        ) from None

    with time_machine.travel(time.time() + HOURS * 3600), patch.object(stage, "days_later", set()):
        yield
