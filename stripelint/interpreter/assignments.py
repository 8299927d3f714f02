"""Assignment to names, attributes and items."""

from __future__ import annotations

from stripelint.graph.values import (
    UNBOUND,
    Class,
    Const,
    Func,
    Object,
    Payload,
    PerType,
    Ref,
    Request,
    Result,
    Seq,
    Site,
    Unknown,
    Value,
    is_none,
    options,
    sources,
    text_of,
)
from stripelint.interpreter import (
    attributes,
    calls,
    classes,
    containers,
    expressions,
    floats,
    functions,
    hints,
    scopes,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Assignment, Machine
from stripelint.interpreter.state import State, describe
from stripelint.syntax import ir

_NONLOCAL = Ref("$nonlocal")


def run(m: Machine, state: State, node: ir.Assign) -> None:
    if node.value is None:
        return
    value = expressions.evaluate(m, state, node.value)
    if node.annotation and m.frame.func:
        value = hints.refine(m, m.frame.scope, node.annotation, value)
    if not state.crashed:
        assign(m, state, node.target, value, m.site(node))


def bind(m: Machine, state: State, name: str, value: Value) -> None:
    state.variables[name] = value
    if m.frame.func and name in m.frame.func.function.outer_names:
        if m.run.assigned is not None:
            m.run.assigned.append(Assignment(None, name, value))
        if isinstance(scope := m.frame.scope, scopes.Closure) and name in scope.cells:
            state.store(_NONLOCAL, (id(scope.cells), name), value)
            state.flags |= {(name, describe(value))}
    if m.frame.cells is not None:
        m.frame.cells[name] = value


def update_from_closures(m: Machine, state: State) -> None:
    """Take over what a call has assigned to the current function's variables, as `nonlocal`."""
    for key, value in state.heap.get(_NONLOCAL, {}).items():
        if isinstance(key, tuple) and key[0] == id(m.frame.cells) and value is not UNBOUND:
            state.store(_NONLOCAL, key, UNBOUND)
            bind(m, state, str(key[1]), value)


def assign(m: Machine, state: State, target: ir.Expr, value: Value, site: Site) -> None:
    match target:
        case ir.Name():
            floats.note_name(m, target.id, value)
            bind(m, state, target.id, value)
        case ir.Attr():
            for subject in options(expressions.receiver(m, state, target.value)):
                set_attribute(m, state, subject, target.name, value, site)
        case ir.Index():
            key = expressions.evaluate(m, state, target.index)
            for subject in options(expressions.receiver(m, state, target.value)):
                _set_item(m, state, subject, key, value, site)
        case ir.Seq():
            _unpack(m, state, target.items, value, site)


def set_attribute(
    m: Machine, state: State, subject: Value, name: str, value: Value, site: Site
) -> None:
    m.hooks.set_attribute(m, state, subject, name, value, site)
    if m.run.assigned is not None:
        m.run.assigned.append(Assignment(subject, name, value))
    if isinstance(subject, Object) and subject.owner is not state.stretch:
        _note_flag(m, state, subject, name, value)
    if isinstance(subject, Object | Result | Ref | Request | Unknown | Class):
        state.store(subject, name, value)
    elif isinstance(subject, Func):
        state.store(functions.holder(subject), name, value)


def _note_flag(m: Machine, state: State, subject: Object, name: str, value: Value) -> None:
    """An entity changes its state on one path, or a stage tells the later ones to stop."""
    if subject.cls is None or subject.site is None or classes.library_bases(m, subject.cls):
        return
    old = subject.fields.get(name) or classes.member(m, subject.cls, name)
    if isinstance(old, Const):
        subject.fields[name] = old
    if old and (isinstance(value, Const) or is_none(old)):
        state.flags |= {(subject, name, describe(value))}


def _set_item(
    m: Machine, state: State, subject: Value, key: Value, value: Value, site: Site
) -> None:
    if m.hooks.set_item(m, state, subject, key, value, site):
        return
    if m.run.assigned is not None and (name := containers.label(key)):
        m.run.assigned.append(Assignment(subject, name, value))
    if isinstance(subject, Object) and (special := classes.special(m, subject, "__setitem__")):
        calls.in_place(m, state, special, Arguments([key, value]), site)
    elif isinstance(subject, Object):
        containers.put(state, classes.table_in(m, state, subject) or subject, key, value)
    elif isinstance(subject, Result | Ref | Unknown) and isinstance(key, Const):
        state.store(subject, key.value, value)
    elif (
        isinstance(subject, Payload)
        and (name := text_of(key))
        and attributes.extended(subject, name) not in sources(value)
    ):
        m.use("overwrite", subject, name, site)


def _unpack(m: Machine, state: State, targets: list[ir.Expr], value: Value, site: Site) -> None:
    if isinstance(value, PerType):
        value = containers.elements(m, state, value, site)
    after_star = False
    for position, target in enumerate(targets):
        if isinstance(target, ir.Starred):
            rest = containers.elements(m, state, value, None)
            end = len(rest.items) + position + 1 - len(targets)
            taken = Seq(rest.items[position:end]) if rest.exact else rest
            assign(m, state, target.value, taken, site)
            after_star = True
        else:
            index = Const(position - len(targets) if after_star else position)
            assign(m, state, target, containers.item(m, state, value, index, site), site)
