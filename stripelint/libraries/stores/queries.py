"""Recognises statements on any store, builds them up call by call, and runs them as effects."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from stripelint.graph import conditions, logic
from stripelint.graph.conditions import Clause
from stripelint.graph.steps import Effect, Filter, Query, Resource, Unresolved
from stripelint.graph.values import (
    CHANGED,
    COUNT,
    ROWS,
    Class,
    Column,
    Const,
    Fresh,
    Path,
    Ref,
    Result,
    Seq,
    Site,
    Summed,
    Term,
    Unknown,
    Value,
    derived,
    is_none,
    sources,
    term,
    text_of,
)
from stripelint.graph.vocabulary import Caveat, Conflict, Kind
from stripelint.interpreter import branches, calls, classes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State, merge
from stripelint.libraries import effects
from stripelint.libraries.queues import signals
from stripelint.libraries.stores import (
    caches,
    clauses,
    connections,
    inbox,
    loaded,
    models,
    receipts,
    schema,
    tables,
)
from stripelint.libraries.stores.description import Gives, Op, Store

_BARE_SQL = (tables.SQL.name, tables.SQLALCHEMY_CORE.name)
_COLUMN_TESTS = {"in_": "in", "notin_": "not in", "not_in": "not in", "is_": "=="}
_COLUMN_TESTS |= {"isnot": "!=", "is_not": "!=", "is_distinct_from": "!="}


def manager(m: Machine, cls: Class, name: str) -> Query | None:
    """`Order.objects`, `Order.query` and the like."""
    for store in tables.STORES.values():
        if name in store.managers:
            own = models.store_of(m, cls)
            if own or classes.member(m, cls, name) is None:
                chosen = own if own and name in own.managers else store
                return Query(chosen.name, models.resource_of(m, cls))
    return None


def model_method(
    m: Machine, state: State, cls: Class, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    """A query that starts on the model class itself, as in Beanie, Tortoise and peewee."""
    if query := manager(m, cls, name):
        return call_method(m, state, query, "__call__", arguments, site)
    store = models.store_of(m, cls)
    if store is None or name not in store.ops:
        return None
    return call_method(
        m, state, Query(store.name, models.resource_of(m, cls)), name, arguments, site
    )


def of_unknown_model(
    m: Machine, state: State, path: Path, arguments: Arguments, site: Site
) -> Answer | None:
    """`model.objects.create(...)`, where the class is made by Django or picked at run time."""
    if path[-2:-1] != ("objects",) or path[-1] not in tables.DJANGO.ops:
        return None
    table = start(tables.DJANGO, "".join(path[-3:-2]))
    return call_method(m, state, table, path[-1], arguments, site)


def start(store: Store, resource: str = "") -> Query:
    return Query(store.name, Resource(resource))


def call_method(
    m: Machine, state: State, query: Query, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    store = tables.STORES[query.store]
    op = store.ops.get(name)
    if op is None and query.resource.model:
        # The project's own manager may define it. If not, what is chained to it still counts.
        outcomes = calls.outcomes_of(
            state, m.hooks.unknown(m, state, query, name, arguments, site) or query
        )
        return [(after, query if _is_unresolved(value) else value) for after, value in outcomes]
    arguments = arguments.frozen(state)
    op = op and _variant(op, arguments)
    if op is None or op.is_opaque:
        label = text_of(arguments.get(0)) if op and op.names else None
        label = label or f"{query.resource.label or store.name}.{name}"
        given = (*arguments.all(), *(each.value for each in conditions.leaves(query.condition)))
        unread = effects.unread(m, state, label, given, site)
        return unread if op else query
    if op.draws_key and all(map(is_none, arguments.all())):
        arguments = Arguments([Fresh(name, site, m.context)])
    if op.names and store is tables.FIRESTORE:
        query = _descend(query)
    query = _apply(m, state, query, op, arguments)
    if op.gives is None:
        return query
    result = run(m, state, query, op.gives, site)
    if (
        op.kind is Kind.INSERT
        and op.gives is not Gives.ROWS
        and query.resource.model
        and store is tables.DJANGO
    ):
        _announce(m, state, query.resource.model, op, result, site)
    row = receipts.inside(result)
    if not query.missing or not isinstance(row, Result):
        return result
    return [(each, result) for each in insist(m, state, row, query.missing, site)]


def _descend(query: Query) -> Query:
    """The documents of a subcollection have ids of their own, beside that of their parent."""
    parent = f"{query.resource.key}_id"
    within = conditions.mapped(
        query.condition, lambda f: f._replace(column=parent) if f.column == "id" else f
    )
    return replace(query, condition=within)


def _variant(op: Op, arguments: Arguments) -> Op:
    if not op.variants:
        return op
    given = {name for name, value in arguments.keywords.items() if not _is_off(value)}
    given |= {text.upper() for each in arguments.all() if (text := text_of(each))}
    chosen = next((variant for word, variant in op.variants.items() if word in given), None)
    return _variant(chosen, arguments) if chosen else op


def _is_off(option: Value) -> bool:
    """PyMongo's `ReturnDocument.BEFORE` is `False`."""
    return logic.truth(option) is False or (isinstance(option, Ref) and option.last == "BEFORE")


