"""Takes out of a value what differs from run to run by chance: the time, and random ids."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any
from uuid import UUID

from stripelint.testing.fake.account import DAY

NEW = "new"
_UUID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+(Z|[+-][\d:]+)?)?")
_YEARS = 2 * 365 * DAY
"""A number as near as this to the clock's reading is taken for a time."""
# From a clock in the westernmost time zone to Stripe's last retry.
_NOW = range(-1, 5)


def steady(value: Any, now: float) -> Any:
    if isinstance(value, dict):
        return {name: steady(inner, now) for name, inner in value.items()}
    if isinstance(value, list):
        return [steady(inner, now) for inner in value]
    if isinstance(value, UUID) or (isinstance(value, str) and _UUID.fullmatch(value)):
        return NEW
    seconds = _seconds(value)
    if seconds is not None and (abs(seconds - now) < _YEARS or not isinstance(value, int | float)):
        days = round((seconds - now) / DAY)
        return "now" if days in _NOW else f"{days:+} days"
    return bytes(value) if isinstance(value, memoryview) else value


def _seconds(value: Any) -> float | None:
    if isinstance(value, str) and _TIME.fullmatch(value):
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    if isinstance(value, datetime):
        return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day, 12, tzinfo=UTC).timestamp()
    return float(value) if isinstance(value, int | float) else None
