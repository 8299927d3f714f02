"""What the bytes of a file show about its part in a service.

These only sort files. What a function does is for the interpreter to say.
"""

import re
from collections.abc import Iterable
from typing import TypeAlias

Pattern: TypeAlias = re.Pattern[bytes]

# A tuple holds alternatives. Apart, each starts with a literal, which makes a search quick.
ROUTES = tuple(
    map(
        re.compile,
        (
            rb"\n[ \t]*@[\w.]+\.(?:route|api_route|post|get)\(",
            rb"urlpatterns|csrf_exempt|add_url_rule|add_api_route|def do_POST",
            rb"def \w+\(\s*(?:self,\s*)?(?:req(?:uest)?\b|event\b[^)]*\bcontext\b)",
        ),
    )
)
USES_STRIPE = re.compile(rb"import (?:\w+, *)*stripe\b|from (?:dj)?stripe\b")
CREATES = re.compile(rb"stripe\.[\w.]+\.create\b")
VERIFIES = (
    re.compile(rb"construct_event|parse_event_notif|[sS]tripe-[sS]ignature|STRIPE_SIGNATURE"),
)
EVENT_TYPE = re.compile(
    rb"""["'](?:v1\.)?(?:checkout\.session|payment_intent|customer\.subscription|invoice|charge)\."""
    rb"(?:completed|succeeded|payment_|paid|refunded|created|updated|deleted|async_)"
)
THIN_EVENT = re.compile(
    rb"""["']v[12]\.(?:[a-z]|["'])|EventNotification|parse_event_notif|parse_thin|notification_handler"""
    rb"|related_object|V[12][A-Z]\w+Event"
)
CREATES_TABLE = re.compile(rb"create\s+table", re.IGNORECASE)
DEFINES_TABLE = (
    CREATES_TABLE,
    re.compile(rb"__tablename__|create_table|models\.Model\)|table=True"),
)

_BACKGROUND = re.compile(rb"@(?:[\w.]+[._])?(?:task|actor|job|receiver)\b")
_DEFINITION = re.compile(rb"(?:def|class) (\w+) *[(:]")
_ANY_PROGRAM = frozenset(b"main handler lambda_handler health Config Meta __init__".split())
_TABLE = re.compile(
    rb"""(?i:create\s+table\s+(?:if\s+not\s+exists\s+)?)(?:\S+\.)?["`\[]?(\w+)"""
    rb"""|(?:__tablename__ *= *|create_table\(\s*)["'](\w+)"""
    rb"|class (\w+)\([^)]*(?:models\.Model|table=True)\)|\bmodel (\w+) \{"
)


def has_entry_point(data: bytes) -> bool:
    return _holds(data, (*ROUTES, _BACKGROUND))


def serves_stripe(data: bytes) -> bool:
    return b"stripe" in data.lower() and _holds(data, ROUTES) and bool(payment_terms(data))


def is_webhook(data: bytes) -> bool:
    return _holds(data, VERIFIES) or (_holds(data, [EVENT_TYPE]) and _holds(data, ROUTES))


def payment_terms(data: bytes) -> set[bytes]:
    """Return the functions, event types and calls of a file that takes part in payments."""
    terms = {*(quoted[1:] for quoted in EVENT_TYPE.findall(data)), *CREATES.findall(data)}
    if terms or _holds(data, VERIFIES):
        terms |= set(_DEFINITION.findall(data)) - _ANY_PROGRAM
    return terms


def tables(data: bytes) -> set[bytes]:
    """Return the tables that a schema, a migration or a module of models defines."""
    return {b"".join(groups).lower() for groups in _TABLE.findall(data)}


def _holds(data: bytes, patterns: Iterable[Pattern]) -> bool:
    return any(pattern.search(data) for pattern in patterns)
