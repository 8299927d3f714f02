"""Methods of sessions, connections, cursors and clients.

Their types are seldom written down, so a call is recognised by its method and its arguments:
`execute` with SQL text, `add` with a model instance, `update_one` on anything.
"""

from __future__ import annotations

import re

from msgspec.structs import replace

from stripelint.graph import logic
from stripelint.graph.steps import Effect, Query, Resource, path_of, spelling
from stripelint.graph.values import (
    CHANGED,
    FALSE,
    NONE,
    RECEIPT,
    UNKNOWN,
    Class,
    Column,
    Object,
    Record,
    Ref,
    Result,
    Seq,
    Site,
    Term,
    Value,
    options,
    sources_of,
    text_of,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter import calls, containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import REST, State
from stripelint.libraries import effects
from stripelint.libraries.stores import (
    caches,
    connections,
    loaded,
    locks,
    models,
    pipelines,
    queries,
    raw_sql,
    rows,
    tables,
    transactions,
)
from stripelint.libraries.stores.description import Gives, Store

_STATEMENT_PACKAGES = ("sqlalchemy", "sqlmodel", "flask_sqlalchemy")
_STATEMENT_SENDERS = re.compile(r"exec\w*|fetch(row|val|_one|_all|_val)?|callproc|copy_\w+")
_SESSION_WRITES = re.compile(r"add(_all)?|merge|bulk_\w+")
_CHANGES = re.compile(r"(?i)\s*select\s+changes\(\)[\s;]*")
_LAST_RESULT = "$result"
_ENDINGS = {"commit": Kind.COMMIT, "flush": Kind.FLUSH, "rollback": Kind.ROLLBACK}


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    name, first = callee.last, arguments.get(0)
    if callee.package in _STATEMENT_PACKAGES and name in loaded.EXPIRING:
        loaded.expire(m, state)
    if callee.name.endswith("()"):
        return None
    if (answer := transactions.call(m, state, callee, arguments, site)) is not None:
        return answer
    if (answer := locks.call(m, state, callee, arguments, site)) is not None:
        return answer
    if name in ("get_object_or_404", "aget_object_or_404") and first:
        query = queries.manager(m, first, "objects") if isinstance(first, Class) else first
        if isinstance(query, Query):
            with m.collecting() as missing:
                found = queries.call_method(m, state, query, "get", arguments.after(1), site)
            m.exits += [
                e._replace(value=Ref("Http404")) if isinstance(e.value, Ref) else e for e in missing
            ]
            return found
    if callee.name == "django.contrib.auth.get_user_model":
        return Ref("django.contrib.auth.models.User")
    if name == "delete_user" and callee.package in ("supabase", "firebase_admin") and first:
        user = rows.somewhere(m, "", Resource("user"), first)
        return rows.write_method(m, state, user, "delete", Arguments(), site)

    if callee.package in _STATEMENT_PACKAGES:
        # `delete(Order)` starts a statement, and `session.delete(order)` does not.
        is_free = "()" not in callee.name or callee.receiver.last == "SQLAlchemy"
        if name == "Table" and (table := text_of(first)):
            return queries.start(tables.SQLALCHEMY_CORE, table)
        if name in ("select", "exists") and isinstance(first, Query) and first.condition:
            # `select(exists().where(...))` or `select(func.pg_advisory_lock(key))`
            return replace(first, selected=first.selected or ("1",))
        if is_free and name in ("select", "insert", "update", "delete", "exists"):
            return queries.call_method(
                m, state, queries.start(tables.SQLALCHEMY_CORE), name, arguments, site
            )
    if "." not in callee.name or callee.package == "builtins":
        return None
    if name in ("execute_values", "execute_batch") and first:
        return _execute(m, state, first, "execute", arguments.after(1), site)
    answer = call_method(m, state, callee.receiver, name, arguments, site)
    is_driver = callee.package in tables.DRIVERS or callee.name.startswith("?.cursor()")
    if answer is None and first and is_driver and _sends(callee):
        return effects.unread(m, state, name, arguments.frozen(state).all(), site)
    return answer


def _sends(method: Ref) -> bool:
    """Whether a method of a connection or a session sends what it is given to the store."""
    if method.package in _STATEMENT_PACKAGES and _SESSION_WRITES.fullmatch(method.last):
        return True
    return _STATEMENT_SENDERS.fullmatch(method.last) is not None


def call_method(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    if pool := transactions.pool(m, state, receiver, name):
        return calls.call_method(m, state, pool, name, arguments, site)
    connection = connections.of(receiver)
    if name in tables.RUNS_STATEMENT and (
        result := _execute(m, state, receiver, name, arguments, site)
    ):
        return result
    if name in tables.RESULT_ACCESSORS and isinstance(
        last := state.load(receiver, _LAST_RESULT), Result
    ):
        return queries.take(last, tables.RESULT_ACCESSORS[name])
    if name in _ENDINGS and not arguments.positional:
        at_once = name == "flush" and transactions.commits_at_once(m, state, receiver)
        return transactions.end(m, state, _ENDINGS[name], site, connection, at_once=at_once)
    if (answer := pipelines.call_method(m, state, receiver, name, arguments, site)) is not None:
        return answer
    if name == "transact_write_items" and (items := arguments.get(None, "TransactItems")):
        return _transact(m, state, items, site)
    if name in tables.TRANSACTIONS and not isinstance(receiver, Ref):
        return Ref(f"?.{name}()")
    if name == "lock" and not isinstance(receiver, Ref) and "redis" in spelling(receiver).lower():
        return locks.made(state, "redis.Redis().lock", arguments, site)
    if name == "cursor" and not isinstance(receiver, Ref):
        return transactions.cursor(state, receiver, site)
    return _on_unit_of_work(m, state, receiver, name, arguments, site) or _on_client(
        m, state, receiver, name, arguments, site
    )


def rows_of(m: Machine, state: State, cursor: Value) -> Value | None:
    last = state.load(cursor, _LAST_RESULT)
    every = tables.RESULT_ACCESSORS["fetchall"]
    return queries.take(last, every) if isinstance(last, Result) else None


def _execute(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Value | None:
    arguments = arguments.frozen(state)
    statement = arguments.get(0, "query", "statement", "sql")
    result: Value | None = None
    connection = connections.of(receiver)
    driver = receiver.package if isinstance(receiver, Ref) else ""
    for given in options(statement or NONE):
        option, rest = raw_sql.unwrapped(
            m, state, given, arguments.after(1, "query", "statement", "sql")
        )
        source = raw_sql.text(option)
        if isinstance(option, Query):
            found = [_with_parameters(state, option, rest)]
        elif source and _CHANGES.fullmatch(source):
            found, result = (
                [],
                state.load(transactions.behind(receiver), "total_changes") or UNKNOWN,
            )
        elif source and raw_sql.is_opaque(source, rest):
            found, result = [], effects.unread(m, state, name, arguments.all(), site)
        elif source:
            if raw_sql.begins(source):
                transactions.begin(state)
            found = list(raw_sql.queries(state, option, source, rest, is_sqlite="sqlite" in driver))
            result = result or NONE
        else:
            continue
        for query in found:
            if query.kind in (Kind.COMMIT, Kind.ROLLBACK):
                transactions.end(m, state, query.kind, site, connection)
            else:
                at_once = transactions.commits_at_once(m, state, receiver)
                gives = _gives(name, driver, query, source or "")
                query = replace(query, connection=connection, at_once=at_once)
                result = queries.run(m, state, query, gives, site)
    if name == "executescript" and result:
        transactions.end(m, state, Kind.COMMIT, site, connection)
    last = result.args[0] if isinstance(result, Term) and result.op == RECEIPT else result
    if isinstance(last, Result):
        state.store(receiver, _LAST_RESULT, last)
        state.store(receiver, "rowcount", last)
        if last.path == (CHANGED,):
            state.store(transactions.behind(receiver), "total_changes", last)
    return result


def _gives(method: str, driver: str, query: Query, source: str) -> Gives:
    # Only asyncpg has both `execute` and `$1`. Unlike a cursor, its status never holds rows.
    is_status = driver == "asyncpg" or "$1" in source
    is_receipt = is_status or (driver in tables.RECEIPT_DRIVERS and not query.selected)
    return Gives.RECEIPT if method == "execute" and is_receipt else tables.RUNS_STATEMENT[method]


def _transact(m: Machine, state: State, items: Value, site: Site) -> Outcomes:
    """DynamoDB's transaction, which is one call with a list of writes."""
    table = replace(queries.start(tables.DYNAMODB), is_enlisted=True)

    def run(start: State) -> Outcomes:
        outcomes: Outcomes = [(start, NONE)]
        for item in containers.elements(m, state, items, None).items:
            for verb, write in containers.entries(state, item).fields:
                given = Arguments(
                    [], {str(k): v for k, v in containers.entries(state, write).fields}
                )
                name = f"{str(verb).lower()}_item"
                made = [
                    (each, queries.call_method(m, each, table, name, given, site))
                    for each, _ in outcomes
                ]
                outcomes = [o for s, r in made for o in (r if isinstance(r, list) else [(s, NONE)])]
        return outcomes

    return transactions.around(m, state, site, run, tables.DYNAMODB)


def _with_parameters(state: State, query: Query, rest: Arguments) -> Query:
    given = rest.get(0)
    given = given.items[0] if isinstance(given, Seq) and given.items else given
    if query.kind is Kind.INSERT and not query.values and isinstance(given, Record):
        return replace(query, values=tuple((str(key), value) for key, value in given.fields))
    return query


def _on_unit_of_work(
    m: Machine, state: State, session: Value, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    """SQLAlchemy's session, and Firestore's transactions and batches."""
    first = arguments.get(0)
    if first is None:
        return None
    connection = connections.of(session)

    def start(resource: Resource) -> Query:
        at_once = transactions.commits_at_once(m, state, session)
        return Query(tables.SQLALCHEMY.name, resource, connection=connection, at_once=at_once)

    if (
        isinstance(first, Query)
        and first.store == tables.FIRESTORE.name
        and name in tables.FIRESTORE.ops
    ):
        enlisted = replace(first, is_enlisted=True, locks=name == "get")
        return queries.call_method(m, state, enlisted, name, arguments.after(1), site)
    is_model = isinstance(first, Class) and models.store_of(m, first) is not None
    if name == "query" and isinstance(first, Query) and first.resource.model:
        # `query(exists().where(...))`
        return replace(start(first.resource), condition=first.condition, selected=("1",))
    is_computed = isinstance(first, Ref) and first.package in _STATEMENT_PACKAGES
    is_column = any(isinstance(each, Column) for each in sources_of([first]))
    if name == "query" and (is_model or is_computed or is_column):
        query = start(queries.resource_named(m, first) or Resource(""))
        return replace(query, selected=queries.selection(Arguments([first])))
    if name in ("get", "get_one", "get_or_404") and isinstance(first, Class) and is_model:
        query = replace(
            start(models.resource_of(m, first)),
            locks=_is_set(arguments, "with_for_update"),
            refreshes=_is_set(arguments, "populate_existing")
            or _is_set(arguments, "execution_options"),
        )
        return queries.call_method(m, state, query, name, arguments.after(1), site)
    items = state.freeze(first)
    instances = items.items if isinstance(items, Seq) else options(first)
    if name in ("add", "add_all", "merge", "bulk_save_objects") and any(
        rows.is_row(m, state, each) or rows.is_new(m, state, each) for each in instances
    ):
        for each in instances:
            if isinstance(each, Object) and each.cls and rows.is_new(m, state, each):
                # `merge` looks for the primary key, and inserts an instance that has none.
                is_keyed = any(state.load(each, k) for k in (models.primary_key(m, each.cls), REST))
                merges = name == "merge" and is_keyed
                conflict = Conflict.UPDATE if merges else Conflict.ERROR
                rows.insert(m, state, each, site, conflict, connection)
            else:
                rows.attach(m, each, connection)
        return first
    if isinstance(first, Result) and isinstance(first.step, Effect):
        if name == "delete":
            rows.attach(m, first, connection)
            return rows.write_method(m, state, first, name, Arguments(), site)
        if name == "refresh":
            is_locking = _is_set(arguments, "with_for_update")
            return loaded.refresh(m, state, first, site, locks=is_locking)
    return None


def _is_set(arguments: Arguments, keyword: str) -> bool:
    return logic.truth(arguments.get(None, keyword) or FALSE) is not False


def _on_client(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    path = path_of(receiver)
    if len(path) > 1 and path[-1] in tables.DJANGO.managers and path[-2][:1].isupper():
        # A model that a library defines.
        query = queries.start(tables.DJANGO, path[-2])
        return queries.call_method(m, state, query, name, arguments, site)
    store = _store_of(receiver, name, arguments)
    if store is None:
        return None
    resource = "" if store.ops[name].names else _resource_name(receiver)
    query = queries.start(store, resource)
    if isinstance(receiver, Ref) and receiver.name == "django.core.cache.cache":
        query = caches.of_django(m, state, query, site)
    return queries.call_method(m, state, query, name, arguments, site)


def _store_of(receiver: Value, method: str, arguments: Arguments) -> Store | None:
    for store in tables.STORES.values():
        if method in store.ops and arguments.all():
            typed = isinstance(receiver, Ref) and f"{receiver.name}.".startswith(store.packages)
            if typed or method in store.openers:
                return store
    if method in tables.REDIS.ops and "redis" in spelling(receiver).lower():
        return tables.REDIS
    return None


def _resource_name(receiver: Value) -> str:
    """`orders` in `db.orders`, `db["orders"]` and `dynamodb.Table("orders")`."""
    if isinstance(receiver, Ref) and receiver.name.endswith("()"):
        given = receiver.argument(0, "name")
        default = getattr(given, "default", None)
        return text_of(given) or text_of(default) or getattr(given, "name", "") or receiver.last
    return spelling(receiver).rpartition(".")[2]
