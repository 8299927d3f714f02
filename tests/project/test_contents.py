import re
from collections.abc import Callable
from pathlib import Path

import pytest

from stripelint.project import MAX_FILE_SIZE, Project, SourceError

Tree = Callable[..., Path]


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"\xef\xbb\xbfa\r\nb\rc\x0c\n", "a\nb\nc\x0c\n"),
        (b"\xef\xbb\xbf# coding: utf-8\n\xc3\xa9", "# coding: utf-8\né"),
        (b"#!python\n# -*- coding: latin-1 -*-\n\xe9", "#!python\n# -*- coding: latin-1 -*-\né"),
        (b"# coding: utf-8-unix\n\xc3\xa9", "# coding: utf-8-unix\né"),
        (b"x = 1\n# coding: latin-1\n\xc3\xa9", "x = 1\n# coding: latin-1\né"),
    ],
)
def test_python_is_decoded_as_the_interpreter_does(tree: Tree, data: bytes, text: str) -> None:
    assert Project(tree({"a.py": data})).text("a.py") == text


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"\xe9", "line 1 is not valid UTF-8"),
        (b"a\r\nb\r\n# caf\xe9\r\n", "line 3 is not valid UTF-8"),
        (b"a\0b", "binary"),
        (b"# coding: klingon\n", "known encoding"),
        (b"# coding: hex\n", "known encoding"),
        ("x = 1".encode("utf-16"), "UTF-16"),
    ],
)
def test_undecodable_python(tree: Tree, data: bytes, reason: str) -> None:
    with pytest.raises(SourceError) as caught:
        Project(tree({"a.py": data})).text("a.py")
    assert reason in caught.value.reason


def test_schemas_are_decoded_leniently(tree: Tree) -> None:
    project = Project(tree({"a.sql": "UNIQUE\r\n".encode("utf-16"), "b.sql": b"-- \xe9\nUNIQUE"}))
    assert project.text("a.sql") == "UNIQUE\n"
    assert project.text("b.sql").endswith("\nUNIQUE")


def test_file_is_read_once(tree: Tree) -> None:
    project = Project(tree({"a.py": "before"}))
    project.data("a.py")
    tree({"a.py": "after"})
    assert project.text("a.py") == "before"


def test_oversized_file_is_searched_but_not_loaded(tree: Tree) -> None:
    padding = b"#" * MAX_FILE_SIZE
    project = Project(tree({"big.py": padding + b"Stripe", "data.py": padding + b"#"}))
    assert project.matching(re.compile(b"Str.pe")) == ["big.py"]
    assert project.containing("stripe", ignore_case=True) == ["big.py"]
    assert project.unreadable() == {}
    with pytest.raises(SourceError, match="larger than 2 MB"):
        project.text("big.py")


def test_searches_cover_sources_only(tree: Tree) -> None:
    project = Project(tree({"a.py": "STRIPE_KEY", "b.py": "stripe", "test_a.py": "stripe"}))
    assert project.containing("stripe") == ["b.py"]
    assert project.containing("Stripe", ignore_case=True) == ["a.py", "b.py"]
    assert project.matching(re.compile(b"[A-Z]+_KEY")) == ["a.py"]


def test_defining(tree: Tree) -> None:
    files = {
        "a.py": "class Order:\n    async def pay(self): ...\n    def pay(self): ...",
        "b.py": "def pay[T](x): ...\nclass Café(Base): ...",
        "c.py": "pay(Order)\ndef payout(): ...\n# a subclass Order: no\nundef pay()",
    }
    project = Project(tree(files))
    assert project.defining("pay") == ["a.py", "b.py"]
    assert project.defining("Order") == ["a.py"]
    assert project.defining("Café") == ["b.py"]


def test_searches_pass_over_comments_and_docstrings(tree: Tree) -> None:
    said = '"""refund"""\ndef f():  # refund\n    """\n    def refund(): ...\n    """\n'
    meant = 'x = f(\n    """\n    refund # 1\n    """\n)\n'
    project = Project(tree({"said.py": said, "meant.py": meant}))
    assert project.containing("refund") == project.matching(re.compile(rb"ref.nd")) == ["meant.py"]
    assert project.defining("refund") == []
    assert project.commenting(re.compile(rb"# refund")) == ["said.py"]
