"""Tells the interpreter how models, queries and rows answer to Python's operations."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import Cause, Effect, Filter, Gap, Query, Resource
from stripelint.graph.values import (
    Class,
    Column,
    Const,
    Func,
    Object,
    Ref,
    Result,
    Site,
    Term,
    Unknown,
    Value,
    text_of,
)
from stripelint.interpreter import attributes, calls, classes, containers, functions
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Block, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries.stores import (
    clauses,
    connections,
    dropped,
    errors,
    executing,
    locks,
    models,
    postgrest,
    queries,
    raw_sql,
    receipts,
    rows,
    tables,
    transactions,
)
from stripelint.libraries.stores.routines import calling

_COLUMNS = "$columns"


def _of_model(
    m: Machine, state: State, cls: Class, name: str, site: Site, as_item: bool
) -> Value | None:
    if query := queries.manager(m, cls, name):
        return query
    if name == "__name__" or not models.store_of(m, cls):
        return None
    found = classes.member(m, cls, name)
    is_default = isinstance(found, Const | Object) and _is_annotated(m, cls, name)
    if found is None or models.is_field(found) or is_default:
        return Ref(name) if name.endswith(("DoesNotExist", "Returned")) else Column(name, cls)
    return None


def _is_annotated(m: Machine, cls: Class, name: str) -> bool:
    """`seats: int = 1` on a model is a column with a default; `LIMIT: int = 5` is a constant."""
    return name.islower() and any(
        name in classes.declared_fields(each) for each in classes.ancestry(m, cls)
    )


def _attribute(
    m: Machine, state: State, subject: Value, name: str, site: Site, as_item: bool
) -> Value | None:
    match subject:
        case Result(step=Effect()):
            return rows.field(m, state, subject, name, site, as_item)
        case Query() if name in ("c", "columns"):
            return Unknown(_COLUMNS)
        case Query() if name in ("excluded", "inserted"):
            return Unknown(clauses.PROPOSED)
        case Unknown() if subject.name == _COLUMNS:
            return Column(name)
        case Query(store=tables.FIRESTORE.name, condition=(*_, Filter() as key)) if name == "id":
            return key.value
        case Query() if name == "not_":
            return replace(subject, negates=True)
        case Query() if not subject.resource.name:
            return replace(subject, resource=Resource(name, subject.resource.model))
    return None


def _item(
    m: Machine, state: State, subject: Query | Result, key: Value, site: Site, default: Value | None
) -> Value | None:
    if isinstance(subject, Query):
        return containers.item(m, state, queries.read_now(m, state, subject, site), key, site)
    return rows.index(m, state, subject, key) if text_of(key) is None else None


def _contains(m: Machine, state: State, found: Result, key: Value, site: Site) -> Value | None:
    """A key that this path has set, or `"Item" in response`, as DynamoDB has it."""
    if (name := text_of(key)) and found.path and state.load(found, name):
        return Const(True)
    is_asked = text_of(key) in ("Item", "Items") and isinstance(found.step, Effect)
    return containers.item(m, state, found, key, site) if is_asked else None


def _set_attribute(
    m: Machine, state: State, subject: Value, name: str, value: Value, site: Site
) -> None:
    is_stored = isinstance(subject, Object) or isinstance(getattr(subject, "step", None), Effect)
    if name in transactions.SETTINGS and not is_stored:
        transactions.configure(m, state, subject, name, value)
    elif rows.is_row(m, state, subject):
        rows.assign(m, state, subject, name, value, site)


def _set_item(
    m: Machine, state: State, row: Result, key: Value, value: Value, site: Site
) -> bool | None:
    rows.change_json(m, state, row, containers.entry(key, value), site)
    if not rows.writes_through_items(row):
        return None
    rows.assign(m, state, row, text_of(key) or "value", value, site)
    return True


def _own_key(
    m: Machine, state: State, instance: Object, name: str, site: Site, as_item: bool
) -> Value | None:
    """The id that the store gave a new instance."""
    row = rows.saved_as(state, instance)
    is_given = name in ("id", "pk") and state.load(instance, name) is None
    return attributes.extended(row, "id") if row and is_given else None


def _empty_json(
    m: Machine, state: State, instance: Object, name: str, site: Site, as_item: bool
) -> Value | None:
    """The JSON column of a new instance, which code fills in place."""
    cls = instance.cls
    if not cls or state.load(instance, name) or not rows.is_new(m, state, instance):
        return None
    field = classes.member(m, cls, name)
    if not (isinstance(field, Ref) and field.last == "JSONField"):
        return None
    state.store(instance, name, made := containers.new_dict())
    return made


def _method(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    match receiver:
        case Result(step=Effect()):
            return rows.call_method(m, state, receiver, name, arguments, site)
        case Result(step=Gap(cause=Cause.STATEMENT)) if not arguments.all():
            # Running it, or taking its rows, is part of the gap that it has left.
            return receiver
        case Query():
            return queries.call_method(m, state, receiver, name, arguments, site)
        case Column():
            return queries.column_method(receiver, name, arguments.frozen(state))
    return None


def _inherited(
    m: Machine,
    state: State,
    cls: Class,
    subject: Value,
    name: str,
    arguments: Arguments,
    site: Site,
) -> Answer | None:
    if isinstance(subject, Class):
        return queries.model_method(m, state, subject, name, arguments, site)
    if isinstance(subject, Query):
        return queries.call_method(m, state, subject, name, arguments, site)
    return rows.write_method(m, state, subject, name, arguments, site)


def _statement(
    m: Machine, state: State, cls: Class, arguments: Arguments, site: Site
) -> Answer | None:
    """The project's own kind of SQLAlchemy's `Select`."""
    is_select = classes.derives_from(m, cls, "Select") and any(
        base.package == "sqlalchemy" for base in classes.library_bases(m, cls)
    )
    return calls.invoke(m, state, Ref("sqlalchemy.select"), arguments, site) if is_select else None


def _in_transaction(m: Machine, state: State, func: Func, body: Block) -> list[State] | None:
    mark = func.mark(*tables.TRANSACTIONS)
    return transactions.manage(m, state, mark, functions.site_of(func), body) if mark else None


def _typed(m: Machine, state: State, cls: Class, unknown: Value) -> Value | None:
    store = models.store_of(m, cls)
    return rows.somewhere(m, store.name, models.resource_of(m, cls), unknown) if store else None


def register(hooks: Hooks) -> None:
    hooks.method.add(dropped.call_method, Ref, Query, Result, Class, Object)
    receipts.register(hooks)
    postgrest.register(hooks)
    calling.register(hooks)
    hooks.attribute.add(_of_model, Class)
    hooks.attribute.add(_attribute, Result, Query, Unknown)
    hooks.attribute.add(_own_key, Object)
    hooks.attribute.add(_empty_json, Object)
    hooks.item.add(_item, Query, Result)
    hooks.contains.add(_contains, Result)
    hooks.compared.add(errors.compared)
    hooks.tested.add(queries.tested, Query)
    hooks.tested.add(connections.tested, Ref)
    hooks.compared.add(connections.compared, Ref)
    hooks.forced.add(queries.read_now, Query)
    hooks.iterated.add(executing.rows_of)
    hooks.set_attribute.add(_set_attribute)
    hooks.set_item.add(_set_item, Result)
    hooks.method.add(_method, Result, Query, Column)
    hooks.method.add(raw_sql.bind, Const, Term)
    hooks.call.add(_statement, Class)
    hooks.inherited.add(_inherited)
    hooks.around.add(_in_transaction)
    hooks.manage.add(locks.manage, Ref)
    hooks.manage.add(transactions.manage, Ref)
    hooks.typed.add(_typed, Class)
    hooks.is_model.add(lambda m, _, cls: models.store_of(m, cls) is not None)
    hooks.is_field.add(lambda _m, _, value: models.is_field(value), Ref)
    hooks.holds_float.add(models.holds_float, Ref)
