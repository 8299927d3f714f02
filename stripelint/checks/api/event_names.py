"""Strings that a handler takes for event types, and the real types that they are nearly."""

import difflib
import re

from stripelint.delivery.flows import Flow
from stripelint.graph.values import Site
from stripelint.libraries.stripe import stripe_api, thin
from stripelint.libraries.stripe.stripe_api import is_stripe_type
from stripelint.libraries.stripe.thin import Form
from stripelint.project import Project

_SYNONYMS = {
    "cancelled": ("canceled", "deleted"),
    "canceled": ("deleted",),
    "failed": ("payment_failed", "async_payment_failed"),
    "payment_failed": ("failed", "async_payment_failed"),
    "succeeded": ("payment_succeeded", "completed"),
    "success": ("succeeded", "payment_succeeded", "completed"),
    "payment_success": ("payment_succeeded",),
    "payment_succeeded": ("succeeded", "async_payment_succeeded"),
    "completed": ("succeeded",),
    "complete": ("completed",),
    "disputed": ("dispute.created",),
}
_MAX_TYPOS = 2


def nearest(text: str, form: Form) -> str | None:
    """The type that `text` is a slip for. A name that is merely unknown may be a new type."""
    if is_stripe_type(text) or not re.fullmatch(r"[\w.\[\]\- ]{8,100}", text):
        return None
    bare = re.sub(r"(?i)^v\d[._]", "", text)
    if form is Form.SNAPSHOT and bare == text:
        return _among(text, sorted(stripe_api.event_types()))
    known = sorted(stripe_api.thin_event_types())
    spellings = (text, *(prefix + bare for prefix in (*thin.PREFIXES, "v2.core.")))
    exact = next((each for each in spellings if each in known), None)
    return exact or next(filter(None, (_among(each, known) for each in spellings[:3])), None)


def _among(text: str, known: list[str]) -> str | None:
    version = text[:3] if text.startswith(thin.PREFIXES) else ""
    stem, _, action = text.removeprefix(version).rpartition(".")
    guesses = [
        f"{version}{prefix}{stem}.{each}"
        for prefix in ("", "customer.", "charge.", "checkout.")
        for each in (action, f"{action.removesuffix('e')}ed", *_SYNONYMS.get(action, ()))
    ]
    if found := next((each for each in guesses if each in known), None):
        return found
    if found := next((each for each in known if _letters(each) == _letters(text)), None):
        return found
    # `created` and `updated` are near each other too, so a real word is never a typo.
    words = {word for each in known for word in re.split(r"[\W_]+", each)}
    if set(re.split(r"[\W_]+", text)) <= words:
        return None
    close = difflib.get_close_matches(text, known, n=1, cutoff=0.85)
    return close[0] if close and _typos(text, close[0]) <= _MAX_TYPOS else None


def spelled_at(project: Project, flow: Flow, text: str) -> list[Site]:
    """Where the string is written, nearest first. A table's keys know only their look-up."""
    seen = flow.entry.named_types.get(text) or flow.entry.site
    quoted = re.compile(rf"[\"']{re.escape(text)}[\"']")
    places = [
        Site(path, number, match.start() + 1, seen.function if path == seen.path else "")
        for path in filter(project.data, sorted(flow.files & set(project.containing(text))))
        for number, line in enumerate(project.text(path).split("\n"), 1)
        if (match := quoted.search(line.partition("#")[0]))
    ]
    return sorted(places, key=lambda p: (p.path != seen.path, abs(p.line - seen.line))) or [seen]


def _letters(text: str) -> str:
    return re.sub(r"[^a-z\d]", "", text.lower())


def _typos(one: str, other: str) -> int:
    edits = difflib.SequenceMatcher(None, one, other).get_opcodes()
    return sum(max(i2 - i1, j2 - j1) for tag, i1, i2, j1, j2 in edits if tag != "equal")
