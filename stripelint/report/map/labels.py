"""The wording that the table and the graph share."""

from collections.abc import Sequence

from stripelint.delivery.verdicts import Status
from stripelint.report.map.data import Event, Handler, MoneyCall, Note

NOTHING_FOUND = "No webhook handlers or money-moving calls were found."


def event_types(handler: Handler, event: Event, limit: int) -> list[str]:
    if event.types:
        return shortened(event.types, limit)
    return ["(any other event)" if len(handler.events) > 1 else "(any event)"]


def keys(call: MoneyCall) -> str:
    return " or ".join(call.keys) or ("none" if call.mark.status is Status.BROKEN else "not seen")


def statement(note: Note) -> str:
    return f"{note.code} {note.text}".lstrip()


def shortened(lines: Sequence[str], limit: int) -> list[str]:
    if len(lines) <= limit:
        return list(lines)
    return [*lines[: limit - 1], f"and {len(lines) - limit + 1} more"]