def insist(m: Machine, state: State, row: Result, exception: str, site: Site) -> list[State]:
    """Raise where there is no row, and give the paths on which there is one."""
    found, absent = branches.on_value(m, state, row, site)
    step = row.step
    # A read on another line may be that of a row which the session already held.
    if isinstance(step, Effect) and step.kind is Kind.READ and step.site[:2] == site[:2]:
        step.required = True
    for each in absent:
        m.throw(each, Ref(exception))
    return found


def _announce(m: Machine, state: State, model: Class, op: Op, result: Value, site: Site) -> None:
    """Django sends `post_save` for a row that it makes or saves, and not for one that it finds."""
    if not signals.is_heard(m, model):
        return
    row, created = result.items if isinstance(result, Seq) else (result, Const(True))
    saved, found = branches.on_value(
        m, state.fork(), created if op.conflict is Conflict.FETCH else Const(True), site
    )
    # `get_or_create` saves, and so runs the receivers, in a transaction of its own.
    own = (site,) if op.gives is Gives.ROW_AND_CREATED else ()
    with m.within(m.context._replace(atomic=(*m.context.atomic, *own))):
        for each in saved:
            signals.saved(m, each, model, row, created, site)
    state.become(merge((*saved, *found)))


def _is_unresolved(value: Value) -> bool:
    return isinstance(value, Result) and isinstance(value.step, Unresolved)


def _apply(m: Machine, state: State, query: Query, op: Op, arguments: Arguments) -> Query:
    resource, first = query.resource, arguments.get(0, "name", "key")
    is_bare = op.where and not resource.name and query.store == tables.SQLALCHEMY_CORE.name
    if first and (op.names or is_bare):
        resource = resource_named(m, first) or resource
    if op.names and op.where and not resource.name:
        # Keys with no fixed part share one space, in which their values tell them apart.
        resource = Resource("key")
    if table := arguments.get(None, "TableName"):
        resource = Resource(text_of(table) or getattr(table, "name", ""))
    selected = selection(arguments)
    if query.kind is Kind.INSERT and any(isinstance(e, Ref | Const) for e in arguments.positional):
        # `returning(literal_column("xmax = 0"))`
        selected = tuple(e.name if isinstance(e, Column) else "" for e in arguments.positional)
    elif query.kind is not Kind.READ and not selected:
        # `returning(Order)`
        selected = ("*",)
    where = tuple(each for spec in op.where for each in clauses.read(state, spec, arguments))
    if query.negates:
        where = conditions.negated(where, Filter.opposite)
    if resource.model and where:
        key = models.primary_key(m, resource.model)
        where = conditions.mapped(
            where, lambda f: f._replace(column=key) if f.column == "id" else f
        )
    # An upsert leaves as they are the columns by which it finds its row.
    found_by = (text_of(arguments.get(None, "on_conflict")) or "").replace(" ", "").split(",")
    updates = (u for u in clauses.assigned(state, op.updates, arguments) if u[0] not in found_by)
    return replace(
        query,
        resource=resource,
        kind=op.kind or query.kind,
        condition=query.condition + where,
        values=query.values + clauses.assigned(state, op.values, arguments),
        updates=(*query.updates, *updates),
        conflict=op.conflict or query.conflict,
        selected=selected if op.selects else query.selected,
        locks=query.locks if op.locks is None else op.locks,
        creates=op.creates,
        overwrites=query.overwrites or op.overwrites,
        missing=op.missing or query.missing,
        negates=False,
        required=query.required or op.is_sure,
        lifetime=caches.lifetime(op.expires, arguments, query.lifetime) if op.expires else None,
        is_enlisted=query.is_enlisted or _is_given_session(m, arguments),
        names_no_key=query.names_no_key or op.names_no_key,
        refreshes=query.refreshes or op.refreshes,
        caveat=op.caveat or query.caveat,
    )


