"""Stored rows: reading their fields, assigning to them, and saving model instances."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import Connection, Effect, Filter, Query, Resource, StripeCall
from stripelint.graph.values import (
    CHANGED,
    COUNT,
    ELEMENT,
    FALSE,
    NONE,
    ROWS,
    Class,
    Column,
    Const,
    Func,
    Object,
    Record,
    Result,
    Seq,
    Setting,
    Site,
    Unknown,
    Value,
    derived,
    is_none,
    term,
    text_of,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter import attributes, calls, classes, containers, scopes, strings
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import UNBUILT, State
from stripelint.libraries import effects, known
from stripelint.libraries.queues import signals
from stripelint.libraries.stores import (
    clauses,
    connections,
    inbox,
    loaded,
    models,
    queries,
    tables,
    undoing,
)
from stripelint.libraries.stores.description import Gives, Store

_SAVED_AS = "$saved"
_NOWHERE = Site("", 0, 0, "")


def somewhere(m: Machine, store: str, resource: Resource, found_by: Value) -> Result:
    """A row that was read by code that the analysis did not see. Its step is never changed."""
    where = (Filter("id", "==", found_by),)
    row = Result(
        Effect(site=_NOWHERE, kind=Kind.READ, store=store, resource=resource, condition=where)
    )
    return m.memo(("row", store, resource, found_by), lambda: row, row)


def locate(value: Result | Unknown) -> tuple[Resource, str]:
    """The resource and the column that a path into a row leads to."""
    path = [part for part in value.path if not part.startswith("$") and part != "0"]
    step = value.step if isinstance(value, Result) else None
    if isinstance(step, Effect) and (
        len(path) < 2 or step.store in (tables.FILE.name, tables.MEMORY.name, "http")
    ):
        return step.resource, path[-1] if path else ""
    owners = [each for each in path[:-1] if not each.startswith("$")]
    return Resource(owners[-1] if owners else ""), path[-1] if path else ""


def index(m: Machine, state: State, row: Result, key: Value) -> Value | None:
    if not isinstance(row.step, Effect):
        return None
    position = key.value if isinstance(key, Const) and isinstance(key.value, int) else -1
    is_column = row.path != (ROWS,) and 0 <= position < len(row.step.selected)
    if is_column and (stored := inbox.column(m, state, row, row.step.selected[position])):
        return stored
    if row.path in ((COUNT,), (CHANGED,)):
        name = row.step.selected[position] if is_column else ""
        return Result(row.step, (name,)) if queries.gives_stored(row.step, name) else row
    if not (isinstance(key, Const) and isinstance(key.value, int)):
        return None
    if row.path == (ROWS,) or (not row.path and row.step.store == tables.FIRESTORE.name):
        return Result(row.step)
    selected = row.step.selected
    if row.path in ((), (ELEMENT,)) and 0 <= key.value < len(selected):
        return (
            row
            if selected[key.value] in ("1", "id")
            else attributes.extended(row, selected[key.value])
        )
    return None


def field(m: Machine, state: State, row: Result, name: str, site: Site, as_item: bool) -> Value:
    row = loaded.current(state, row)
    step = row.step
    assert isinstance(step, Effect)
    # On a list of rows, `.data` is the client's own attribute.
    is_wrapper = name == "data" and row.path in ((ROWS,), (CHANGED,)) and not as_item
    if not is_wrapper and (stored := inbox.column(m, state, row, name)):
        return stored
    if row.path == (CHANGED,) and queries.gives_stored(step, name):
        return Result(step, (name,))
    if (*row.path[-1:], name) == ("_state", "adding"):
        return FALSE
    if row.path in ((COUNT,), (CHANGED,)):
        return term("int", row) if name == "rowcount" else row
    if row.path in ((), (ROWS,), (ELEMENT,)):
        if name in ("Item", "Items", "Count") or (name in ("exists", "rowcount") and not as_item):
            return queries.take(row, tables.RESULT_ACCESSORS[name])
        if row.path == (ROWS,) and name in ("data", "count"):
            return row if name == "data" else queries.take(row, Gives.COUNT)
        if name == "reference" and step.store == tables.FIRESTORE.name:
            return Query(step.store, step.resource, condition=step.condition)
        if (
            step.resource.model
            and isinstance(
                found := classes.member(m, step.resource.model, name), Func | Const | Class
            )
            and (not isinstance(found, Const) or name.isupper())
        ):
            return classes.bind(m, state, found, row, site)
    return attributes.extended(Result(step) if row.path == (ROWS,) else row, name)


def call_method(
    m: Machine, state: State, row: Result, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    step = row.step
    assert isinstance(step, Effect)
    is_whole = all(part.startswith("$") for part in row.path)
    if (
        is_whole
        and step.resource.model
        and (method := classes.method(m, step.resource.model, name))
    ):
        return calls.invoke(m, state, classes.bind(m, state, method, row, site), arguments, site)
    if name == "get" and (key := arguments.get(0)):
        if m.run.is_scratch and (label := text_of(key)):
            return Setting(label, arguments.get(1) or NONE, site)
        return containers.item(m, state, row, key, site)
    if not row.path and name in ("refresh_from_db", "arefresh_from_db"):
        locks = getattr(arguments.get(None, "from_queryset"), "locks", False)
        undoing.refreshed(m, state, row, _fields(state, arguments.get(1, "fields")))
        return loaded.refresh(m, state, row, site, locks=locks)
    if is_whole and name in tables.RESULT_ACCESSORS:
        return _taken(m, state, row, name, site)
    keys = arguments.get(0) if name in ("update", *tables.ASSIGNS) else None
    if keys and name in tables.ASSIGNS and is_whole:
        given = containers.entries(state, keys)
        for column, value in (*given.fields, *((clauses.ANY_COLUMN, each) for each in given.rest)):
            assign(m, state, row, str(column), value, site)
        return row
    if keys and change_json(m, state, row, containers.entries(state, keys), site):
        return NONE
    if name in tables.SAME_ROWS or name in ("json", "_get_current_object"):
        return row
    if (result := write_method(m, state, row, name, arguments, site)) is not None:
        return result
    if not is_whole and (result := _on_relation(m, state, row, name, arguments, site)) is not None:
        return result
    if name in ("append", "extend") and writes_through_items(row):
        values: dict[str, Value] = {"value": derived(*arguments.frozen(state).all())}
        m.emit(
            state,
            Effect(
                site=site, kind=Kind.INSERT, store=step.store, resource=step.resource, values=values
            ),
        )
        return NONE
    if name in known.PURE_METHODS or row.path == (CHANGED,):
        return strings.call_method(m, state, row, name, arguments)
    return None


def _taken(m: Machine, state: State, result: Result, name: str, site: Site) -> Answer:
    step = result.step
    assert isinstance(step, Effect)
    gives = tables.RESULT_ACCESSORS[name]
    step.gives_list |= gives is Gives.ROWS
    # After `scalars()`, `first` gives the count itself. Only a receipt knows whether that was so.
    is_bare = result.path == (COUNT,) and name != "fetchone"
    taken = result if is_bare else queries.fetched(result, gives)
    # A function, such as `count` or `max`, gives a row even from none.
    may_lack = step.store == tables.SQLALCHEMY_CORE.name and step.selected not in (
        (COUNT,),
        ("1",),
    )
    if not (may_lack and name in ("one", "scalar_one")):
        return taken
    row = queries.take(result, Gives.ROW)
    return [(each, taken) for each in queries.insist(m, state, row, "NoResultFound", site)]


def _on_relation(
    m: Machine, state: State, row: Result, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    """`order.payments.create(...)`, `user.groups.add(...)`, `order.items.append(...)`."""
    step = row.step
    assert isinstance(step, Effect)
    first = arguments.get(0)
    if name == "append" and isinstance(first, Object) and is_new(m, state, first):
        return insert(m, state, first, site, Conflict.ERROR, step.connection)
    if step.store not in (tables.DJANGO.name, ""):
        return None
    if name in ("add", "remove", "set") and first:
        assign(m, state, replace(row, path=row.path[:-1]), row.path[-1], first, site)
        return NONE
    if name not in tables.DJANGO.ops:
        return None
    owner = Filter(step.resource.key, "==", Result(step, ("id",)))
    query = Query(tables.DJANGO.name, _related(m, step.resource, row.path[-1]), condition=(owner,))
    query = replace(query, values=((owner.column, owner.value),) if "create" in name else ())
    return queries.call_method(m, state, query, name, arguments, site)


def _related(m: Machine, owner: Resource, relation: str) -> Resource:
    """The model behind a related manager, if one beside the owner's has its name."""
    wanted = Resource(relation)
    if owner.model:
        namespace = scopes.namespace_of(m, owner.model.members.path)
        for name in namespace.binders:
            if Resource(name).key in (wanted.key, owner.key + wanted.key) and isinstance(
                cls := scopes.member(m, namespace, name), Class
            ):
                return models.resource_of(m, cls)
    return wanted


