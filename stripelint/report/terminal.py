"""Colour, wrapping and escaping for text that a person reads."""

import re
import textwrap
import unicodedata
from dataclasses import dataclass

import colorama

BOLD = colorama.Style.BRIGHT
DIM = colorama.Style.DIM
RED = colorama.Fore.RED
YELLOW = colorama.Fore.YELLOW
GREEN = colorama.Fore.GREEN
CYAN = colorama.Fore.CYAN

MAX_WIDTH = 100
# GitHub Actions obeys a line of its log that starts with `::`, or that holds `##[`.
_COMMAND = re.compile(r"(?<!\S):(?=:)|(?<=##)\[")


@dataclass(frozen=True, slots=True)
class Style:
    """What the destination can show."""

    colour: bool = False
    width: int = MAX_WIDTH

    def paint(self, text: str, *codes: str) -> str:
        """Return text in the given colours, if the destination shows colour."""
        return f"{''.join(codes)}{text}{colorama.Style.RESET_ALL}" if self.colour else text

    def wrap(self, text: str, first: str = "", rest: str | None = None) -> list[str]:
        """Escape and wrap text behind the prefixes. Names and paths are never split."""
        return textwrap.wrap(
            _COMMAND.sub(lambda found: rf"\x{ord(found[0]):x}", escape(text)),
            width=self.width,
            initial_indent=first,
            subsequent_indent=" " * len(first) if rest is None else rest,
            break_long_words=False,
            break_on_hyphens=False,
        )


def escape(text: str) -> str:
    """Spell out every character that could move the cursor, reorder the line or hide in it."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def columns(text: str) -> int:
    """Return the number of terminal cells that escaped text fills."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if not unicodedata.combining(character)
    )
