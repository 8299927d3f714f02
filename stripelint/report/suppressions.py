"""Reading the comments that hide findings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from stripelint import catalogue
from stripelint.report.outline import Outline
from stripelint.syntax.tokens import Token

MENTION = re.compile(rb"stripelint[ \t]*:|(?i:noqa)[ \t]*:[\w, \t]*PAY")
"""Matches in every file that holds a suppression."""

# Other tools' verbs are matched too, to say that they do nothing here.
_DIRECTIVE = re.compile(
    r"""
    \#[ \t]* (?:
        stripelint[ \t]*:[ \t]* (?P<verb>(?i:ign|disable|skip|noqa|off\b|allow|suppress)[\w-]*)
        (?:[ \t]*\[(?P<rules>[^]\#]*)\])?
      | (?i:noqa)[ \t]*:[ \t]* (?P<noqa>(?:[A-Z]+[0-9]*\b[, \t]*)+)
    )
    """,
    re.VERBOSE,
)
_OURS = re.compile(r"PAY\d*")
_VERBS = ("ignore", "ignore-file")


@dataclass(frozen=True, slots=True, kw_only=True)
class Suppression:
    """One directive in a comment."""

    line: int
    column: int
    codes: tuple[str, ...]
    """The rules that it names and that exist."""
    reach: range
    """The lines that it speaks for."""
    whole_file: bool = False
    reason: str = ""
    faults: tuple[str, ...] = ()
    """What is wrong with it, in sentences."""

    def covers(self, line: int) -> bool:
        return self.whole_file or line in self.reach


def parse(text: str) -> list[Suppression]:
    """Return the suppressions in Python source, in order. A bare `noqa` is not one."""
    return read(Outline(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")))


def read(outline: Outline) -> list[Suppression]:
    """As `parse`, for source that is already scanned."""
    return [found for comment in outline.comments for found in _directives(comment, outline)]


def _directives(comment: Token, outline: Outline) -> Iterator[Suppression]:
    for match in _DIRECTIVE.finditer(comment.text):
        # A directive that trails commented-out code is not meant for the code below it.
        leads = match.start() == 0 and not match["noqa"]
        statement = outline.following(comment.line) if leads else outline.at(comment.line)
        suppression = partial(
            Suppression,
            line=comment.line,
            column=comment.column + match.start(),
            reach=outline.reach(statement) if statement else range(0),
            reason=comment.text[match.end() :].partition(" # ")[0].strip(" \t-:"),
        )
        words = (match["noqa"] or match["rules"] or "").replace(",", " ").split()
        if match["noqa"]:
            words = [word for word in words if _OURS.fullmatch(word)]
        elif match["verb"] not in _VERBS:
            fault = f"`{match['verb']}` is neither `ignore` nor `ignore-file`."
            yield suppression(codes=(), faults=(fault,))
            continue
        elif not words:
            fault = f"Name the rules in brackets, as in `{match['verb']}[PAY301]`."
            yield suppression(codes=(), faults=(fault,))
        if words:
            codes, faults = _resolve(words)
            yield suppression(codes=codes, faults=faults, whole_file=match["verb"] == "ignore-file")


def _resolve(words: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    codes, faults = [], []
    for word in words:
        try:
            codes.append(catalogue.find(word).code)
        except catalogue.UnknownRuleError as error:
            faults.append(str(error))
    return tuple(dict.fromkeys(codes)), tuple(faults)