def selection(arguments: Arguments) -> tuple[str, ...]:
    """The columns of a `select`. A function gives a row even from none, like a literal."""
    functions = {each.last for each in arguments.positional if isinstance(each, Ref)}
    if "count" in functions:
        return (COUNT,)
    named = (each for each in arguments.positional if isinstance(each, Column | Const))
    columns = tuple(text_of(each) or getattr(each, "name", "") for each in named)
    return columns or (("1",) if functions else ())


def _is_given_session(m: Machine, arguments: Arguments) -> bool:
    session = arguments.get(None, "session")
    return not is_none(session) if session else bool(arguments.more_keywords and m.context.atomic)


def resource_named(m: Machine, value: Value) -> Resource | None:
    match value:
        case Class():
            return models.resource_of(m, value)
        case Query():
            return value.resource
        case Const(value=str(name)):
            return Resource(name)
        case Term(op="text"):
            return Resource("".join(filter(None, map(text_of, value.args))).strip(":/_-"))
    column = next((atom for atom in sources(value) if isinstance(atom, Column)), None)
    if column and column.model:
        return models.resource_of(m, column.model)
    return resource_named(m, value.args[0]) if isinstance(value, Ref) and value.args else None


def run(m: Machine, state: State, query: Query, gives: Gives, site: Site) -> Value:
    store, at_once = tables.STORES[query.store], query.at_once
    connection = store.connection if query.connection is None else query.connection
    is_held = query.is_enlisted or (store.is_ambient and connections.blocks(m, state, connection))
    is_write = query.kind not in (Kind.READ, Kind.LOCK, Kind.UNLOCK)
    if query.conflict is Conflict.UPDATE:
        query = _with_proposed(query)
    if query.names_no_key and _matches_no_key(m, query, site):
        query = replace(query, conflict=Conflict.ERROR, updates=())
    if gives is Gives.ROW_AND_CREATED and any(map(_is_drawn, query.condition)):
        query = replace(query, conflict=Conflict.ERROR, condition=(), updates=(), required=True)
    effect = Effect(
        site=site,
        kind=query.kind,
        store=query.store,
        resource=query.resource,
        condition=query.condition,
        connection=connection,
        values=dict(query.values),
        updates=dict(query.values if query.overwrites else query.updates),
        conflict=query.conflict,
        selected=query.selected,
        locks=query.locks and not at_once,
        durable=is_write and (at_once or (store.autocommit and not is_held)),
        required=query.required or _always_counts(query),
        creates=query.creates,
        gives_earlier=gives is Gives.EARLIER,
        lifetime=query.lifetime,
        is_local=query.is_local,
        is_racy=query.is_racy,
        gives_list=gives is Gives.ROWS and not is_write and query.resource.model is not None,
        caveat=query.caveat,
    )
    if store is tables.DYNAMODB:
        effect.lifetime = caches.of_item(effect)
    if store is tables.MONGO and effect.kind is Kind.INSERT:
        _with_indexes(m, effect)
    if at_once and query.kind is Kind.LOCK and query.locks:
        # The lock ends with the statement that takes it.
        effect.kind = Kind.READ
    effects.perform(m, state, effect)
    connections.place(state, effect)
    inbox.note(m, state, effect)
    if effect.kind is Kind.LOCK:
        return Result(effect, (CHANGED,))
    if gives is Gives.ROW_AND_CREATED:
        return Seq((Result(effect), Result(effect, (CHANGED,))))
    if gives is Gives.CHANGED_AND_DETAILS:
        return Seq((Result(effect, (CHANGED,)), derived()))
    if gives is Gives.EARLIER and query.kind is Kind.INSERT:
        return Result(effect)
    if is_write and not (
        query.kind is Kind.INSERT and gives is Gives.ROW and query.store != tables.SQL.name
    ):
        changed = Result(effect, (CHANGED,))
        if gives is Gives.NUMBER:
            return term("int", changed)
        return receipts.wrap(changed) if gives is Gives.RECEIPT else fetched(changed, gives)
    if gives is Gives.SNAPSHOT:
        # Firestore gives a list for a query, and a snapshot only for a document.
        is_list = store is tables.FIRESTORE and [f.column for f in effect.where[-1:]] != ["id"]
        return Result(effect) if is_list else receipts.wrap(Result(effect))
    shown = None if query.refreshes else loaded.stale(m, state, effect)
    rows = Result(shown or effect, (ROWS,))
    if gives is Gives.RECEIPT:
        return receipts.wrap(take(rows, Gives.ROWS))
    return fetched(rows, gives)


