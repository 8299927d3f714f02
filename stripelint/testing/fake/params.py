"""Reads the form-encoded parameters of a request, and words the errors that Stripe gives."""

import re
from email import message_from_bytes
from typing import Any, TypeAlias
from urllib.parse import parse_qsl

Json: TypeAlias = dict[str, Any]


class Refusal(Exception):  # noqa: N818 - an answer, not a fault of the kit
    """An error response."""

    def __init__(self, message: str, status: int = 400, **details: Any) -> None:
        super().__init__(message)
        self.status = status
        self.details = details
        self.body = {"error": {"type": "invalid_request_error", "message": message, **details}}


class TooLate(Refusal):
    """A sound request that the object's state rules out. Catching this is a common guard."""


class Declined(Refusal):
    """The request was carried out, and the card said no."""


def decode(form: str) -> Json:
    """Turn `a[0][b]=c` into `{"a": [{"b": "c"}]}`. Every leaf stays a string."""
    root: Json = {}
    for name, value in parse_qsl(form, keep_blank_values=True):
        *path, last = re.split(r"\]?\[", name.removesuffix("]"))
        node = root
        for key in path:
            node = node.setdefault(key, {})
        node[last or str(len(node))] = value
    return {key: _with_lists(key, value) for key, value in root.items()}


def decode_upload(content_type: str, body: bytes) -> Json:
    """The fields of a multipart form. Of a file, only its name and size are kept."""
    form = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    fields: Json = {}
    for part in form.walk():
        name = part.get_param("name", header="content-disposition")
        if isinstance(name, str) and isinstance(data := part.get_payload(decode=True), bytes):
            filename = part.get_filename()
            fields[name] = {"filename": filename, "size": len(data)} if filename else data.decode()
    return fields


def _with_lists(name: str, node: Any) -> Any:
    # The keys of metadata are the caller's own, and may be digits.
    if not isinstance(node, dict) or name == "metadata":
        return node
    children = {key: _with_lists(key, value) for key, value in node.items()}
    return list(children.values()) if all(key.isdigit() for key in node) else children


def required(params: Json, name: str) -> Any:
    if params.get(name) in (None, ""):
        raise Refusal(f"Missing required param: {name}.", code="parameter_missing", param=name)
    return params[name]


def integer(params: Json, name: str, default: int | None = None, *, least: int = 0) -> int:
    if default is not None and params.get(name) is None:
        return default
    text = str(required(params, name))
    if not re.fullmatch(r"-?\d+", text):
        raise Refusal(f"Invalid integer: {text}", code="parameter_invalid_integer", param=name)
    if int(text) < least:
        raise Refusal(f"{name} must be at least {least}.", param=name)
    return int(text)


def flag(params: Json, name: str) -> bool:
    return str(params.get(name)).lower() == "true"


def picked(params: Json, *names: str) -> Json:
    """The named parameters that were given. An empty string unsets a field."""
    return {name: params[name] or None for name in names if name in params}


def metadata(params: Json, existing: Json | None = None) -> Json:
    """Metadata after the request: given keys are merged in, and empty ones removed."""
    given = params.get("metadata") or {}
    if params.get("metadata") == "":
        return {}
    if not isinstance(given, dict) or any(isinstance(v, dict | list) for v in given.values()):
        raise Refusal("Metadata must map keys to strings.", param="metadata")
    return {key: str(value) for key, value in ((existing or {}) | given).items() if value != ""}


_NUMBER = re.compile(r"amount_off|.*_(at|by|date|months|redemptions)|iterations|quantity")
_FRACTION = ("percent_off", "percentage")


def typed(value: Any, name: str = "") -> Any:
    """Parameters as the fields that they set. A form has only strings, so the name must tell."""
    if isinstance(value, list):
        return [typed(item, name) for item in value]
    if isinstance(value, dict):
        return value if name == "metadata" else {k: typed(v, k) for k, v in value.items()}
    if value in ("true", "True", "false", "False"):
        return value.lower() == "true"
    if _NUMBER.fullmatch(name) and str(value).isdigit():
        return int(value)
    return float(value) if name in _FRACTION and value else None if value == "" else value
