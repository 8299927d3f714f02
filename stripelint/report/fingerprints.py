"""Recognising a finding again after the code around it has changed."""

import hashlib
import keyword
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import TypeAlias

from stripelint.findings import Finding
from stripelint.report.masking import Masker
from stripelint.report.outline import Outline, Outlines
from stripelint.report.selection import UNANALYSED_FILE
from stripelint.syntax.secrets import likeness
from stripelint.syntax.tokens import Kind, Token

# Formatters add and remove these.
_LAYOUT = frozenset("(),")
_EVENT_TYPE = re.compile(r"[a-z_]+(\.[a-z_]+)+")


@dataclass(frozen=True, slots=True, kw_only=True)
class Identity:
    """What stays the same about a finding. The hashes depend on no path and no line number."""

    file: Path
    """Absolute."""
    fingerprint: str
    """Of the rule, the function and the statement. Identical defects share it."""
    statement: str
    """Of the rule and the statement, which a renamed function keeps."""
    context: str
    """Of the statement before, which helps to tell identical defects apart."""
    occurrence: int
    """Among the places in this file with this fingerprint, counting from 1."""
    handler_file: Path | None
    events: tuple[str, ...]
    subject: str
    """Of what is exposed there. For a file that was not analysed, that is all its code."""
    way: str
    """Of the statements that lead to it, which also help to tell identical defects apart."""


Identities: TypeAlias = Mapping[Finding, Callable[[], Identity]]
"""Worked out when asked for: scanning the files takes longer than the rest of a cached run."""


def identify(
    findings: Sequence[Finding], root: Path, outlines: Outlines, masker: Masker
) -> Identities:
    """Return the identity of each finding of the project at `root`."""
    everything = cache(lambda: _identify(findings, root, outlines, masker))

    def identity(finding: Finding) -> Identity:
        return everything()[finding]

    return {finding: partial(identity, finding) for finding in findings}


def _identify(
    findings: Iterable[Finding], root: Path, outlines: Outlines, masker: Masker
) -> dict[Finding, Identity]:
    @cache
    def essence(path: str, line: int, column: int) -> tuple[list[str], list[str]]:
        before, statement = _statements(outlines[path], line, column)
        return _essence(before, masker), _essence(statement, masker)

    seen: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    identities = {}
    for finding in sorted(findings, key=lambda finding: (finding.line, finding.column)):
        exposure, file = finding.exposure, root / finding.path
        before, statement = essence(finding.path, finding.line, finding.column)
        subject = [masker.mask(exposure.subject)]
        if finding.code == UNANALYSED_FILE:
            before, statement, subject = [], [], _contents(file, outlines[finding.path])
        fingerprint = digest(finding.code, finding.function, *statement)
        seen[finding.path, fingerprint].add(finding.line)
        way = (word for step in exposure.way[1:] for words in essence(*step) for word in words)
        identities[finding] = Identity(
            file=file,
            fingerprint=fingerprint[:16],
            statement=digest(finding.code, *statement)[:16],
            context=digest(*before)[:8],
            occurrence=len(seen[finding.path, fingerprint]),
            handler_file=root / exposure.way[0].path if exposure.way else None,
            events=tuple(map(masker.mask, exposure.events)),
            subject=digest(*subject)[:8],
            way=digest(*way)[:8],
        )
    return identities


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()


def _contents(file: Path, outline: Outline) -> list[str]:
    """Return what changes with a file's code, but not with its comments or layout."""
    if not outline.statements:
        return [str(_size(file))]
    return [
        f"{likeness(token.text)} {len(token.text.split())}"
        if token.kind is Kind.STRING
        else token.text
        for statement in outline.statements
        for token in statement.tokens
        if token.text not in _LAYOUT
    ]


def _size(file: Path) -> int:
    """Without white space, which a checkout may change. The file may be of any size."""
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                blocks = iter(lambda: stream.read(1 << 20), b"")
                return sum(len(block.translate(None, b" \t\r\n")) for block in blocks)
    return 0


def _statements(
    outline: Outline, line: int, column: int
) -> tuple[Sequence[Token], Sequence[Token]]:
    """Return the tokens of the statement before the one at a place, and those of that one."""
    statement = outline.at(line)
    if statement is None:
        return (), ()
    above = outline.preceding(statement.first)
    earlier = list(above.parts()) if above else []
    before = earlier[-1] if earlier else ()
    own: tuple[Token, ...] = ()
    for part in statement.parts():
        if own and (part[0].line, part[0].column) > (line, column):
            break
        before, own = own or before, part
    return before, own


def _essence(tokens: Sequence[Token], masker: Masker) -> list[str]:
    """Return what a formatter leaves alone. Strings that are joined count as one."""
    words = (word for word in _words(tokens, masker) if word not in _LAYOUT)
    return [word for word, run in groupby(words) for _ in ([word] if word == '"' else run)]


def _words(tokens: Sequence[Token], masker: Masker) -> Iterator[str]:
    for index, token in enumerate(tokens):
        if token.kind is Kind.STRING:
            # A weak secret could be guessed from its hash, so only keys and event types count.
            quoted = f'"{token.text}"'
            is_name = _EVENT_TYPE.fullmatch(token.text) or _is_key(tokens, index)
            yield quoted if is_name and masker.mask(quoted) == quoted else '"'
        elif token.text[0].isdigit():
            yield token.text.lower()
        else:
            yield "if" if token.text == "elif" else token.text


def _is_key(tokens: Sequence[Token], index: int) -> bool:
    if not 2 <= index < len(tokens) - 1:
        return False
    owner, opener, _, closer = tokens[index - 2 : index + 2]
    is_subscript = owner.text in ("]", ")") or (
        owner.kind is Kind.WORD and not keyword.iskeyword(owner.text)
    )
    return is_subscript and (opener.text, closer.text) == ("[", "]")
