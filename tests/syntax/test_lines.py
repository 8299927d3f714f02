"""The quick division into logical lines agrees with the tokens."""

import random

from stripelint.syntax.lines import logical_lines, tokens_of
from stripelint.syntax.tokens import Kind, tokenise

PIECES = (
    "a",
    " ",
    "\n",
    "\n",
    "(",
    ")",
    "{",
    "]",
    "#c",
    '"',
    "'",
    '"""',
    'f"',
    "\\",
    "}",
    ":",
    "r",
)


def test_random_text_is_divided_as_its_tokens_are():
    chance = random.Random(0)
    for _ in range(3000):
        text = "".join(chance.choices(PIECES, k=chance.randrange(16)))
        expected, current = [], []
        for token in tokenise(text):
            if token.kind is not Kind.END:
                current.append(token)
            elif current:
                expected.append((current, token.line))
                current = []
        found = []
        for line in logical_lines(text):
            tokens = [*tokens_of(text, line.start, line.first)][:-1]
            comments = tuple(each for each in tokens if each.kind is Kind.COMMENT)
            assert line.comments == comments, text
            assert (line.end > line.start) == (len(comments) < len(tokens)), text
            found += [(tokens, line.last)] if tokens else []
        assert found == expected, text
