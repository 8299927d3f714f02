"""The text of hovers and code lenses. What comes from the analysed code never becomes markup."""

import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Confidence, Finding
from stripelint.report.map.data import Handler, Mark
from stripelint.report.map.labels import shortened, statement
from stripelint.report.map.marks import worst
from stripelint.report.terminal import escape

Quote: TypeAlias = Callable[[str], str]

_REASONS = 3
_CODE = re.compile(r"((?<!`)`[^`]+`(?!`))")
# What opens inline markup, an icon or a bare link, and what opens a block at the start of a line.
_MARKUP = re.compile(
    r"[\\`*\[\]<>&~|$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?i:(?<=www)\.)|^[#+=-]|(?<=\d)[.)](?= |$)"
)


def markdown(text: str) -> str:
    """Keep the code spans of a message, and make the rest mean only itself."""
    parts = _CODE.split(escape(text).strip())
    parts[::2] = [_MARKUP.sub(r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)


def about_finding(finding: Finding, quote: Quote) -> str:
    rating = "" if finding.confidence is Confidence.HIGH else f" ({finding.confidence} confidence)"
    paragraphs = [f"{finding.code} {finding.name}{rating}: {quote(finding.message)}"]
    if finding.sequence:
        steps = enumerate(finding.sequence, start=1)
        paragraphs += ["How it breaks:", "\n".join(f"{n}. {quote(step)}" for n, step in steps)]
    notes = (("Fix", finding.fix), ("Doubt", finding.doubt))
    return "\n\n".join([*paragraphs, *(f"{label}: {quote(text)}" for label, text in notes if text)])


def about_handler(handler: Handler, quote: Quote) -> str:
    def paragraphs() -> Iterator[str]:
        for hazard, mark in _marks(handler).items():
            reasons = [f"{each.place}: {statement(each)}" for each in mark.reasons]
            yield f"{hazard.capitalize()}: {mark.status}"
            yield "\n".join(f"- {quote(each)}" for each in shortened(reasons, _REASONS))

    return "\n\n".join(paragraphs())


def lens_title(handler: Handler) -> str:
    return " · ".join(f"{hazard}: {mark.status}" for hazard, mark in _marks(handler).items())


def _marks(handler: Handler) -> dict[Hazard, Mark]:
    """For each hazard, the gravest mark of any event."""
    events = handler.events
    return {hazard: worst(each.marks[hazard] for each in events) for hazard in Hazard if events}
