"""Works out what a call calls, and hands it to whatever models that."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.steps import Query
from stripelint.graph.values import (
    ELEMENT,
    LOST_CODE,
    NONE,
    UNKNOWN,
    Body,
    Bound,
    Class,
    ClientInput,
    Column,
    Const,
    Digest,
    Fresh,
    Func,
    Header,
    Module,
    Object,
    Partial,
    Payload,
    PerType,
    Record,
    Ref,
    Request,
    Result,
    Seq,
    Setting,
    Site,
    Super,
    Term,
    Union,
    Unknown,
    Value,
    is_code,
    is_none,
    join,
    options,
)
from stripelint.interpreter import (
    attributes,
    classes,
    containers,
    enums,
    expressions,
    floats,
    functions,
    hierarchy,
    methods,
    registries,
    scopes,
    strings,
    wiring,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import UNBUILT, State, merge
from stripelint.syntax import ir

_TEXT_LIKE = (PerType, Setting, Body, Header, ClientInput, Fresh, Digest)


def call(m: Machine, state: State, node: ir.Call, *, spawned: bool = False) -> Outcomes:
    """`spawned` says that the call is a coroutine which nothing waits for."""
    site, m.call = m.site(node), node
    if spawned:
        task, arguments = expressions.evaluate(m, state, node.callee), _arguments(m, state, node)
        if handle := m.hooks.spawned(m, state, task, arguments, site):
            return [(state, handle)]
    if isinstance(node.callee, ir.Attr):
        receiver = expressions.receiver(m, state, node.callee.value)
        arguments = _arguments(m, state, node)
        if state.crashed:
            return [(state, UNKNOWN)]
        return call_method(m, state, receiver, node.callee.name, arguments, site)
    callee = expressions.evaluate(m, state, node.callee)
    arguments = _arguments(m, state, node)
    return [(state, UNKNOWN)] if state.crashed else invoke(m, state, callee, arguments, site)


def _arguments(m: Machine, state: State, node: ir.Call) -> Arguments:
    arguments = Arguments()
    for argument in node.args:
        value = expressions.evaluate(m, state, argument)
        if not isinstance(argument, ir.Starred):
            arguments.positional.append(value)
        elif width := _width(value):
            columns = (Const(place) for place in range(width))
            arguments.positional += [
                containers.item(m, state, value, c, m.site(node)) for c in columns
            ]
        elif (spread := containers.elements(m, state, value, None)).exact:
            arguments.positional += spread.items
        else:
            arguments.more_positional = containers.any_of(spread)
    for keyword in node.keywords:
        value = expressions.evaluate(m, state, keyword.value)
        if keyword.name:
            floats.note_name(m, keyword.name, value)
            arguments.keywords[keyword.name] = value
        else:
            containers.used_as_dict(m, value, "**", m.site(node))
            registries.fill(m, value)
            record = containers.entries(state, value)
            arguments.keywords.update((str(key), item) for key, item in record.fields)
            arguments.more_keywords += record.rest
    return arguments


def _width(row: Value) -> int:
    """How many columns a row has, if its statement lists them."""
    is_row = isinstance(row, Result) and row.path in ((), (ELEMENT,))
    selected = getattr(row.step, "selected", ()) if isinstance(row, Result) and is_row else ()
    return 0 if "*" in selected else len(selected)


def in_place(m: Machine, state: State, callee: Value, arguments: Arguments, site: Site) -> Value:
    """Make a call in the middle of an expression, where paths cannot stay apart."""
    outcomes = invoke(m, state.fork(), callee, arguments, site)
    outcomes = [each for each in outcomes if each[0].faulted == state.faulted] or outcomes
    if not outcomes:
        return UNKNOWN
    ways = [(after.fork(), value) for after, value in outcomes] if len(outcomes) > 1 else None
    is_verified = all(after.verified for after, _ in outcomes)
    state.become(merge(after for after, _ in outcomes))
    state.verified = is_verified
    result = join(value for _, value in outcomes)
    if ways:
        m.run.merged = result, state.last, ways
    return result


def invoke(m: Machine, state: State, callee: Value, arguments: Arguments, site: Site) -> Outcomes:
    if (answer := m.hooks.call(m, state, callee, arguments, site)) is not None:
        return outcomes_of(state, answer)
    match callee:
        case Func(receiver=Object() as subject) if _is_left_to_others(m, callee, subject):
            return call_method(m, state, subject, callee.function.name, arguments, site)
        case Func():
            return functions.call(m, state, callee, arguments, site)
        case Class():
            return classes.construct(m, state, callee, arguments, site)
        case Bound():
            return call_method(m, state, callee.receiver, callee.name, arguments, site)
        case Partial():
            arguments = arguments.preceded_by(*callee.args)
            arguments.keywords = dict(callee.keywords) | arguments.keywords
            return invoke(m, state, callee.callee, arguments, site)
        case Union():
            return [
                outcome
                for option in _plausible(callee)
                for outcome in invoke(m, state.fork(), option, arguments, site)
            ]
        case Object(cls=Class()) | Query():
            return call_method(m, state, callee, "__call__", arguments, site)
        case Column(model=Class() as model):
            return call_method(m, state, model, callee.name, arguments, site)
        case Payload() | Result() | Unknown() | Request() if callee.path:
            receiver = replace(callee, path=callee.path[:-1])
            return call_method(m, state, receiver, callee.path[-1], arguments, site)
    return _unknown(m, state, callee, "", arguments, site)


def _is_left_to_others(m: Machine, func: Func, subject: Object) -> bool:
    name = func.function.name
    return bool(
        subject.cls
        and classes.method(m, subject.cls, name)
        and hierarchy.implementations(m, subject, name)
    )


def outcomes_of(state: State, answer: Answer) -> Outcomes:
    return answer if isinstance(answer, list) else [(state, answer)]


def _unknown(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Outcomes:
    answer = m.hooks.unknown(m, state, receiver, name, arguments, site)
    return outcomes_of(state, UNKNOWN if answer is None else answer)


def _plausible(value: Union) -> list[Value]:
    """The options that can be called on. One that is understood speaks for those that are not."""
    # Two handles on a library, such as a cached client and a new one, do the same.
    spare = [each for each in value.options if isinstance(each, Ref) and each.site][1:]
    found = [each for each in value.options if not is_none(each) and each not in spare]
    # The `{}` in `(data or {}).get(key)` says nothing about `data`.
    is_opaque = all(isinstance(each, Unknown | Term) or _is_blank(each) for each in found)
    known = [each for each in found if not isinstance(each, Unknown | Term) or each is LOST_CODE]
    return (found[:2] if is_opaque else known) or [NONE]


def _is_blank(value: Value) -> bool:
    if isinstance(value, Object):
        return value.kind != "instance" and all(each == Seq(()) for each in value.fields.values())
    return isinstance(value, Const)


def call_method(
    m: Machine, state: State, receiver: Value, name: str, arguments: Arguments, site: Site
) -> Outcomes:
    if isinstance(receiver, Object) and name not in registries.MUTATORS:
        registries.fill(m, receiver)
    if isinstance(receiver, Result) and (own := enums.of_column(m, state, receiver, name, site)):
        return invoke(m, state, own, arguments, site)
    result = m.hooks.method(m, state, receiver, name, arguments, site)
    if result is not None:
        return outcomes_of(state, result)
    match receiver:
        case Union():
            return _on_union(m, state, receiver, name, arguments, site)
        case Module():
            return invoke(m, state, scopes.module_member(m, receiver.ref, name), arguments, site)
        case Ref():
            return invoke(m, state, attributes.get(m, state, receiver, name, site), arguments, site)
        case Object(kind="instance") | Class() | Super():
            result = _on_project_class(m, state, receiver, name, arguments, site)
        case Object() | Seq() | Record():
            result = methods.call(m, state, receiver, name, arguments, site)
        case Term(op="and"):
            return call_method(m, state, receiver.args[-1], name, arguments, site)
        case Const() | PerType() if own := enums.attribute(m, state, receiver, name, site):
            return invoke(m, state, own, arguments, site)
        case Func() if made := receiver.mark(functions.MADE):
            return call_method(m, state, made.args[0], name, arguments, site)
        case Const() | Term(op="text") if not is_none(receiver):
            result = strings.call_method(m, state, receiver, name, arguments)
        case Setting() if not (
            hasattr(str, name) or hasattr(dict, name) or name in strings.SAME_TEXT
        ):
            pass  # It may hold a client or a queue.
        case _ if isinstance(receiver, _TEXT_LIKE):
            result = strings.call_method(m, state, receiver, name, arguments)
    if result is None:
        return _unknown(m, state, receiver, name, arguments, site)
    return outcomes_of(state, result)


def _on_union(
    m: Machine, state: State, receiver: Union, name: str, arguments: Arguments, site: Site
) -> Outcomes:
    outcomes: Outcomes = []
    for option in _plausible(receiver):
        outcomes += call_method(m, state.fork(), option, name, arguments, site)
    if outcomes and all(after.last == state.last for after, _ in outcomes):
        return [(merge(after for after, _ in outcomes), join(value for _, value in outcomes))]
    return outcomes


def _on_project_class(
    m: Machine,
    state: State,
    receiver: Object | Class | Super,
    name: str,
    arguments: Arguments,
    site: Site,
) -> Answer | None:
    subject, after = (
        (receiver.receiver, receiver.after) if isinstance(receiver, Super) else (receiver, None)
    )
    cls = subject if isinstance(subject, Class) else classes.class_of(subject) or after
    assert cls
    if (
        isinstance(subject, Object)
        and not after
        and (own := state.load(subject, name))
        and not is_none(own)
    ):
        own = wiring.of_part(m, subject, name, own) or own
        return invoke(m, state, own, arguments, site)
    if isinstance(subject, Object) and not after:
        if others := hierarchy.implementations(m, subject, name):
            return _on_union(m, state, Union(tuple(others)), name, arguments, site)
        if UNBUILT in subject.fields and _must_be_overridden(m, cls, name):
            return None
    if isinstance(subject, Class) and name == "__subclasses__":
        return containers.new_list(Seq(tuple(hierarchy.children(m, subject))))
    if (found := classes.member(m, cls, name, after)) is not None and not is_none(found):
        bound = join(classes.bind(m, state, each, subject, site) for each in options(found))
        return invoke(m, state, bound, arguments, site)
    # What remains is inherited from a library.
    if table := classes.table_in(m, state, subject):
        if name == "__init__":
            return call_method(m, state, table, "update", arguments, site)
        return call_method(m, state, table, name, arguments, site)
    if name in ("__init__", "__new__", "__init_subclass__"):
        for key, value in arguments.keywords.items():
            state.store(subject, key, value)
        if name != "__new__":
            return NONE
        return (
            subject
            if after and classes.derives_from(m, after, "type", "ABCMeta")
            else classes.unbuilt(cls)
        )
    if (answer := m.hooks.inherited(m, state, cls, subject, name, arguments, site)) is not None:
        return answer
    if isinstance(subject, Object) and not after:
        found = classes.instance_attribute(m, state, subject, name, site)
        if not isinstance(found, Unknown):
            return invoke(m, state, found, arguments, site)
    if isinstance(subject, Class) and not after:
        found = classes.class_attribute(m, state, subject, name, site)
        if is_code(found):
            return invoke(m, state, found, arguments, site)
    return None


def _must_be_overridden(m: Machine, cls: Class, name: str) -> bool:
    """An empty method that is not marked as abstract is a hook that may be left as it is."""
    found = classes.method(m, cls, name)
    if found is None or found.owner is None or not hierarchy.is_abstract(m, cls, name):
        return False
    return bool(
        found.mark("abstractmethod") or found.function.body or hierarchy.is_protocol(found.owner)
    )
