"""Thin events, which name their object and do not carry it."""

from datetime import UTC, datetime

from stripelint.testing.fake.params import Json
from stripelint.testing.fake.shapes import url_of

_PREFIXES = ("v1.", "v2.")


def is_thin(event_type: str) -> bool:
    return event_type.startswith(_PREFIXES)


def type_of(event_type: str) -> str:
    return event_type if is_thin(event_type) else f"v1.{event_type}"


def notification(event: Json) -> Json:
    obj, time = event["data"]["object"], datetime.fromtimestamp(event["created"], UTC)
    url = url_of(obj)
    return {
        "id": event["id"],
        "object": "v2.core.event",
        "type": type_of(event["type"]),
        "livemode": False,
        "created": f"{time:%Y-%m-%dT%H:%M:%S}.000Z",
        "context": None,
        "reason": None,
        "related_object": url and {"id": obj["id"], "type": obj["object"], "url": url},
    }