def is_new(m: Machine, state: State, value: Value) -> bool:
    return (
        isinstance(value, Object)
        and value.cls is not None
        and UNBUILT not in value.fields
        and state.load(value, _SAVED_AS) is None
        and models.store_of(m, value.cls) is not None
    )


def saved_as(state: State, instance: Object) -> Value | None:
    return state.load(instance, _SAVED_AS)


def is_row(m: Machine, state: State, value: Value) -> bool:
    if isinstance(value, Object):
        return state.load(value, _SAVED_AS) is not None
    if isinstance(value, Result):
        return not isinstance(value.step, StripeCall)
    return isinstance(value, Unknown) and value.name not in ("request", "self")


def writes_through_items(row: Result) -> bool:
    """Whether `row[key] = value` changes the store, and not just a copy."""
    return isinstance(row.step, Effect) and row.step.store in (tables.FILE.name, tables.MEMORY.name)


def assign(m: Machine, state: State, subject: Value, name: str, value: Value, site: Site) -> None:
    """A write through an object. It reaches the store with the next save, flush or commit."""
    row = state.load(subject, _SAVED_AS) if isinstance(subject, Object) else subject
    if not isinstance(row, Result | Unknown):
        return
    row = loaded.current(state, row) if isinstance(row, Result) else row
    target = attributes.extended(row, name)
    assert isinstance(target, Result | Unknown)
    read = row.step if isinstance(row, Result) and isinstance(row.step, Effect) else None
    write = m.emit(
        state,
        Effect(
            site=site,
            kind=Kind.SET,
            store=read.store if read else "",
            resource=locate(target)[0],
            values={name: state.freeze(value)},
            connection=read.connection if read else None,
            row=row,
            guessed=read is None,
            is_versioned=bool(
                read and read.resource.model and models.is_versioned(m, read.resource.model)
            ),
        ),
    )
    connections.place(state, write)
    inbox.note(m, state, write)


