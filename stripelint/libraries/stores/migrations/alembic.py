"""What an Alembic revision does on the way up."""

from collections.abc import Iterator
from dataclasses import replace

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
from stripelint.libraries.stores.migrations.ddl import only_where

# Where `op` takes the table's name. The methods of a batch leave it out.
_TABLE_AT = {
    **dict.fromkeys(("add_column", "alter_column", "drop_column"), 0),
    **dict.fromkeys(("create_index", "create_primary_key", "create_unique_constraint"), 1),
    **dict.fromkeys(("drop_constraint", "drop_index"), 1),
}


def alembic_changes(script: Script) -> Iterator[c.Change]:
    calls = script.calls(script.names.get("upgrade"))
    # With several databases, `upgrade` looks up a function for each by name.
    for name, function in script.names.items() if any(x.name == "globals" for x in calls) else ():
        if name.startswith("upgrade_"):
            calls = calls + script.calls(function)
    for call in calls:
        yield from _operation(_unbatched(call))


def _unbatched(call: Call) -> Call:
    batch, at = call.receiver, _TABLE_AT.get(call.name)
    if at is None or not isinstance(batch, Call) or batch.name != "batch_alter_table":
        return call
    table = batch.argument(0, "table_name")
    if len(call.args) < at:
        return replace(call, keywords=call.keywords | {"table_name": table})
    return replace(call, args=[*call.args[:at], table, *call.args[at:]])


def _operation(call: Call) -> Iterator[c.Change]:
    table = call.word(_TABLE_AT.get(call.name, 0), "table_name")
    name = call.word(0, "index_name") or call.word(0, "constraint_name")
    match call.name:
        case "create_table":
            yield c.CreateTable(table)
            for part in call.args[1:]:
                yield from _keys(table, part)
        case "batch_alter_table":
            for part in items(call.keywords.get("table_args")):
                yield from _keys(table, part)
        case "drop_table":
            yield c.DropTable(table)
        case "rename_table":
            yield c.RenameTable(call.word(0, "old_table_name"), call.word(1, "new_table_name"))
        case "add_column":
            yield from _keys(table, call.argument(1, "column"))
        case "drop_column":
            yield c.DropColumn(table, call.word(1, "column_name"))
        case "alter_column" if new := call.word(None, "new_column_name"):
            yield c.RenameColumn(table, call.word(1, "column_name"), new)
        case "create_index" if not call.keywords.get("unique"):
            return
        case "create_index" | "create_unique_constraint" | "create_primary_key":
            columns = words(call.argument(2, "columns"))
            only = only_where(call.word(None, "postgresql_where"))
            yield c.AddKey(table, columns, name, call.name == "create_primary_key", only=only)
        case "drop_index":
            yield c.DropKey(table, name)
        case "drop_constraint":
            kind = call.word(2, "type_")
            if kind not in ("check", "foreignkey"):
                yield c.DropKey(table, c.PRIMARY if kind == "primary" else name, kind == "unique")
        case _ if "drop_index" in call.name or "drop_constraint" in call.name:
            # A helper from elsewhere, whose arguments may come in any order.
            yield from (c.DropKey("", each) for each in _names_in(call))
        case _ if "create_index" in call.name or "unique" in call.name:
            yield from map(c.Unread, _names_in(call))
        case _:
            yield from executed(call)


def _names_in(call: Call) -> Iterator[str]:
    return filter(None, map(word, (*call.args, *call.keywords.values())))


def _keys(table: str, part: Value) -> Iterator[c.Change]:
    """The key that a column or a constraint declares."""
    if not isinstance(part, Call):
        yield c.Unread(table)
        return
    is_unique, name = part.keywords.get("unique"), part.word(None, "name")
    match part.name:
        case "Column":
            column = part.word(0, "name")
            if is_unique:
                index = f"ix_{table}_{column}" if part.keywords.get("index") else ""
                yield c.AddKey(table, words(column), index)
            if part.keywords.get("primary_key"):
                yield c.AddKey(table, words(column), is_primary=True)
        case "UniqueConstraint" | "PrimaryKeyConstraint":
            yield c.AddKey(table, words(part.args), name, is_primary=part.name.startswith("P"))
        case "Index" if is_unique and part.args:
            yield c.AddKey(table, words(part.args[1:]), word(part.args[0]))
        case "Index" | "ForeignKeyConstraint" | "CheckConstraint":
            return
        case _:
            yield c.Unread(table)
