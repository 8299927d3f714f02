"""Records effects, together with the ways in which each can fail."""

from __future__ import annotations

from stripelint.graph.steps import Cause, Effect, Resource, Unresolved
from stripelint.graph.values import Record, Result, Seq, Site, Term, Value
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries import exceptions

_EXTERNAL = (Kind.MAIL, Kind.HTTP, Kind.ENQUEUE)
_ONLY_DUPLICATES = frozenset(exceptions.DUPLICATE_KEY) - frozenset(exceptions.STORE_FAULT)


def perform(m: Machine, state: State, effect: Effect) -> Effect:
    """An effect that reaches its store, or the network, now."""
    is_external = effect.kind in _EXTERNAL or effect.store.endswith("http")
    m.may_fail(
        state, effect, "fault", exceptions.NETWORK_FAULT if is_external else exceptions.STORE_FAULT
    )
    inserts = effect.kind is Kind.INSERT and effect.conflict in (Conflict.ERROR, Conflict.REFUSE)
    flushes = effect.kind in (Kind.FLUSH, Kind.COMMIT) and m.context.catches & _ONLY_DUPLICATES
    if inserts or flushes:
        m.may_fail(state, effect, "conflict", exceptions.DUPLICATE_KEY)
    return m.emit(state, effect)


def unread(m: Machine, state: State, name: str, given: tuple[Value, ...], site: Site) -> Result:
    """A store is sent something that could not be read."""
    step = Unresolved(site=site, cause=Cause.STATEMENT, name=name, args=given)
    m.may_fail(state, step, "fault", exceptions.STORE_FAULT)
    return Result(m.emit(state, step))


def external(
    m: Machine,
    state: State,
    kind: Kind,
    name: str,
    given: tuple[Value, ...],
    site: Site,
    *,
    guessed: bool = False,
) -> Effect:
    values: dict[str, Value] = {"arguments": Seq(given)}
    for each in given:
        while isinstance(each, Term) and each.op == "json":
            each = each.args[0]
        if isinstance(each, Record):
            values |= {str(key): value for key, value in each.fields}
    effect = Effect(
        site=site, kind=kind, resource=Resource(name), values=values, durable=False, guessed=guessed
    )
    return m.emit(state, effect) if kind is Kind.BACKGROUND else perform(m, state, effect)
