"""The query language of the search endpoints."""

import operator
import re
from collections.abc import Callable
from typing import Any

from stripelint.testing.errors import NotModelled
from stripelint.testing.fake.account import Account
from stripelint.testing.fake.params import Json, Refusal, integer, required

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_CLAUSE = re.compile(
    rf"\s*(?:(AND|OR)\s+)?(-?)(\w+)(?:\[({_QUOTED})\])?\s*(:|~|[<>]=?|=)\s*({_QUOTED}|\w+)\s*",
    re.IGNORECASE,
)
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def search(kind: str, url: str, account: Account, params: Json) -> Json:
    """Unlike Stripe's, the results are never behind."""
    query = required(params, "query")
    clauses = _CLAUSE.findall(query)
    joints = {joint.upper() or "AND" for joint, *_ in clauses[1:]}
    if _CLAUSE.sub("", query) or len(joints) > 1:
        raise Refusal(f"The query {query!r} cannot be read.", param="query")
    holds = any if joints == {"OR"} else all
    found = [obj for obj in account.all(kind) if holds(_holds(obj, *c[1:]) for c in clauses)]
    start = integer(params, "page", 0)
    end = start + integer(params, "limit", 10, least=1)
    return {
        "object": "search_result",
        "data": found[start:end],
        "has_more": end < len(found),
        "next_page": str(end) if end < len(found) else None,
        "url": url,
    }


def _holds(obj: Json, negation: str, field: str, key: str, relation: str, wanted: str) -> bool:
    value = obj.get(field, obj.get(f"_{field}", ...))
    if value is ...:
        raise NotModelled(f"The fake Stripe cannot search for a {obj['object']} by {field}.")
    if key:
        value = (value or {}).get(_unquoted(key))
    if wanted.lower() == "null" or value is None:
        matches = wanted.lower() == "null" and not value
    elif relation in _ORDERS:
        matches = _ORDERS[relation](value, integer({field: _unquoted(wanted)}, field))
    else:
        compare = operator.contains if relation == "~" else operator.eq
        matches = compare(str(value).lower(), _unquoted(wanted).lower())
    return matches != bool(negation)


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] in "'\"" else text
