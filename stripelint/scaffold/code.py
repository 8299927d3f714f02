"""The only ways in which text from the analysed project gets into the generated file."""

import keyword
import re
import textwrap

from stripelint.report.masking import Masker

GAP = "TODO:"
_INDENT = "    "
_WIDTH = 100


def literal(text: str) -> str:
    """A string literal in ASCII, on one line, whatever the text holds."""
    escaped = text.encode("unicode_escape").decode("ascii").replace('"', '\\"')
    return f'"{escaped}"'


def is_importable(dotted: str) -> bool:
    parts = dotted.split(".")
    return all(p.isascii() and p.isidentifier() and not keyword.iskeyword(p) for p in parts)


def slug(text: str) -> str:
    """A piece of an identifier."""
    return "_".join(re.findall(r"[a-z0-9]+", text.lower()))


def gap(what: str, masker: Masker, target: str = "") -> list[str]:
    """The lines of a statement that fails the test until a person replaces it."""
    opening = f"{target} = pytest.fail(" if target else "pytest.fail("
    text = masker.mask(f"{GAP} {what}")
    if len(single := f"{opening}{literal(text)})") <= _WIDTH - len(_INDENT):
        return [single]
    width = _WIDTH - 2 * len(_INDENT) - 2
    pieces = textwrap.wrap(text, width, drop_whitespace=False, break_long_words=False)
    return [opening, *(_INDENT + literal(piece) for piece in pieces), ")"]


def function(signature: str, body: list[str]) -> str:
    return "\n".join([f"def {signature}:", *indented(body)])


def value(data: object) -> str:
    """Source for strings, numbers, and lists and dictionaries of them."""
    if isinstance(data, dict):
        return f"{{{', '.join(f'{value(name)}: {value(inner)}' for name, inner in data.items())}}}"
    if isinstance(data, list):
        return f"[{', '.join(map(value, data))}]"
    return literal(data) if isinstance(data, str) else repr(data)


def call(opening: str, arguments: list[str], closing: str = ")") -> list[str]:
    """In as few lines as fit inside a `with`."""
    if len(single := f"{opening}{', '.join(arguments)}{closing}") <= _WIDTH - 2 * len(_INDENT):
        return [single]
    if len(inner := _INDENT + ", ".join(arguments)) <= _WIDTH - 2 * len(_INDENT):
        return [opening, inner, closing]
    return [opening, *(f"{_INDENT}{argument}," for argument in arguments), closing]


def within(managers: list[str], body: list[str]) -> list[str]:
    """`body`, under a `with` if there are any managers."""
    if not managers:
        return body
    opening = [f"with {', '.join(managers)}:"]
    if len(opening[0]) > _WIDTH - len(_INDENT):
        opening = ["with (", *(f"{_INDENT}{each}," for each in managers), "):"]
    return [*opening, *indented(body)]


def indented(lines: list[str]) -> list[str]:
    return [_INDENT + line if line else "" for line in lines]
