"""Which columns are unique, from models, migrations, schema files and index calls."""

from __future__ import annotations

import contextlib
import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from stripelint.graph.steps import Resource
from stripelint.graph.values import (
    Body,
    Class,
    Column,
    Const,
    Fresh,
    Header,
    Ref,
    Seq,
    Term,
    Value,
    is_true,
    literals,
    options,
    sources,
    text_of,
)
from stripelint.interpreter import classes, scopes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries.stores import indexes, models, tables
from stripelint.libraries.stores.migrations.changes import Only, Origin
from stripelint.libraries.stores.migrations.ddl import only_where
from stripelint.libraries.stores.migrations.django import table_name
from stripelint.libraries.stores.migrations.replay import Wanted, replay
from stripelint.libraries.stores.migrations.sources import Sources
from stripelint.project import SourceError

_Declared: TypeAlias = tuple[frozenset[str], Only]


class Keys(NamedTuple):
    declared: tuple[_Declared, ...]
    is_complete: bool
    """Whether the table's definition was found, so that any other column is known not to be."""
    files: frozenset[str]
    constants: frozenset[str] = frozenset()
    """The columns whose default is the same for every row."""
    lifetimes: tuple[indexes.Index, ...] = ()

    @property
    def unique(self) -> tuple[frozenset[str], ...]:
        return tuple(dict.fromkeys(columns for columns, _ in self.declared))

    def of_row(self, given: Mapping[str, Value]) -> Iterator[frozenset[str]]:
        """The keys that hold for a new row, in its spelling, less what their defaults fill."""
        spelled = {column.lower(): column for column in given}
        texts = {c.lower(): "\0" if is_random(v) else text_of(v) for c, v in given.items()}
        for columns, only in self.declared:
            if all((text := texts.get(name)) is None or text.lower() in of for name, of in only):
                filled = {each for each in self.constants if each not in spelled}
                left = (each for each in columns if each.lower() not in filled)
                yield frozenset(spelled.get(each.lower(), each) for each in left) or columns


def is_random(value: Value) -> bool:
    """Whether it is drawn afresh, or is a text with such a part, and so equals nothing stored."""
    if isinstance(value, Term) and value.op in ("text", "str"):
        return any(map(is_random, value.args))
    atoms = {*sources(value)} - {Body()}
    if atoms == {Header("stripe-signature")}:
        # Each attempt is signed afresh.
        return True
    if isinstance(value, Ref):
        # Each delivery queues a task of its own, unless the sender chooses the id.
        return value.name == "celery.Task().request.id" and not value.argument(None, "task_id")
    return isinstance(value, Fresh) and value.call.startswith(("uuid.", "secrets.token"))


def keys_of(m: Machine, resource: Resource, store: str, writer: str) -> Keys:
    """`writer` is the file that inserts, which tells one service's migrations from another's."""
    folder = posixpath.dirname(resource.model.members.path if resource.model else writer)
    return m.memo(
        ("keys", resource, store, folder),
        lambda: _keys(m, resource, store, folder),
        Keys((), False, frozenset()),
    )


def sources_of(m: Machine) -> Sources | None:
    return m.memo("schemas", lambda: Sources(m.program), None)


def _keys(m: Machine, resource: Resource, store: str, folder: str) -> Keys:
    declared: list[_Declared] = []
    constants: set[str] = set()
    fields: dict[str, str] = {}
    files: set[str] = set()
    complete = resource.model is not None or store == tables.MONGO.name
    if key := store in tables.STORES and tables.STORES[store].key:
        declared.append((frozenset([key]), ()))
    for cls in classes.ancestry(m, resource.model) if resource.model else ():
        declared += (each for each in _of_model(m, cls) if each[0])
        files.add(cls.members.path)
    if model := resource.model:
        fields = models.renamed(m, model) if store != tables.DJANGO.name else {}
        defaults = ((c, models.default(m, model, c)) for key, _ in declared for c in key)
        constants |= {column.lower() for column, value in defaults if text_of(value)}
    unique = declared
    made: dict[str, indexes.Index] = {}
    sources = sources_of(m)
    is_django = store == tables.DJANGO.name
    if sources and resource.name and (wanted := _wanted(sources, resource, folder, is_django)):
        spelled = {frozenset(map(str.lower, key)): key for key, _ in declared}
        found, read = replay(sources, wanted, list(spelled))
        unique = [
            (columns, only)
            for table in found
            for key in table.keys
            # The next `makemigrations` drops a key that has left the model.
            if not is_django or key.made.origin is Origin.DDL or key.columns in spelled
            for columns in [spelled.get(key.columns, key.columns)]
            for only in [o for each, o in declared if each == columns] or [key.made.only]
        ]
        constants.update(*(table.constants for table in found))
        complete |= any(table.is_complete for table in found)
        complete &= not any(table.is_doubtful for table in found)
        files |= read
    if sources and resource.name and not is_django:
        # An index that is not unique counts too: the verdict changes if it becomes so.
        files.update(path for path in m.project.schemas if _mentions(m, path, resource))
        indexing = {path for call in indexes.CALLS for path in m.project.containing(call)}
        for path in sorted(indexing):
            if _mentions(m, path, resource):
                files.add(path)
                if not sources.is_migration(path) and indexes.MAY_MATTER.search(
                    m.project.bare(path)
                ):
                    complete &= indexes.replay(m, path, resource, made)
        unique += ((each.columns, ()) for each in made.values() if each.is_unique)
    unique = [(frozenset(fields.get(c, c) for c in key), only) for key, only in unique if key]
    return Keys(
        tuple(dict.fromkeys(unique)),
        complete,
        frozenset(files),
        frozenset(constants),
        tuple(each for each in made.values() if each.lifetime),
    )


