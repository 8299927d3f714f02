"""Refuses the sources that would overflow the stack of libcst's parser.

The parser is native code that recurses once for each level of the tree, and an overflow there
kills the process. So the depth of the tree is estimated first, from the tokens alone. The estimate
may be too high but never too low. Other errors are left for the parser to find.
"""

from __future__ import annotations

import re
from functools import cache
from itertools import islice

from stripelint.syntax.errors import LoweringError
from stripelint.syntax.lexicon import NAME_CHARACTER

MAX_DEPTH = 1000
"""How deep one expression may be. Each operator, `.name`, call or subscript is a level.

At this depth the parser needs under 2 MB of stack.
"""

NESTING_COST = 10
"""The levels charged for going into brackets, a `lambda` or a `for`, which use far more stack."""

STRING_COST = 0.5
"""The levels charged for a string: libcst nests adjacent ones, and generated files have many."""

MAX_ELIFS = 1000
"""How many `elif`s one chain may have, together with the chains around it."""

MAX_TOKENS = 250_000
"""How many tokens one file may have: some 35,000 lines. Each costs libcst nearly a kilobyte."""

_WORD_OPERATOR = rf"(?:and|or|not|if|await|yield)(?!{NAME_CHARACTER})"
_TEMPLATE = r"""(?i:[ft]r?|r[ft])(?=["'])"""
_NUMBER = r"0[xX][0-9a-fA-F_]+|0[oObB][0-9_]+|[0-9][0-9_]*(?:[eE][0-9_]+)?[jJ]?"
_STRING = "|".join(
    rf"{q}{q}{q}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+(?:{q}{q}{q})?|{q}(?:[^{q}\\\n]++|\\.)*+{q}?"
    for q in "\"'"
)
_IGNORED = rf"""
    [ =]++
  | (?!{_WORD_OPERATOR}|{_TEMPLATE}|(?:lambda|for)(?!{NAME_CHARACTER}))(?![0-9]){NAME_CHARACTER}++
  | {_NUMBER} | \#[^\n]*+ | \\\n
"""
_TOKEN = re.compile(
    rf"""(?:{_IGNORED})*+(?:
        (?P<newline>\n) | (?P<link>[-+*/%@&|^~.]|<<|>>|{_WORD_OPERATOR})
      | (?P<open>[(\[{{]) | (?P<close>[)\]}}]) | (?P<comma>,) | (?P<colon>:) | (?P<semicolon>;)
      | (?P<lambda>lambda) | (?P<for>for) | (?P<template>{_TEMPLATE}) | (?P<string>{_STRING})
      | (?P<end>\Z) | .
    )""",
    re.VERBOSE | re.DOTALL,
)
_BRANCH = re.compile(rf"((?:[ \t\f]|\\\n)*+)(if|elif)(?!{NAME_CHARACTER})")
_ANY_TOKEN = re.compile(rf"{NAME_CHARACTER}++|\#[^\n]*+|{_STRING}|\S", re.DOTALL)


def check_size(text: str) -> None:
    """Raises `LoweringError` if parsing `text` would take too much time and memory."""
    if len(text) > MAX_TOKENS and any(islice(_ANY_TOKEN.finditer(text), MAX_TOKENS, None)):
        raise LoweringError(f"it has more than {MAX_TOKENS:,} tokens")


def check_limits(text: str) -> None:
    """Raises `LoweringError` if `text` is not safe to parse."""
    scanner = _Scanner(text)
    counts_elifs = text.count("elif") > MAX_ELIFS
    while scanner.offset < len(text):
        if counts_elifs:
            scanner.count_branch()
        scanner.group(0)


