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
    FALSE,
    NONE,
    Class,
    Column,
    Object,
    Ref,
    Result,
    Seq,
    Site,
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
from stripelint.interpreter.state import REST, State, carried
from stripelint.libraries import effects
from stripelint.libraries.stores import (
    caches,
    connections,
    executing,
    loaded,
    locks,
    models,
    pipelines,
    queries,
    rows,
    tables,
    transactions,
)
from stripelint.libraries.stores.description import Store
from stripelint.libraries.stores.routines import calling

_STATEMENT_PACKAGES = ("sqlalchemy", "sqlmodel", "flask_sqlalchemy")
_STATEMENT_SENDERS = re.compile(r"exec\w*|fetch(row|val|_one|_all|_val)?|callproc|copy_\w+")
_SESSION_WRITES = re.compile(r"add(_all)?|merge|bulk_\w+")
_ENDINGS = {"commit": Kind.COMMIT, "flush": Kind.FLUSH, "rollback": Kind.ROLLBACK}


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    name, first = callee.last, arguments.get(0)
    answer: Answer | None
    if callee.package in _STATEMENT_PACKAGES and name in loaded.EXPIRING:
        loaded.expire(m, state)
    if callee.name.endswith("()"):
        return calling.call(m, state, callee, arguments, site)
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
        return executing.execute(m, state, first, "execute", arguments.after(1), site)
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
    answer: Answer | None
    if name in tables.RUNS_STATEMENT and (
        (answer := executing.execute(m, state, receiver, name, arguments, site)) is not None
    ):
        return answer
    if name in tables.RESULT_ACCESSORS and (answer := executing.fetch(state, receiver, name)):
        return answer
    if (answer := calling.call_method(m, state, receiver, name, arguments, site)) is not None:
        return answer
    if (answer := transactions.call_method(m, state, receiver, name, site)) is not None:
        return answer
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


def _on_unit_of_work(
    m: Machine, state: State, session: Value, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    """SQLAlchemy's session, and Firestore's transactions and batches."""
    first = arguments.get(0)
    if first is None:
        return None
    connection = connections.of(session)

    def start(resource: Resource) -> Query:
        transactions.isolate(m, state, session, site)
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
    for atom in carried(state, [first]) if name == "merge" else ():
        # A copy of a row takes its changes along, as the row would.
        if isinstance(atom, Result) and not atom.path:
            rows.attach(m, Result(atom.step), connection)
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
    if store is tables.PRISMA:
        query = _of_prisma(m, query, receiver)
    if isinstance(receiver, Ref) and receiver.name == "django.core.cache.cache":
        query = caches.of_django(m, state, query, site)
    return queries.call_method(m, state, query, name, arguments, site)


def _of_prisma(m: Machine, query: Query, actions: Value) -> Query:
    """`tx.order`, or `Order.prisma(tx)`. Only the client that `tx()` gives is in a transaction."""
    client = actions
    if isinstance(actions, Ref) and actions.last == "prisma":
        query = replace(query, resource=Resource(path_of(actions)[-2].lower()))
        client = actions.argument(0, "client") or actions
    if not isinstance(client, Ref):
        return replace(query, is_enlisted=bool(m.context.atomic))
    return replace(query, is_enlisted=not {*path_of(client)}.isdisjoint(tables.PRISMA.transactions))


def _store_of(receiver: Value, method: str, arguments: Arguments) -> Store | None:
    having = [store for store in tables.STORES.values() if method in store.ops]
    having = having if having and arguments.all() else []
    name = f"{receiver.name}." if isinstance(receiver, Ref) else ""
    typed = [store for store in having if name.startswith(store.packages)]
    if method in tables.PRISMA.ops and {*arguments.keywords} == {"where", "data"}:
        typed.append(tables.PRISMA)
    if found := typed or [store for store in having if method in store.openers]:
        return found[0]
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
