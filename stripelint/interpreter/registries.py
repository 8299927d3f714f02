"""Tables and lists that code elsewhere fills at start-up, as with `@bus.subscribe(...)`.

Nothing leads from a registry to its subscribers, so they are searched for when it is first read.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stripelint.graph.values import Class, Key, Object, Seq, Term, Union, Value, is_code
from stripelint.interpreter import classes, startup
from stripelint.interpreter.machine import Home, Machine
from stripelint.interpreter.program import Definition, code_of, instructions, spellings
from stripelint.interpreter.state import FACTORY, ITEMS, NOWHERE, REST, SHARED, State
from stripelint.syntax import ir

MAX_ALIASES = 40
MAX_NESTING = 2
"""What fills one registry may read another. Followed without end, that leads to all the code."""
MUTATORS = frozenset("append add setdefault update extend insert appendleft extendleft".split())


class Alias(NamedTuple):
    """A name through which code can register things, and the file that defines it."""

    name: str
    path: str
    writers: frozenset[str] | None
    """The methods that do so; `None` if any use does, as with a decorator."""


def fill(m: Machine, container: Value, *, is_copied: bool = False) -> None:
    """Run the code that registers things in a container, before it is read.

    Another module's own statements read it only to copy it, or for purposes of their own.
    """
    if not isinstance(container, Object) or container.cls or m.registering:
        return
    home = m.homes.get(container)
    is_aside = m.run.is_scratch and m.run.assigned is None and not is_copied
    if home is None:
        return
    key = ("filled", home)
    is_one = container in (m.recalled(key) or ()) or could_be_one(container)
    is_read = is_one and not (is_aside and m.frame.path != home.path)
    if is_read and not _is_default(m, home) and not m.is_nested(key, MAX_NESTING):
        m.memo(key, lambda: _fill(m, home), None)


def _is_default(m: Machine, home: Home) -> bool:
    """pydantic gives each instance a copy of a field's default."""
    cls = home.root
    return (
        isinstance(cls, Class)
        and classes.derives_from(m, cls, "BaseModel", "SQLModel")
        and not set(home.names).isdisjoint(classes.field_names(m, cls))
    )


def is_unfilled(m: Machine, state: State, container: Value) -> bool:
    """Whether a lasting container is empty, so that what fills it is out of sight."""
    return (
        isinstance(container, Object)
        and container in m.homes
        and container.cls is None
        and not _held(state.fields(container))
    )


def could_be_one(container: Object) -> bool:
    held = _held(container.fields)
    return not held or any(leads_to_code(NOWHERE, each) for each in held)


def _held(fields: Mapping[Key, Value]) -> list[Value]:
    items = fields.get(ITEMS)
    if isinstance(items, Seq):
        return list(items.items)
    return [value for key, value in fields.items() if key not in (SHARED, FACTORY)]


def leads_to_code(state: State, value: Value, depth: int = 3) -> bool:
    if is_code(value) or depth == 0:
        return is_code(value)
    if isinstance(value, Object):
        parts: Sequence[Value] = _held(state.fields(value))
    else:
        parts = value.args if isinstance(value, Term) else getattr(value, "items", ())
        parts = value.options if isinstance(value, Union) else parts
    return any(leads_to_code(state, each, depth - 1) for each in parts)


def _fill(m: Machine, home: Home) -> set[Object]:
    """Gives the containers that could be registries before, as they may not seem to be after."""
    before = set(filter(could_be_one, _owned(m, home)))
    _run_writers(m, home)
    return before


def _run_writers(m: Machine, home: Home) -> None:
    methods = _writing_methods(m, home)
    is_part = isinstance(home.root, Object) and home.root.cls is not None
    if (
        is_part
        and not methods
        and not any(is_unfilled(m, NOWHERE, each) for each in _owned(m, home))
    ):
        return
    # Most users of a class only read it, unless it has a way to register things.
    names = home.names if methods or _has_metaclass(m, home.root) else home.names[:1]
    aliases = [Alias(name, home.path, MUTATORS | methods) for name in names]
    done: set[object] = set()
    for alias in aliases:
        for piece in startup.using(m, alias.name, alias.path):
            node = piece.node if isinstance(piece.node, ir.Unit) else piece.node.function
            if node not in done:
                done.add(node)
                known = {each[:2] for each in aliases}
                more = [each for each in _run(m, piece, alias, home) if each[:2] not in known]
                aliases += more[: MAX_ALIASES - len(aliases)]
    for subject in _owned(m, home):
        for label, held in list(subject.fields.items()):
            m.share(held, str(label), home)


def _owned(m: Machine, home: Home) -> list[Object]:
    return [each for each, its in m.homes.items() if its is home]


def _run(m: Machine, piece: startup.Piece, alias: Alias, home: Home) -> list[Alias]:
    """Run a piece if it may register something. Gives the names through which others can."""
    node = piece.node
    if isinstance(node, ir.Unit):
        last = node.code[-1]
        is_made_here = piece.path == home.path and home.names[0] in node.binds + node.mutates
        if isinstance(last, ir.Function):
            if _decorated(last, alias.name, node) and _may_write(node, node.code, alias):
                startup.run(m, piece, alias.name, filling=home)
            return []
        if is_made_here or not (isinstance(last, ir.Class) or _may_write(node, node.code, alias)):
            return []
        startup.run(m, piece, alias.name, filling=home)
        is_method = isinstance(last, ir.Assign) and isinstance(last.value, ir.Attr)
        return [
            Alias(name, piece.path, None if is_method else alias.writers) for name in node.binds
        ]
    function, needed = node.function, startup.required(node.function)
    if not _may_write(function, function, alias):
        return []
    is_hook = function.name.startswith("__")
    is_decorator = needed and any(isinstance(each, ir.Function) for each in node.within)
    if len(needed) <= 1 and not is_hook and not (is_decorator and _passes_code_on(node, alias)):
        startup.run(m, piece, alias.name, skipped=needed, filling=home)
    if is_hook or (needed and _passes_code_on(node, alias)):
        return [Alias(_called_by(node), piece.path, None)]
    return []