def _with_proposed(upsert: Query) -> Query:
    given = {Unknown(clauses.PROPOSED, (column,)): value for column, value in upsert.values}

    def filled(value: Value) -> Value:
        if isinstance(value, Ref) and value.name.startswith("peewee.EXCLUDED."):
            value = Unknown(clauses.PROPOSED, (value.last,))
        if isinstance(value, Unknown):
            return given.get(value, value)
        inner = [given[a] for a in sources(value) if isinstance(a, Unknown) and a in given]
        return derived(value, *inner) if inner else value

    takes_any = Unknown(clauses.PROPOSED, (clauses.ANY_COLUMN,)) in dict(upsert.updates).values()
    return replace(
        upsert,
        condition=conditions.mapped(upsert.condition, lambda f: f._replace(value=filled(f.value))),
        updates=tuple((column, filled(value)) for column, value in upsert.updates),
        overwrites=upsert.overwrites or takes_any,
    )


def _is_drawn(test: Clause[Filter]) -> bool:
    """`get_or_create(at=now())` never finds a row."""
    if not (isinstance(test, Filter) and test.op == "=="):
        return False
    key = test.value
    pieces = key.args if isinstance(key, Term) and key.op == "text" else (key,)
    return any(isinstance(each, Fresh) for each in pieces) or schema.is_random(key)


def _with_indexes(m: Machine, insert: Effect) -> None:
    """What MongoDB's indexes make of a new document."""
    keys = schema.keys_of(m, insert.resource, insert.store, insert.site.path)
    m.run.files |= keys.files
    for index in keys.lifetimes:
        if any(isinstance(v, Fresh) and {k} == index.columns for k, v in insert.values.items()):
            insert.lifetime = index.lifetime
    equal = {each.column: each.value for each in conditions.required(insert) if each.op == "=="}
    is_shut_out = any(
        each.op in ("!=", "not in") and each.column in insert.updates for each in insert.where
    )
    if is_shut_out and not any(key <= set(equal) for key in keys.unique):
        # An upsert whose filter no longer matches makes a second document.
        insert.conflict, insert.condition, insert.updates = Conflict.ERROR, (), {}