def attach(m: Machine, row: Value, connection: Connection) -> None:
    """A row that is added to another session than the one that read it takes its changes along."""
    read = row.step if isinstance(row, Result) else None
    if isinstance(read, Effect) and read.connection not in (None, connection):
        for each in m.run.steps[read.order :]:
            if isinstance(each, Effect) and (each is read or each.row == row):
                each.connection = None


def change_json(m: Machine, state: State, column: Result, keys: Record, site: Site) -> bool:
    """Setting some keys of a model's JSON column is a write of that column."""
    if not (
        isinstance(column.step, Effect)
        and column.step.resource.model
        and len(column.path) == 1
        and not column.path[0].startswith("$")
    ):
        return False
    fields = tuple((key, state.freeze(value)) for key, value in keys.fields)
    for key, value in fields:
        state.store(column, key, value)
    changed = Record(fields, (*keys.rest, column))
    assign(m, state, replace(column, path=()), column.path[0], changed, site)
    return True


def insert(
    m: Machine,
    state: State,
    instance: Object,
    site: Site,
    conflict: Conflict,
    connection: Connection = None,
) -> Value:
    assert instance.cls
    store = models.store_of(m, instance.cls)
    assert store
    record = containers.entries(state, instance)
    if len(record.rest) == 1:
        # `Order.model_validate({...})`
        given = containers.entries(state, record.rest[0])
        record = Record((*given.fields, *record.fields), given.rest)
    values = {str(key): state.freeze(value) for key, value in record.fields}
    if record.rest:
        values[clauses.ANY_COLUMN] = derived(*record.rest)
    effect = Effect(
        site=site,
        kind=Kind.INSERT,
        store=store.name,
        resource=models.resource_of(m, instance.cls),
        values=values,
        updates=values if conflict is Conflict.UPDATE else {},
        conflict=conflict,
        connection=store.connection if connection is None else connection,
        pending=not store.autocommit,
        durable=store.autocommit and not connections.blocks(m, state, store.connection),
    )
    effects.perform(m, state, effect) if store.autocommit else m.emit(state, effect)
    connections.place(state, effect)
    inbox.note(m, state, effect)
    state.store(instance, _SAVED_AS, Result(effect))
    if store is tables.DJANGO:
        signals.saved(m, state, instance.cls, instance, Const(True), site)
    return instance