def _has_metaclass(m: Machine, root: Value) -> bool:
    chain = classes.ancestry(m, root) if isinstance(root, Class) else ()
    return any("metaclass" in each.definition.keywords for each in chain)


def _decorated(function: ir.Function, name: str, unit: ir.Unit) -> bool:
    """Whether it is a decorator, and not the signature, that may spell the name."""
    return bool(function.decorators) and (
        name not in unit.words or name in spellings(function.decorators)
    )


def _called_by(definition: Definition) -> str:
    """The name through which other code gets a function to run."""
    outermost = definition.within[0] if definition.within else definition.function
    method = definition.within[1] if len(definition.within) > 1 else definition.function
    is_named = isinstance(outermost, ir.Class) and not method.name.startswith("__")
    return method.name if is_named else outermost.name


def _may_write(
    spelled: ir.Unit | ir.Function, code: list[ir.Instruction] | ir.Function, alias: Alias
) -> bool:
    writers = alias.writers
    if writers is None or "__call__" in writers or not writers.isdisjoint(spelled.words):
        return True
    is_start_up = isinstance(code, list) or len(startup.required(code)) <= 1
    for node in instructions(code if isinstance(code, list) else code.body):
        if isinstance(node, ir.Assign) and isinstance(node.target, ir.Index):
            if alias.name in spellings(node.target.value):
                return True
        elif isinstance(node, ir.Call) and is_start_up:
            given = (*node.args, *(keyword.value for keyword in node.keywords))
            if any(isinstance(each, ir.Name) and each.id == alias.name for each in given):
                return True
    return False


def _passes_code_on(definition: Definition, alias: Alias) -> bool:
    """Whether a function stores what it is handed, where a cache stores what it works out."""
    function = definition.function
    outer = [each for each in definition.within if isinstance(each, ir.Function)]
    handed = {param.name for each in (function, *outer) for param in each.params}

    def holds(node: object) -> bool:
        if isinstance(node, ir.Seq | ir.Dict):
            return any(map(holds, node.items if isinstance(node, ir.Seq) else node.values))
        if isinstance(node, ir.Attr):
            return holds(node.value)
        return isinstance(node, ir.Lambda) or (isinstance(node, ir.Name) and node.id in handed)

    for node in instructions(function.body):
        if isinstance(node, ir.Function):
            handed.add(node.name)
        elif isinstance(node, ir.Collect) and holds(node.value):
            handed.add(node.target)
        elif isinstance(node, ir.Assign | ir.For):
            if holds(node.source if isinstance(node, ir.For) else node.value):
                if isinstance(node.target, ir.Index):
                    return True
                handed.update(spellings(node.target))
        elif isinstance(node, ir.Call):
            callee = next(spellings(node.callee), "")
            is_given = any(map(holds, (*node.args, *(each.value for each in node.keywords))))
            if is_given and callee in (alias.writers or (alias.name,)):
                return True
            # A decorator may wrap its function in anything before it stores it.
            wraps = callee[:1].isupper() or callee == "partial" or bool(outer)
            if (is_given and wraps) or (isinstance(node.callee, ir.Name) and callee in handed):
                handed.add(node.target)
    return False


def _writing_methods(m: Machine, home: Home) -> frozenset[str]:
    """The methods of a registry's class, or of the classes of its parts, that add to something."""
    root = home.root
    parts = [root, *root.fields.values()] if isinstance(root, Object) else [root]
    kinds = [each if isinstance(each, Class) else classes.class_of(each) for each in parts]
    methods = [
        node
        for kind in filter(None, kinds)
        for cls in classes.ancestry(m, kind)
        for node in code_of(cls.definition)
        if isinstance(node, ir.Function)
    ]
    if isinstance(root, Class):
        adding = [each for each in methods if home.names[0] in each.words]
    else:
        adding = methods = [each for each in methods if each.name != "__init__"]
    writers = {each.name for each in adding if _adds(each, ())}
    while more := {each.name for each in methods if writers & set(each.words)} - writers:
        writers |= more
    return frozenset(writers)


def _adds(function: ir.Function, within: tuple[ir.Function, ...]) -> bool:
    nested = (node for node in instructions(function.body) if isinstance(node, ir.Function))
    return _passes_code_on(Definition("", function, within), Alias("", "", MUTATORS)) or any(
        _adds(each, (*within, function)) for each in nested
    )


def registrations(
    m: Machine, state: State, home: Home, is_certain: bool
) -> dict[Value, Mapping[Key, Value]]:
    """The changes of a piece of start-up code that are to last.

    Unless it `is_certain` to run at start-up, it may be a handler that notes an event.
    """
    kept: dict[Value, Mapping[Key, Value]] = {}
    for subject, changes in state.heap.items():
        if not isinstance(subject, Object) or m.homes.get(subject) is not home:
            kept[subject] = changes
        elif is_certain or (
            REST not in changes and any(leads_to_code(state, each) for each in changes.values())
        ):
            kept[subject] = {key: _distinct(value) for key, value in changes.items()}
    return kept


def _distinct(value: Value) -> Value:
    """A function that registers is run both by itself and from its caller."""
    return Seq(tuple(dict.fromkeys(value.items)), value.exact) if isinstance(value, Seq) else value
