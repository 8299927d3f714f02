"""Python's built-in functions."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.values import (
    FALSE,
    NONE,
    UNKNOWN,
    Const,
    Payload,
    PerType,
    Ref,
    Request,
    Result,
    Seq,
    Site,
    Super,
    Value,
    derived,
    is_code,
    is_none,
    join,
    sources,
    term,
)
from stripelint.interpreter import (
    branches,
    calls,
    classes,
    containers,
    floats,
    methods,
    operators,
    registries,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    package, _, name = callee.name.partition(".")
    if package != "builtins":
        return None
    first, second = arguments.get(0), arguments.get(1)
    if first and name == "bool":
        first = m.hooks.tested(m, state, first, site) or first
    if first and name in ("list", "set", "tuple", "iter", "len", "bool", "any", "next", "sorted"):
        first = m.hooks.forced(m, state, first, site) or first
    match name:
        case "print":
            m.show(state, "log", Seq(arguments.all()), name, site)
            return NONE
        case "dict":
            return _dict(m, state, first, arguments, site)
        case "iter" if first and len(arguments.positional) == 2:
            return Seq((calls.in_place(m, state, first, Arguments(), site),), exact=False)
        case "list" | "set" | "frozenset" | "tuple" | "sorted" | "reversed" | "iter":
            if isinstance(first, PerType):
                return first
            if isinstance(first, Result) and all(part.startswith("$") for part in first.path):
                m.use("walk", first, "", site)
                return first
            listed = containers.elements(m, state, first or Seq(()), site)
            return containers.new_list(
                containers.backwards(listed) if name == "reversed" else listed
            )
        case "super" if m.frame.func and m.frame.func.owner:
            func = m.frame.func
            own = (
                state.variables.get(func.function.params[0].name) if func.function.params else None
            )
            return Super(own or UNKNOWN, m.frame.func.owner)
        case "object.__setattr__" if len(arguments.positional) == 3:
            return calls.invoke(m, state, Ref("builtins.setattr"), arguments, site)
        case "range":
            return term("range", *arguments.positional)
        case _ if first is None:
            return None
        case "str" | "int" | "float" if classes.special(m, first, f"__{name}__"):
            return classes.converted(m, state, first, name)
        case "str" | "bytes" | "staticmethod":
            return (
                operators.fold(str, first) or first
                if not is_none(first) and name == "str"
                else first
            )
        case "int":
            return floats.to_int(m, first, site)
        case "float":
            return operators.fold(float, first) or floats.declared(first)
        case "round" | "abs" | "min" | "max":
            return term(name, *arguments.frozen(state).positional)
        case "callable" if isinstance(first, Const | Seq):
            return FALSE
        case "bool" | "callable":
            answer = branches.decide(m, state, first)
            return term("bool", first) if answer is None else Const(answer)
        case "len":
            if isinstance(first, PerType):
                return operators.fold(len, first)
            if containers.is_page(first):
                m.use("count", first, name, site)
            containers.used_as_dict(m, first, "len()", site)
            registries.fill(m, first)
            held = state.freeze(first, 1)
            if registries.is_unfilled(m, state, first):
                return UNKNOWN
            return (
                Const(len(held.items))
                if isinstance(held, Seq) and held.exact
                else term("len", held)
            )
        case "any" | "all":
            items = containers.elements(m, state, first, site).items
            return term("or" if name == "any" else "and", *items) if items else Const(name == "all")
        case "next" | "anext":
            listed = containers.elements(m, state, first, None)
            # A generator that picks from a table gives its first match.
            if listed.exact and listed.items and is_code(listed.items[0]):
                return methods.take(state, first, listed, Const(0))
            items = listed.items
            return join((*items, *([second] if second else []))) if items else second or UNKNOWN
        case "sum":
            item = containers.any_of(containers.elements(m, state, first, site))
            for atom in sources(item):
                m.use("total", atom, name, site)
            return operators.binary(state, "+", item, UNKNOWN)
        case "enumerate":
            held = containers.elements(m, state, first, site)
            return Seq(tuple(Seq((derived(item), item)) for item in held.items), held.exact)
    return None


def _dict(m: Machine, state: State, first: Value | None, arguments: Arguments, site: Site) -> Value:
    containers.used_as_dict(m, first or NONE, "dict()", site)
    if isinstance(first, Payload | Result | Request) and not arguments.keywords:
        return first if isinstance(first, Request) else replace(first, plain=True)
    return containers.new_dict(containers.pairs(m, state, first or NONE), arguments.record())
