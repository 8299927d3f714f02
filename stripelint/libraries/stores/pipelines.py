"""Redis pipelines and transactions."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import spelling
from stripelint.graph.values import Const, Ref, Seq, Site, Value
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import calls
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries.stores import queries, tables, transactions

_QUEUED = "$queued"
"""What `execute` will give, or `_WATCHING`."""
_WATCHING = Const("watching")


def _is_pipeline(value: Value) -> bool:
    return isinstance(value, Ref) and value.name.endswith(".pipeline()")


def call_method(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    """Redis queues commands until `execute`, but answers at once between `watch` and `multi`."""
    is_redis = isinstance(receiver, Ref) and receiver.name.startswith(tables.REDIS.packages)
    if name == "transaction" and is_redis and (function := arguments.get(0, "func")):
        pipeline = Ref(f"{spelling(receiver)}.pipeline()", site=site)
        if arguments.get(1):
            call_method(m, state, pipeline, "watch", arguments.after(1), site)
        outcomes = calls.invoke(m, state, function, Arguments([pipeline]), site)
        for after, _ in outcomes:
            transactions.end(m, after, Kind.COMMIT, site, tables.REDIS.connection)
        return outcomes
    if name == "pipeline" and not is_redis and "redis" in spelling(receiver).lower():
        return Ref("redis.Redis().pipeline()", site=site)
    if not (is_redis and _is_pipeline(receiver)):
        return None
    queued = state.load(receiver, _QUEUED) or Seq(())
    if name in ("multi", "execute", "unwatch", "reset"):
        state.store(receiver, _QUEUED, Seq(()))
        if name == "execute":
            transactions.end(m, state, Kind.COMMIT, site, tables.REDIS.connection)
        return queued
    if name not in tables.REDIS.ops:
        return None
    if name == "watch" and (arguments.get(1) or arguments.more_positional):
        arguments = Arguments([Seq(tuple(arguments.all()))])
    is_queued = queued is not _WATCHING and name != "watch"
    query = replace(queries.start(tables.REDIS), is_enlisted=is_queued)
    result = queries.call_method(m, state, query, name, arguments, site)
    if not is_queued or not isinstance(result, Value):
        state.store(receiver, _QUEUED, _WATCHING)
        return result
    earlier = queued if isinstance(queued, Seq) else Seq((queued,), exact=False)
    state.store(receiver, _QUEUED, Seq((*earlier.items, result), earlier.exact))
    return receiver