def _wanted(sources: Sources, resource: Resource, folder: str, is_django: bool) -> Wanted | None:
    if not is_django:
        # The plural of `entry` has no `y`.
        stem = resource.key.removesuffix("y")
        return Wanted(
            resource.name.lower(), stem, lambda n: Resource(n).key == resource.key, folder
        )
    if not (app := sources.django_app(folder)):
        return None
    name = table_name(app, resource.label)
    return Wanted(name, name, name.__eq__, folder)


def _mentions(m: Machine, path: str, resource: Resource) -> bool:
    with contextlib.suppress(SourceError):
        return resource.name.encode() in m.project.data(path)
    return False


def _of_model(m: Machine, cls: Class) -> Iterator[_Declared]:
    state = State(())
    primary: list[str] = []
    annotated = classes.declared_fields(cls)
    for name, units in cls.members.binders.items():
        words = {word for unit in units for word in unit.words}
        if name == "Meta" and isinstance(meta := scopes.member(m, cls.members, name), Class):
            yield from _of_meta(m, meta)
        elif name == "__table_args__":
            yield from _constraints(state.freeze(scopes.member(m, cls.members, name) or Seq(())))
        elif words & {"unique", "primary_key", "pk", "OneToOneField"}:
            declared = [scopes.member(m, cls.members, name)]
            declared += [classes.annotation(m, cls, name)] if name in annotated else []
            fields = [ref for value in declared if value for ref in _calls(value)]
            if any(is_true(ref.argument(None, "primary_key", "pk")) for ref in fields):
                primary.append(name)
            if any(
                is_true(r.argument(None, "unique")) or r.last == "OneToOneField" for r in fields
            ):
                yield frozenset([name]), ()
    yield frozenset(primary or ["id"]), ()


def _calls(value: Value) -> Iterator[Ref]:
    """The library calls in a field's definition, such as the `Column` inside a `Field`."""
    if isinstance(value, Ref):
        yield value
        for _, inner in value.keywords:
            yield from _calls(inner)
    elif isinstance(value, Term):
        for inner in value.args:
            yield from _calls(inner)


def _of_meta(m: Machine, meta: Class) -> Iterator[_Declared]:
    state = State(())
    together = state.freeze(scopes.member(m, meta.members, "unique_together") or Seq(()))
    if isinstance(together, Seq):
        groups = [each for each in together.items if isinstance(each, Seq)] or [together]
        yield from ((_names(group), ()) for group in groups)
    # peewee pairs the columns of an index with whether it is unique.
    listed = state.freeze(scopes.member(m, meta.members, "indexes") or Seq(()))
    for each in listed.items if isinstance(listed, Seq) else ():
        if isinstance(each, Seq) and len(each.items) == 2 and is_true(each.items[1]):
            yield _names(each.items[0]), ()
    yield from _constraints(state.freeze(scopes.member(m, meta.members, "constraints") or Seq(())))


def _constraints(value: Value) -> Iterator[_Declared]:
    for each in value.items if isinstance(value, Seq) else options(value):
        if isinstance(each, Ref) and each.last in tables.KEY_CONSTRAINTS:
            yield _names(each.argument(None, "fields") or Seq(each.args)), _only(each)
        elif isinstance(each, Ref) and is_true(each.argument(None, "unique")):
            yield _names(Seq(each.args[1:])), _only(each)


def _only(key: Ref) -> Only:
    """The rows of a partial index: `Q(kind="refund")`, or SQL, or `kind == "refund"`."""
    return _asked(key.argument(None, "condition", "postgresql_where", "sqlite_where"))


def _asked(condition: Value | None) -> Only:
    match condition:
        case Term(op="&"):
            return tuple(each for part in condition.args for each in _asked(part))
        case Const(value=str(text)):
            return only_where(text)
        case Ref(last="Q", args=()) as test:
            tests = [(name.removesuffix("__in"), value) for name, value in test.keywords]
        case Term(op="==" | "in", args=(Column() as column, value)):
            tests = [(column.name, value)]
        case _:
            return ()
    return tuple(
        (name.lower(), frozenset(each.lower() for each in texts))
        for name, value in tests
        if (texts := _names(value)) and (text_of(value) or len(texts) == _length(value))
    )


def _length(value: Value) -> int:
    return len(value.items) if isinstance(value, Seq) and value.exact else 0


def _names(value: Value) -> frozenset[str]:
    return frozenset(each.value for each in literals(value) if isinstance(each.value, str))
