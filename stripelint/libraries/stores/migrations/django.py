"""What a Django migration does to the database on the way forward.

A table is called `app_model`, and a column by its field's name.
"""

from collections.abc import Iterator

from stripelint.libraries.stores.migrations import changes as c
from stripelint.libraries.stores.migrations.calls import (
    Call,
    Script,
    Value,
    executed,
    items,
    word,
    words,
)
from stripelint.libraries.stores.migrations.ddl import sql_changes

_ON_MODEL = ("CreateModel", "DeleteModel", "AlterModelTable", "AlterUniqueTogether")


def table_name(app: str, model: str) -> str:
    return f"{app}_{model}".lower()


def django_changes(script: Script, app: str) -> Iterator[c.Change]:
    return _operations(script.names.get("Migration.operations"), script, app)


def _operations(operations: Value, script: Script, app: str) -> Iterator[c.Change]:
    for call in items(operations):
        if not isinstance(call, Call):
            continue
        match call.name:
            case "SeparateDatabaseAndState":
                yield from _operations(call.argument(0, "database_operations"), script, app)
            case "RunSQL":
                # Each item is a statement, or a statement with its parameters.
                for text in (x for each in items(call.argument(0, "sql")) for x in items(each)[:1]):
                    yield from sql_changes(text) if isinstance(text, str) else ()
            case "RunPython":
                for each in script.calls(call.argument(0, "code")):
                    yield from executed(each)
            case "RenameModel":
                old, new = call.word(0, "old_name"), call.word(1, "new_name")
                yield c.RenameTable(table_name(app, old), table_name(app, new))
            case _ if model := call.word(0, "name" if call.name in _ON_MODEL else "model_name"):
                yield from _on_model(call, table_name(app, model))


def _on_model(call: Call, table: str) -> Iterator[c.Change]:
    name = call.word(1, "name")
    match call.name:
        case "CreateModel":
            yield c.CreateTable(table)
            options = call.argument(2, "options")
            options = options if isinstance(options, dict) else {}
            yield c.AliasTable(table, word(options.get("db_table")))
            for pair in map(items, items(call.argument(1, "fields"))):
                yield from _field(table, word(pair[0]), pair[-1]) if pair else [c.Unread(table)]
            yield from _together(table, options.get("unique_together"))
            for constraint in items(options.get("constraints")):
                yield from _constraint(table, constraint)
        case "DeleteModel":
            yield c.DropTable(table)
        case "AlterModelTable":
            yield c.AliasTable(table, call.word(1, "table"))
        case "AddField" | "AlterField" if name:
            yield c.DropKeys(table, c.Origin.FIELD, name)
            yield from _field(table, name, call.argument(2, "field"))
        case "RemoveField":
            yield c.DropColumn(table, name)
        case "RenameField":
            yield c.RenameColumn(table, call.word(1, "old_name"), call.word(2, "new_name"))
        case "AlterUniqueTogether":
            yield c.DropKeys(table, c.Origin.TOGETHER)
            yield from _together(table, call.argument(1, "unique_together"))
        case "AddConstraint":
            yield from _constraint(table, call.argument(1, "constraint"))
        case "RemoveConstraint":
            yield c.DropKey(table, name)


def _field(table: str, name: str, field: Value) -> Iterator[c.Change]:
    if not isinstance(field, Call) or "db_column" in field.keywords:
        yield c.Unread(table)
    if isinstance(field, Call):
        is_primary = bool(field.keywords.get("primary_key"))
        if is_primary or field.keywords.get("unique") or field.name.endswith("OneToOneField"):
            yield c.AddKey(table, words(name), is_primary=is_primary, origin=c.Origin.FIELD)


def _together(table: str, value: Value) -> Iterator[c.Change]:
    if isinstance(value, Call):  # `set([...])`
        value = value.argument(0, "")
    groups = items(value)
    for group in [groups] if groups and isinstance(groups[0], str) else groups:
        yield c.AddKey(table, words(group), origin=c.Origin.TOGETHER)


def _constraint(table: str, value: Value) -> Iterator[c.Change]:
    if isinstance(value, Call) and value.name == "UniqueConstraint":
        columns = words(value.keywords.get("fields"))
        yield c.AddKey(table, columns, value.word(None, "name"), origin=c.Origin.CONSTRAINT)
