"""Divide a project's files among its services, so that none is judged by another's code."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stripelint.project import signs
from stripelint.project.conventions import is_schema
from stripelint.project.layout import Layout
from stripelint.project.paths import is_within
from stripelint.project.rivals import Placing, Rivals
from stripelint.project.searches import Query


class Service(NamedTuple):
    folder: str
    files: frozenset[str]
    """Its code, tests and schemas, with those that it shares or borrows."""
    borrowed: frozenset[str]
    """Another service's files, which it imports. That service answers for their entry points."""


def services(layout: Layout, files: Iterable[str]) -> list[Service]:
    """Every source is in at least one of them. Most projects are one service."""
    return list(_divide(layout, "", set(files), set(), set()))


def _divide(
    layout: Layout, top: str, own: set[str], shared: set[str], borrowed: set[str]
) -> Iterator[Service]:
    inside: dict[str, set[str]] = {}
    beside: dict[str, set[str]] = {}
    while True:
        folders, placing = Rivals(layout, top, own).next_to_part()
        if not folders:
            break
        for folder in sorted(folders):
            part = {file for file in own if is_within(file, folder)}
            (inside if placing is Placing.INSIDE else beside)[folder] = part
            own = own - part

    if not beside:
        yield Service(top, frozenset(own | shared | borrowed), frozenset(borrowed))
    # Folders side by side share what is left: libraries, workers, and the schemas at the root.
    schemas = set(filter(is_schema, own))
    apart = {f for f, part in (beside | inside).items() if _has_own_tables(layout, part, schemas)}
    for folder, part in beside.items():
        # If each has those tables, the schemas are no more one's than the other's.
        left = own - schemas if folder in apart and not apart.issuperset(beside) else own
        yield from _divide(layout, folder, part, shared | left, borrowed)
    for folder, part in inside.items():
        seen = shared if folder in apart else shared | schemas
        yield from _divide(layout, folder, part, seen, borrowed | layout.used(part, own, top))


def _has_own_tables(layout: Layout, part: set[str], schemas: set[str]) -> bool:
    """Whether a part creates a table that the schemas create too, and so has another database."""
    if not schemas:
        return False
    creating = part & layout.search(Query.of(signs.CREATES_TABLE))
    own = {table for file in (*filter(is_schema, part), *creating) for table in layout.tables(file)}
    return bool(own) and any(own & layout.tables(file) for file in schemas)
