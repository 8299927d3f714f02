"""Find a project's schemas and migrations, and read each with the right reader."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from stripelint import guesses
from stripelint.interpreter.program import Program, code_of, spellings
from stripelint.libraries.stores.migrations import order
from stripelint.libraries.stores.migrations.alembic import alembic_changes
from stripelint.libraries.stores.migrations.calls import Script
from stripelint.libraries.stores.migrations.changes import Change
from stripelint.libraries.stores.migrations.ddl import sql_changes
from stripelint.libraries.stores.migrations.django import django_changes
from stripelint.libraries.stores.migrations.prisma import prisma_changes
from stripelint.project import SourceError
from stripelint.project.paths import ancestors
from stripelint.syntax import ir

_DDL = re.compile(
    rb"(?i)create\s+(?:unique\s+index|table)|add\s+(?:constraint|unique)|alter\s+table|drop\s+index"
)
_ALEMBIC = re.compile(rb"down_revision\b[^=\n]*=|from alembic import op\b")
_DJANGO = re.compile(rb"class Migration\([\w.]*Migration\)")


class Tool(Enum):
    SQL = auto()
    """In a file of its own, or in the strings of a module."""
    ALEMBIC = auto()
    DJANGO = auto()


class History(NamedTuple):
    """Files that run one after the other."""

    tool: Tool
    paths: list[str]

    @property
    def folder(self) -> str:
        return posixpath.commonpath([posixpath.dirname(path) for path in self.paths])


def app_of(path: str) -> str:
    """The label of the Django app that a migration belongs to."""
    folders = path.split("/")[:-1]
    # With `MIGRATION_MODULES`, the folder is often named for the app.
    return next((name for name in reversed(folders) if name != "migrations"), "")


class Sources:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._changes: dict[str, list[Change]] = {}
        self._plain: dict[str, str] = {}
        project = program.project
        django = [path for path in project.matching(_DJANGO) if "django" in self.text(path)]
        alembic = [path for path in project.matching(_ALEMBIC) if "def upgrade" in self.text(path)]
        self._tools = dict.fromkeys(alembic, Tool.ALEMBIC) | dict.fromkeys(django, Tool.DJANGO)
        others = [path for path in project.matching(_DDL) if path not in self._tools]
        numbered, self.loose = order.by_version(order.forward([*project.schemas, *others]))
        """The files that nothing puts in order, such as a dump or code that makes its tables."""
        self.histories = [
            *(History(Tool.SQL, paths) for paths in numbered),
            *(History(Tool.ALEMBIC, order.by_revision(texts)) for texts in self._groups(alembic)),
            *(History(Tool.DJANGO, order.by_dependencies(texts)) for texts in self._groups(django)),
        ]

    def in_order(self) -> list[str]:
        """Migrations come last, since they have the last word."""
        return [*self.loose, *(path for each in self.histories for path in each.paths)]

    def is_migration(self, path: str) -> bool:
        return path in self._tools

    def django_app(self, folder: str) -> str:
        """The label of the innermost app with migrations that a folder lies in, if there is one."""
        apps = {
            posixpath.dirname(each.folder): app_of(each.paths[0])
            for each in self.histories
            if each.tool is Tool.DJANGO
        }
        return next((apps[above] for above in (folder, *ancestors(folder)) if above in apps), "")

    def mentions(self, path: str, names: Iterable[str]) -> bool:
        """Whether a file may speak of one of these tables or keys, however it spells them."""
        with self._program.trail.pooled(f"text of {path}"):
            if path not in self._plain:
                self._plain[path] = self.text(path).lower().replace("_", "")
        if self._tools.get(path) is Tool.DJANGO:
            names = [name.removeprefix(f"{app_of(path).lower()}_") for name in names]
        return any(name.replace("_", "") in self._plain[path] for name in names)

    def changes(self, path: str) -> list[Change]:
        with self._program.trail.pooled(f"changes of {path}"):
            if path not in self._changes:
                self._changes[path] = list(self._read(path))
        return self._changes[path]

    def text(self, path: str) -> str:
        # A file that cannot be read is a finding of its own.
        with suppress(SourceError):
            return self._program.project.text(path)
        return ""

    def _groups(self, paths: Iterable[str]) -> Iterator[dict[str, str]]:
        """The texts of each folder of migrations. Alembic's `versions` may have folders inside."""
        groups: dict[str, dict[str, str]] = defaultdict(dict)
        for path in paths:
            above, found, _ = f"/{path}".rpartition("/versions/")
            groups[above if found else posixpath.dirname(path)][path] = self.text(path)
        return iter(groups.values())

    def _read(self, path: str) -> Iterator[Change]:
        if path in self._program.project.schemas:
            yield from (prisma_changes if path.endswith(".prisma") else sql_changes)(
                self.text(path)
            )
        elif module := self._program.module(path):
            match self._tools.get(path):
                case Tool.ALEMBIC:
                    yield from alembic_changes(Script.of(module))
                case Tool.DJANGO:
                    yield from django_changes(Script.of(module), app_of(path))
                case _:
                    for text in _strings(code_of(module)):
                        if _DDL.search(text.encode(errors="replace")):
                            yield from sql_changes(text)


def _strings(code: Iterable[ir.Instruction]) -> Iterator[str]:
    """The strings of some code in order, but for those that undo a migration."""
    for node in code:
        match node:
            case ir.Function(name=name) | ir.Assign(target=ir.Name(id=name)) if guesses.is_undo(
                name
            ):
                continue
            case ir.Class():
                yield from _strings(code_of(node))
            case ir.Call(callee=ir.Name(id="step")):  # yoyo's second argument is the way back.
                yield from spellings(node.args[:1])
            case _:
                yield from spellings(node)