def _has_key(m: Machine, state: State, instance: Object, store: Store) -> bool:
    """Whether saving a new instance looks for the row that has its primary key."""
    assert instance.cls
    key = models.primary_key(m, instance.cls)
    if store is tables.DJANGO and key != "id" and models.default(m, instance.cls, key):
        # Django goes straight to the insert for a key that has a default.
        return False
    return any(state.load(instance, each) for each in ("id", "pk", key))


def _update_only(m: Machine, state: State, instance: Object, store: Store, site: Site) -> Value:
    assert instance.cls
    fields = {str(k): state.freeze(v) for k, v in containers.entries(state, instance).fields}
    key = models.primary_key(m, instance.cls)
    where = (Filter(key, "==", fields.pop(key, NONE)),)
    resource = models.resource_of(m, instance.cls)
    query = Query(store.name, resource, Kind.SET, where, tuple(fields.items()))
    return queries.run(m, state, query, Gives.CHANGED, site)


def _fields(state: State, listed: Value | None) -> tuple[str, ...]:
    """Those that a call is limited to; none if it may act on any."""
    given = state.freeze(listed or NONE)
    if not (isinstance(given, Seq) and given.exact):
        return ()
    names = tuple(text_of(each) or getattr(each, "name", "") for each in given.items)
    return names if all(isinstance(each, Const | Column) for each in given.items) else ()


def write_method(
    m: Machine, state: State, subject: Value, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    """`save` and `delete` on a row or a model instance."""
    if isinstance(subject, Object) and is_new(m, state, subject):
        store = subject.cls and models.store_of(m, subject.cls)
        if not (store and name in store.saves):
            return None
        is_keyed = name in ("save", "asave") and _has_key(m, state, subject, store)
        is_forced = any(each in arguments.keywords for each in ("force_insert", "force_create"))
        conflict = store.keyed_save if is_keyed and not is_forced else Conflict.ERROR
        if conflict is None:
            return _update_only(m, state, subject, store, site)
        return insert(m, state, subject, site, conflict)
    row = state.load(subject, _SAVED_AS) if isinstance(subject, Object) else subject
    if not (isinstance(row, Result) and isinstance(row.step, Effect)):
        return None
    step = row.step
    resource = locate(replace(row, path=(*row.path, "id")))[0]
    if name in ("save", "asave", "save_changes", "replace") and not arguments.positional:
        listed = arguments.get(None, "update_fields", "only")
        flush = Effect(
            site=site,
            kind=Kind.FLUSH,
            store=step.store,
            resource=resource,
            connection=step.connection,
            row=row,
            selected=_fields(state, listed),
            durable=not connections.blocks(m, state, step.connection),
        )
        if flush.selected or is_none(listed or NONE):
            undoing.saved(m, state, subject, flush)
        effects.perform(m, state, flush)
        if step.store == tables.DJANGO.name and resource.model:
            signals.saved(m, state, resource.model, subject, Const(False), site)
        return subject
    store = tables.STORES.get(step.store)
    if (
        store
        and step.resource.model
        and name in ("delete", "adelete", "delete_instance", "update", "set", "inc")
        and resource == step.resource
    ):
        where = (Filter("id", "==", Result(step, ("id",))),)
        # `select()` gives the same objects as `query()`, but its `delete` only starts a statement.
        store = tables.SQLALCHEMY if store is tables.SQLALCHEMY_CORE else store
        if name in store.ops:
            return queries.call_method(
                m,
                state,
                Query(store.name, resource, condition=where, connection=step.connection),
                name,
                arguments,
                site,
            )
    if name in ("delete", "adelete", "delete_instance") and not arguments.positional:
        # The request's user and a related row have no known model, but do have a table.
        where = (Filter("id", "==", attributes.extended(row, "id")),)
        query = Query(tables.DJANGO.name, resource, condition=where, connection=step.connection)
        return queries.call_method(m, state, query, "delete", Arguments(), site)
    return None
