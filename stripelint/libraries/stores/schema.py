"""Which columns are unique, from models, migrations, schema files and index calls."""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from stripelint.graph.steps import Resource
from stripelint.graph.values import Class, Ref, Seq, Term, Value, is_true, literals, options
from stripelint.interpreter import classes, scopes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import code_of, instructions, spellings
from stripelint.interpreter.state import State
from stripelint.libraries.stores import tables
from stripelint.libraries.stores.migrations.changes import Origin
from stripelint.libraries.stores.migrations.django import table_name
from stripelint.libraries.stores.migrations.replay import Wanted, replay
from stripelint.libraries.stores.migrations.sources import Sources
from stripelint.project import SourceError
from stripelint.syntax import ir

_UNIQUE = re.compile(rb"create_unique_constraint|drop_index|unique\s*=\s*True")
_INDEX_CALLS = ("create_index", "create_unique_constraint", "IndexModel", "ensure_index")
_DOWN = re.compile(r"down|rollback|revert|backward|undo")


class Keys(NamedTuple):
    unique: tuple[frozenset[str], ...]
    is_complete: bool
    """Whether the table's definition was found, so that any other column is known not to be."""
    files: frozenset[str]


def keys_of(m: Machine, resource: Resource, store: str, writer: str) -> Keys:
    """`writer` is the file that inserts, which tells one service's migrations from another's."""
    folder = posixpath.dirname(resource.model.members.path if resource.model else writer)
    return m.memo(
        ("keys", resource, store, folder),
        lambda: _keys(m, resource, store, folder),
        Keys((), False, frozenset()),
    )


def _keys(m: Machine, resource: Resource, store: str, folder: str) -> Keys:
    declared: list[frozenset[str]] = []
    files: set[str] = set()
    complete = resource.model is not None or store == tables.MONGO.name
    if key := store in tables.STORES and tables.STORES[store].key:
        declared.append(frozenset([key]))
    for cls in classes.ancestry(m, resource.model) if resource.model else ():
        declared += filter(None, _of_model(m, cls))
        files.add(cls.members.path)
    unique = declared
    sources = m.memo("schemas", lambda: Sources(m.program), None)
    is_django = store == tables.DJANGO.name
    if sources and resource.name and (wanted := _wanted(sources, resource, folder, is_django)):
        spelled = {frozenset(map(str.lower, key)): key for key in declared}
        found, read = replay(sources, wanted, list(spelled))
        unique = [
            spelled.get(key.columns, key.columns)
            for table in found
            for key in table.keys
            # The next `makemigrations` drops a key that has left the model.
            if not is_django or key.made.origin is Origin.DDL or key.columns in spelled
        ]
        complete |= any(table.is_complete for table in found)
        complete &= not any(table.is_doubtful for table in found)
        files |= read
    if sources and resource.name and not is_django:
        # An index that is not unique counts too: the verdict changes if it becomes so.
        files.update(path for path in m.project.schemas if _mentions(m, path, resource))
        indexing = {
            path for call in (*_INDEX_CALLS, "drop_index") for path in m.project.containing(call)
        }
        indexes: dict[str, frozenset[str]] = {}
        for path in sorted(indexing):
            if _mentions(m, path, resource):
                files.add(path)
                if not sources.is_migration(path) and _UNIQUE.search(m.project.bare(path)):
                    complete &= _replay_index_calls(m, path, indexes)
        unique += indexes.values()
    return Keys(tuple(dict.fromkeys(each for each in unique if each)), complete, frozenset(files))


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


def _of_model(m: Machine, cls: Class) -> Iterator[frozenset[str]]:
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
                yield frozenset([name])
    yield frozenset(primary or ["id"])


def _calls(value: Value) -> Iterator[Ref]:
    """The library calls in a field's definition, such as the `Column` inside a `Field`."""
    if isinstance(value, Ref):
        yield value
        for _, inner in value.keywords:
            yield from _calls(inner)
    elif isinstance(value, Term):
        for inner in value.args:
            yield from _calls(inner)


def _of_meta(m: Machine, meta: Class) -> Iterator[frozenset[str]]:
    state = State(())
    together = state.freeze(scopes.member(m, meta.members, "unique_together") or Seq(()))
    if isinstance(together, Seq):
        groups = [each for each in together.items if isinstance(each, Seq)] or [together]
        yield from (_names(group) for group in groups)
    yield from _constraints(state.freeze(scopes.member(m, meta.members, "constraints") or Seq(())))


def _constraints(value: Value) -> Iterator[frozenset[str]]:
    for each in value.items if isinstance(value, Seq) else options(value):
        if isinstance(each, Ref) and each.last in tables.KEY_CONSTRAINTS:
            yield _names(each.argument(None, "fields") or Seq(each.args))
        elif isinstance(each, Ref) and is_true(each.argument(None, "unique")):
            yield _names(Seq(each.args[1:]))


def _names(value: Value) -> frozenset[str]:
    return frozenset(each.value for each in literals(value) if isinstance(each.value, str))


def _replay_index_calls(m: Machine, path: str, indexes: dict[str, frozenset[str]]) -> bool:
    """Unique indexes made or dropped outside a migration, as in MongoDB, by their names.

    The table is taken on trust. Says whether the outcome is sure: what a script drops, another
    file may make again at the next start.
    """
    module = m.program.module(path)
    functions = (each.function for each in m.program.definitions(path))
    bodies = [each.body for each in functions if not _DOWN.match(each.name)]
    bodies += [code_of(module)] if module else []
    bodies += [code_of(c) for body in bodies[-1:] for c in _classes(body)]
    earlier = set(indexes.values())
    for call in (n for body in bodies for n in instructions(body) if isinstance(n, ir.Call)):
        method = next(spellings(call.callee), "")
        given = {each.name: getattr(each.value, "value", None) for each in call.keywords}
        listed = (arg for arg in reversed(call.args) if isinstance(arg, ir.Seq | ir.Const))
        columns = list(_strings(next(listed, None)))
        usual = "_".join(f"{each}_1" for each in columns)
        if method == "drop_index" and columns:
            for name in (columns[0].replace("_-1", "_1"), usual):
                indexes.pop(name, None)
        elif method == "create_unique_constraint" or (
            method in _INDEX_CALLS and given.get("unique") is True
        ):
            named = given.get("name")
            indexes[named if isinstance(named, str) else usual] = frozenset(columns)
    is_numbered = posixpath.basename(path)[:1].isdigit()
    return is_numbered or earlier <= set(indexes.values())


def _classes(body: list[ir.Instruction]) -> Iterator[ir.Class]:
    for node in body:
        if isinstance(node, ir.Class):
            yield node
            yield from _classes(code_of(node))


def _strings(node: ir.Expr | None) -> Iterator[str]:
    if isinstance(node, ir.Const) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ir.Seq):
        for item in node.items:
            yield from _strings(item)
