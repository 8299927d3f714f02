"""The short cuts of a search never change its answer."""

import random
import re

import pytest

from stripelint.project.needles import candidates
from stripelint.project.searches import Haystack, Query

WORDS = ("paid", "PAID", "pain", "order", " ", "_", ".")
SHAPES = ("{}{}", "(?:{}|{})", "(?:{})?{}", "({})+{}", "(?i:{}){}", "(?!{}){}", r"{}\w*{}")


def random_pattern(chance: random.Random, depth: int = 3) -> str:
    if not depth or chance.random() < 0.2:
        return chance.choice((*WORDS, "pai[dn]", "[pP]", "[^p]"))
    return chance.choice(SHAPES).format(*(random_pattern(chance, depth - 1) for _ in range(2)))


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        (rb"(?m)^[^#]*CsrfView", "a"),
        (rb"def \S*(?:[Ss]uccess|[Cc]onfirm)", "b"),
        (rb"(?i)csrfview|V[12]\w+Event", "ac"),
        (rb"(?:optional)?\d+", "abc"),
        (rb"payment|\d", "abc"),
    ],
)
def test_files_are_ruled_out_by_their_words(pattern: bytes, left: str) -> None:
    files = {"a": b"# CsrfView Success", "b": b"def f(): Confirm Event", "c": b"V2 Event"}

    def holding(text, ignores_case, among):
        return [f for f in among if re.search(re.escape(text), files[f], re.I * ignores_case)]

    assert "".join(sorted(candidates(pattern, 0, files, holding))) == left


def test_random_searches_agree_with_plain_ones() -> None:
    chance = random.Random(0)
    files = {str(n): "".join(chance.choices(WORDS, k=8)).encode() for n in range(90)}
    haystack = Haystack("", files, files.__getitem__)
    for _ in range(300):
        flags = chance.choice([0, re.IGNORECASE])
        word, pattern = "".join(chance.choices(WORDS, k=2))[1:], random_pattern(chance)
        for kind, text, source in (("word", word, re.escape(word)), ("pattern", pattern, pattern)):
            plain = {
                name for name, data in files.items() if re.search(source.encode(), data, flags)
            }
            assert set(haystack.search(Query(kind, text, flags))) == plain, text