@cache
def _template_text(quote: str, *, in_format: bool) -> re.Pattern[str]:
    """Matches the literal text of an f-string, up to a replacement field or its own end."""
    brace = "" if in_format else r"|\{\{|\}"
    return re.compile(rf"(?:[^{{}}\\{quote[0]}]++|\\[^{{}}]?|(?!{quote}){quote[0]}{brace})*+")


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.offset = 0
        self._chains: list[tuple[int, int]] = []
        """The indentation of each `if` that may still be open, and the `elif`s to its last arm."""

    def group(self, nesting: int, quote: str = "") -> float:
        """Gives the depth of a logical line or, if nested, of the rest of a pair of brackets.

        `quote` is that of the f-string, if the group is one of its fields.
        """
        self._check(nesting * NESTING_COST)
        text, match = self.text, _TOKEN.match
        # Commas part a group into items, which lie side by side in the tree.
        deepest = links = inner = 0.0
        # The commas in `lambda a, b:` and `for a, b in` do not.
        open_lambdas, has_loop = 0, False
        while token := match(text, self.offset):
            self.offset = token.end()
            kind = token.lastgroup
            if kind == "link":
                links += 1
            elif kind == "string":
                links += STRING_COST
            elif kind == "open":
                links += 1
                inner = max(inner, self.group(nesting + 1) + NESTING_COST)
            elif kind == "close" or kind == "end" or (kind == "newline" and not nesting):
                break
            elif kind == "comma" or kind == "semicolon":
                if not open_lambdas and not has_loop:
                    deepest, links, inner = max(deepest, links + inner), 0, 0
            elif kind == "colon":
                if quote:
                    inner = max(inner, self._fields(nesting, quote, in_format=True))
                    break
                open_lambdas = max(open_lambdas - 1, 0)
            elif kind == "template":
                links += STRING_COST
                inner = max(inner, self._template(nesting))
            elif kind == "lambda":
                links += NESTING_COST
                open_lambdas += 1
            elif kind == "for":
                links += NESTING_COST
                has_loop = True
        deepest = max(deepest, links + inner)
        self._check(deepest)
        return deepest

    def count_branch(self) -> None:
        """Notes the `if` or `elif`, if any, that starts the logical line ahead."""
        branch = _BRANCH.match(self.text, self.offset)
        if branch is None:
            return
        margin, keyword = branch.groups()
        chains = self._chains
        is_elif = keyword == "elif"
        if "\\" in margin:
            # Where such a line is indented to is unclear, so it must not end any chain.
            indentation = chains[-1][0] if chains else 0
        else:
            indentation = len(margin.rpartition("\f")[2])
            while chains and chains[-1][0] >= indentation + is_elif:
                chains.pop()
        count = (chains[-1][1] if chains else 0) + is_elif
        chains.append((indentation, count))
        if count > MAX_ELIFS:
            self.offset = branch.end()
            raise self._error(f"an if statement has more than {MAX_ELIFS} elif branches")

    def _template(self, nesting: int) -> float:
        quote = self.text[self.offset]
        if self.text.startswith(quote * 3, self.offset):
            quote *= 3
        self.offset += len(quote)
        return self._fields(nesting, quote, in_format=False)

    def _fields(self, nesting: int, quote: str, *, in_format: bool) -> float:
        """Reads to the end of an f-string, or of a format specification in it."""
        pattern = _template_text(quote, in_format=in_format)
        deepest = 0.0
        while literal := pattern.match(self.text, self.offset):
            self.offset = literal.end() + 1
            if not self.text.startswith("{", literal.end()):
                break
            deepest = max(deepest, self.group(nesting + 1, quote) + NESTING_COST)
        if not in_format:
            self.offset += len(quote) - 1
        self.offset = min(self.offset, len(self.text))
        return deepest

    def _check(self, depth: float) -> None:
        if depth > MAX_DEPTH:
            raise self._error("an expression is too long or too deeply nested")

    def _error(self, reason: str) -> LoweringError:
        last = self.offset - 1
        line = self.text.count("\n", 0, last) + 1
        return LoweringError(reason, line, last - self.text.rfind("\n", 0, last))
