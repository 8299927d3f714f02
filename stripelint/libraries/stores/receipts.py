"""What a write gives in place of a count: a cursor, a status or a result, which is always true."""

from __future__ import annotations

from stripelint.graph.steps import Effect
from stripelint.graph.values import RECEIPT, Result, Site, Term, Value, term
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import attributes, calls, containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State


def wrap(changed: Value) -> Value:
    return term(RECEIPT, changed)


def _attribute(
    m: Machine, state: State, subject: Term, name: str, site: Site, as_item: bool
) -> Value | None:
    if subject.op != RECEIPT:
        return None
    changed = subject.args[0]
    if name == "acknowledged":
        return subject
    step = changed.step if isinstance(changed, Result) else None
    if name == "matched_count" and isinstance(step, Effect) and step.kind is Kind.INSERT:
        # An upsert matches what an earlier one has inserted.
        return Result(step)
    return attributes.get(m, state, changed, name, site, as_item=as_item)


def _item(
    m: Machine, state: State, subject: Term, key: Value, site: Site, default: Value | None
) -> Value | None:
    if subject.op != RECEIPT:
        return None
    return containers.item(m, state, subject.args[0], key, site, default)


def _method(
    m: Machine, state: State, subject: Term, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    if subject.op != RECEIPT:
        return None
    return calls.call_method(m, state, subject.args[0], name, arguments, site)


def register(hooks: Hooks) -> None:
    hooks.attribute.add(_attribute, Term)
    hooks.item.add(_item, Term)
    hooks.method.add(_method, Term)