def _always_counts(query: Query) -> bool:
    """Only a computed column, such as `xmax = 0` or a counter, tells what such an upsert did."""
    telling = {"", *counters(query.updates)}
    return (
        _always_gives_row(query) and not query.names_no_key and telling.isdisjoint(query.selected)
    )


def counters(updates: Iterable[tuple[str, Value]]) -> set[str]:
    return {column for column, v in updates if any(isinstance(a, Summed) for a in sources(v))}


def is_conditional_upsert(write: Effect) -> bool:
    """`ON CONFLICT (id) DO UPDATE SET ... WHERE`. In other stores the filters are the key."""
    is_sql = write.store in (*_BARE_SQL, "peewee")
    return is_sql and write.conflict is Conflict.UPDATE and bool(write.where)


def _always_gives_row(write: Query | Effect) -> bool:
    """`ON CONFLICT (key) DO UPDATE` counts its row either way, unless it has a condition."""
    return write.store in _BARE_SQL and write.conflict is Conflict.UPDATE and not write.condition


def gives_stored(write: Effect, column: str) -> bool:
    """Whether a column of the row that a write returns holds what was there before."""
    if write.gives_earlier:
        return column in write.values
    return _always_gives_row(write) and column in write.values and column not in write.updates


def _matches_no_key(m: Machine, upsert: Query, site: Site) -> bool:
    given = {column for column, _ in upsert.values}
    if not given or clauses.ANY_COLUMN in given or any(map(str.isdigit, given)):
        return False
    keys = schema.keys_of(m, upsert.resource, upsert.store, site.path)
    m.run.files |= keys.files
    return keys.is_complete and not any(key <= given for key in keys.unique)


def fetched(result: Result, gives: Gives) -> Value:
    """Like `take`. The row of a count, a lock or an upsert is there whatever it says."""
    taken, step = take(result, gives), result.step
    is_there = isinstance(step, Effect) and (
        step.kind is Kind.LOCK
        or step.selected == (COUNT,)
        or (bool(step.selected) and _always_gives_row(step))
    )
    return receipts.wrap(taken) if is_there and gives is Gives.ROW else taken


def take(result: Result, gives: Gives) -> Result:
    """Apply an accessor, such as `first` or `fetchall`, to what a statement returned."""
    step = result.step
    if not isinstance(step, Effect):
        return result
    if gives is Gives.VALUE and step.selected and gives_stored(step, step.selected[0]):
        return Result(step, step.selected[:1])
    if result.path not in ((), (ROWS,)):
        return result
    if gives is Gives.COUNT or step.selected == (COUNT,):
        return Result(step, (COUNT,))
    if gives is Gives.VALUE and step.selected and step.selected[0] not in ("*", "1", "id"):
        return Result(step, step.selected[:1])
    return Result(step, (ROWS,) if gives is Gives.ROWS else ())


def read_now(m: Machine, state: State, query: Query, site: Site) -> Value:
    """A lazy query, at the point where its rows are needed."""
    single = (
        tables.STORES[query.store].ops.get("find_one") is not None
        and query.store != tables.MONGO.name
    )
    return run(m, state, query, Gives.ROW if single else Gives.ROWS, site)


def tested(m: Machine, state: State, query: Query, site: Site) -> Value | None:
    """`if query:` sends nothing in SQLAlchemy. The read that was meant bears the caveat."""
    if not tables.STORES[query.store].is_query_true:
        return None
    read_now(m, state, replace(query, locks=False, caveat=Caveat.IDLE_TEST), site)
    return Const(True)


def column_method(column: Column, name: str, arguments: Arguments) -> Value:
    if name == "is_null":
        return term("!=" if _is_off(arguments.get(0) or Const(True)) else "==", column, Const(None))
    if name in _COLUMN_TESTS:
        return term(_COLUMN_TESTS[name], column, arguments.get(0) or Const(None))
    return derived(column, *arguments.all())
