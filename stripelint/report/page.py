"""A rule's Markdown page, laid out for a terminal."""

import difflib
import re
from collections.abc import Iterator

from stripelint.report.terminal import BOLD, CYAN, DIM, GREEN, RED, Style

_FENCED = re.compile(r"^```(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
_TITLE = re.compile(r'title="([^"]+)"')
_EXPECTATION = re.compile(r"(#|--|//) expect: (.+)$")
_ITEM = re.compile(r"\s*(?:[-*]|\d+\.) ")
_HEADING = re.compile(r"^## (.+)\n", re.MULTILINE)
_INDENT = "    "
_SEQUENCE = "The delivery that breaks it"
_CONTEXT = 1
_CHANGE_COLOURS = {"-": RED, "+": GREEN}


def render_brief(markdown: str, style: Style) -> str:
    """Return what breaks and why, and the change from the first bad example to the good one."""
    opening, *parts = _HEADING.split(markdown)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    title, summary = opening.removeprefix("# ").split("\n", 1)
    bad, good = _files(sections["Bad"]), _files(sections["Good"])
    fix = [
        *_prose(_FENCED.sub("", sections["Bad"] + sections["Good"]), style),
        *([*_diff(name, bad.get(name, []), lines, style)] for name, lines in good.items()),
    ]
    others = [name.partition(": ")[2] for name in sections if name.startswith("Good: ")]
    examples = f", other cases ({'; '.join(others)})" if others else ""
    command = f"  stripelint explain --full {title.split()[0]}"
    blocks = [
        [style.paint(title, BOLD)],
        *_prose(summary + sections["Why it matters"], style),
        *_headed("How it breaks:", [*_prose(sections[_SEQUENCE], style)], style),
        *_headed("Fix:", fix, style),
        [*style.wrap(f"For the whole programs{examples} and the rule's limits:"), command],
    ]
    return _joined(blocks)


def render_page(markdown: str, style: Style) -> str:
    """Return the page with prose wrapped, code indented and the test annotations made plain."""
    blocks: list[list[str]] = []
    position = 0
    for fence in _FENCED.finditer(markdown):
        blocks += _prose(markdown[position : fence.start()], style)
        blocks.append(list(_code(fence[1], fence[2], style)))
        position = fence.end()
    blocks += _prose(markdown[position:], style)
    return _joined(blocks)


def plain_markdown(markdown: str) -> str:
    """Return the page for a renderer that shows no titles on code and knows no test annotations."""

    def block(fence: re.Match[str]) -> str:
        title = _TITLE.search(fence[1])
        code = "".join(_EXPECTATION.sub(r"\1 <-- \2", line) for line in fence[2].splitlines(True))
        caption = f"`{title[1]}`:\n\n" if title else ""
        return f"{caption}```{fence[1].partition(' ')[0]}\n{code}```"

    return _FENCED.sub(block, markdown)


def _joined(blocks: list[list[str]]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _headed(heading: str, blocks: list[list[str]], style: Style) -> list[list[str]]:
    return [[style.paint(heading, BOLD), *blocks[0]], *blocks[1:]]


def _files(section: str) -> dict[str, list[str]]:
    """The lines of each file of an example, without blank ones or test annotations."""
    return {
        title[1]: [_EXPECTATION.sub("", line).rstrip() for line in code.splitlines() if line]
        for info, code in _FENCED.findall(section)
        if (title := _TITLE.search(info))
    }


def _diff(name: str, old: list[str], new: list[str], style: Style) -> Iterator[str]:
    lines = [*difflib.unified_diff(old, new, n=_CONTEXT, lineterm="")]
    if lines:
        yield f"  {style.paint(name, CYAN)}:"
    # The first three are the two names and the first hunk's line numbers.
    for line in lines[3:]:
        if line.startswith("@@"):
            yield f"{_INDENT}{style.paint('...', DIM)}"
        elif colour := _CHANGE_COLOURS.get(line[0]):
            yield "  " + style.paint(f"{line[0]} {line[1:]}", colour)
        else:
            yield _INDENT + line[1:]


def _prose(markdown: str, style: Style) -> Iterator[list[str]]:
    for paragraph in filter(None, re.split(r"\n\s*\n", markdown.strip())):
        if paragraph.startswith("#") and "\n" not in paragraph:
            marks, _, title = paragraph.partition(" ")
            yield [style.paint(title, BOLD), ("=" if marks == "#" else "-") * len(title)]
        elif paragraph.startswith("|"):
            yield [*_table(paragraph, style)]
        else:
            yield [line for mark, text in _items(paragraph) for line in style.wrap(text, mark)]


def _table(table: str, style: Style) -> Iterator[str]:
    """Each row as a list item, since columns of sentences do not fit a terminal."""
    names, _, *rows = ([*map(str.strip, row.split("|")[1:-1])] for row in table.splitlines())
    yield f"{names[0]}:"
    for first, *cells in rows:
        yield from style.wrap(first, "- ")
        for name, cell in zip(names[1:], cells, strict=True):
            yield from style.wrap(cell, f"{_INDENT}{name}: ", _INDENT + "  ")


def _items(paragraph: str) -> list[tuple[str, str]]:
    """Split a paragraph into list markers and their texts. Plain prose has no marker."""
    items: list[tuple[str, str]] = []
    for line in paragraph.splitlines():
        if marker := _ITEM.match(line):
            items.append((marker[0], line[marker.end() :]))
        elif items:
            items[-1] = (items[-1][0], f"{items[-1][1]} {line.strip()}")
        else:
            items.append(("", line))
    return items


def _code(info: str, code: str, style: Style) -> Iterator[str]:
    if title := _TITLE.search(info):
        yield f"  {style.paint(title[1], CYAN)}:"
    for line in code.splitlines():
        marked = _EXPECTATION.sub(lambda m: style.paint(f"{m[1]} <-- {m[2]}", BOLD, RED), line)
        yield f"{_INDENT}{marked}".rstrip()
