"""Find the modules that a file names, from its bytes: in imports, and in dotted strings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

AFTER_NAME = rb"""\b[\w.:()]*(?:[ \t]+(?:import|as)\b|[ \t]*(?:[,)#;\\]|\r?$)|["'])"""
"""What follows any part of a reference. A search for a name and this is a quick first test."""

_STATEMENT = re.compile(
    rb"^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]*(\([^)]*\)|(?:\\\r?\n|[^\r\n#;])+)",
    re.MULTILINE,
)
_COMMENT_OR_ALIAS = re.compile(rb"#.*|\bas\s+\w+")
_NAME = re.compile(rb"[\w.]+")
# As in `include("shop.urls")` and `"shop.main:app"`.
_DOTTED_STRING = re.compile(rb"""["']([A-Za-z_]\w*(?:\.\w+)+)(?::[\w.()]+)?["']""")
_APPS = re.compile(rb"_APPS\b[^\n\[(]*[\[(]([^\])]*)")
_APP = re.compile(rb"""["'](\w+(?:\.\w+)*)["']""")
_DOCSTRING = re.compile(rb'""".*?"""|\'\'\'.*?\'\'\'', re.DOTALL)


class Reference(NamedTuple):
    name: str
    """A dotted name, of which the last parts may lie inside the module."""
    level: int = 0
    is_import: bool = True


def imports(data: bytes) -> Iterator[Reference]:
    code = _DOCSTRING.sub(b"", data.removeprefix(b"\xef\xbb\xbf"))
    for dots, module, names in _STATEMENT.findall(code):
        for name in _NAME.findall(_COMMENT_OR_ALIAS.sub(b"", names)) or [b""]:
            yield Reference(b".".join(filter(None, (module, name))).decode(), len(dots))


def references(data: bytes) -> Iterator[Reference]:
    yield from imports(data)
    for name in _DOTTED_STRING.findall(data):
        yield Reference(name.decode(), is_import=False)
    for apps in _APPS.findall(data):
        for name in _APP.findall(apps):
            yield Reference(name.decode())
