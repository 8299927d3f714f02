"""The project's classes: ancestry, members and instances."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.cache.memos import memoised
from stripelint.graph.values import (
    NONE,
    TRUE,
    UNKNOWN,
    Class,
    Const,
    Func,
    Object,
    Partial,
    Ref,
    Result,
    Seq,
    Site,
    Unknown,
    Value,
    is_none,
    join,
    literals,
    options,
)
from stripelint.interpreter import (
    attributes,
    calls,
    containers,
    enums,
    floats,
    functions,
    hierarchy,
    hints,
    scopes,
    wiring,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Assignment, Frame, Home, Machine
from stripelint.interpreter.program import spellings
from stripelint.interpreter.state import REST, UNBUILT, State
from stripelint.syntax import ir

_FACTORIES = ("default_factory", "factory")
_DEFAULTS = frozenset((*_FACTORIES, "Factory", "field"))
_ATTRS = ("attr.Factory()", "attrs.Factory()")
_TABLES = ("dict", "Dict", "UserDict", "OrderedDict")
_TABLE = "data"
"""Where a subclass of one of those has its entries, as a `UserDict` does."""
_PROPERTIES = ("property", "cached_property", "hybrid_property", "classproperty", "reify")


def ancestry(m: Machine, cls: Class) -> tuple[Class, ...]:
    """The class and its ancestors in the project, in lookup order."""
    return _bases(m, cls)[0]


def library_bases(m: Machine, cls: Class) -> tuple[Ref, ...]:
    return _bases(m, cls)[1]


def _bases(m: Machine, cls: Class) -> tuple[tuple[Class, ...], tuple[Ref, ...]]:
    def compute() -> tuple[tuple[Class, ...], tuple[Ref, ...]]:
        own = [cls]
        library: list[Ref] = []
        assert cls.members.parent
        for thunk in cls.definition.bases:
            if isinstance(thunk.value, ir.Index):
                thunk = replace(thunk, value=thunk.value.value)
            for base in options(scopes.evaluate_in(m, cls.members.parent, thunk)):
                if isinstance(base, Class):
                    own += ancestry(m, base)
                    library += library_bases(m, base)
                elif isinstance(base, Ref):
                    library.append(base)
        # A shared ancestor comes after every class that derives from it.
        return tuple(reversed(dict.fromkeys(reversed(own)))), tuple(dict.fromkeys(library))

    return m.memo(("bases", cls), compute, ((cls,), ()))


def derives_from(m: Machine, cls: Class, *names: str) -> bool:
    return not _last_names(library_bases(m, cls)).isdisjoint(names)


@memoised
def _last_names(bases: tuple[Ref, ...]) -> frozenset[str]:
    return frozenset(each.last for each in bases)


def member(m: Machine, cls: Class, name: str, after: Class | None = None) -> Value | None:
    chain = ancestry(m, cls)
    if after and after in chain:
        chain = chain[chain.index(after) + 1 :]
    for each in chain:
        if name in each.members.binders and (found := scopes.member(m, each.members, name)):
            return found
    return None


def method(m: Machine, cls: Class, *names: str) -> Func | None:
    return next((f for name in names if isinstance(f := member(m, cls, name), Func)), None)


def annotation(m: Machine, cls: Class, name: str) -> Value | None:
    for each in ancestry(m, cls):
        if thunk := declared_fields(each).get(name):
            return scopes.evaluate_in(m, each.members, thunk)
    return None


def declared_fields(cls: Class) -> dict[str, ir.Thunk]:
    return _annotations(cls.definition)


@memoised
def _annotations(definition: ir.Class) -> dict[str, ir.Thunk]:
    return {
        node.target.id: node.annotation
        for unit in definition.body
        for node in unit.code
        if isinstance(node, ir.Assign) and node.annotation and isinstance(node.target, ir.Name)
    }


def bind(m: Machine, state: State, found: Value, receiver: Value, site: Site) -> Value:
    """A member as seen through an instance or a class: bound, or computed if it is a property."""
    if getter := special(m, found, "__get__"):
        given = (
            [NONE, receiver]
            if isinstance(receiver, Class)
            else [receiver, class_of(receiver) or NONE]
        )
        return calls.in_place(m, state, getter, Arguments(given), site)
    if not isinstance(found, Func) or found.mark("staticmethod") or found.receiver:
        return found
    if found.mark("classmethod"):
        cls = receiver if isinstance(receiver, Class) else class_of(receiver) or found.owner
        return replace(found, receiver=cls)
    if isinstance(receiver, Class) and not found.mark("classproperty"):
        return found
    bound = replace(found, receiver=receiver)
    if found.mark(*_PROPERTIES):
        return calls.in_place(m, state, bound, Arguments(), site)
    return bound


def class_of(value: Value) -> Class | None:
    if isinstance(value, Object):
        return value.cls
    is_whole = isinstance(value, Result) and all(part[:1] == "$" for part in value.path)
    resource = getattr(getattr(value, "step", None), "resource", None)
    return resource.model if resource and is_whole else None


def class_attribute(m: Machine, state: State, cls: Class, name: str, site: Site) -> Value:
    if name == "__name__":
        return Const(cls.name)
    if name == "__dict__":
        return hierarchy.members(m, cls)
    if name == "__mro__":
        return Seq(ancestry(m, cls))
    if name == "__annotations__":
        return hints.of(m, cls)
    if name == "__orig_bases__":
        return hierarchy.written_bases(m, cls)
    found = hierarchy.added(m, cls, name) or member(m, cls, name)
    if not isinstance(found, Func) and (listed := enums.members(m, cls)):
        return enums.named(m, cls).get(name, listed)
    if found is None or is_none(found):
        found = _set_elsewhere(m, cls, name, found) or found
    return bind(m, state, found, cls, site) if found else Unknown(cls.name, (name,))


def _set_elsewhere(m: Machine, cls: Class, name: str, found: Value | None) -> Value | None:
    """A class attribute that start-up code fills in, such as a service on a registry class."""
    declared = annotation(m, cls, name)
    if found is None and declared is None:
        return None
    wired = wiring.of_attribute(m, name, cls)
    if wired or found or declared is None:
        return wired
    return hints.instance_of(m, declared, Unknown(cls.name, (name,)))


def special(m: Machine, subject: Value, name: str) -> Func | None:
    """A method that an operator calls, such as `__getitem__`."""
    cls = subject.cls if isinstance(subject, Object) else None
    found = method(m, cls, name) if cls else None
    return found and replace(found, receiver=subject)


def converted(m: Machine, state: State, value: Value, kind: str) -> Value:
    """What a value object gives for `str()` or `int()`. Anything else is left as it is."""
    own = special(m, value, f"__{kind}__") if isinstance(value, Object) and value.cls else None
    if own is None or own.owner is None or m.hooks.is_model(m, state, own.owner):
        return value
    return calls.in_place(m, state, own, Arguments(), functions.site_of(own))


def table_in(m: Machine, state: State, subject: Value) -> Object | None:
    """The entries of an instance of a subclass of `dict`."""
    cls = subject.cls if isinstance(subject, Object) else None
    table = state.load(subject, _TABLE) if cls and derives_from(m, cls, *_TABLES) else None
    return table if isinstance(table, Object) else None


def as_container(m: Machine, state: State, subject: Object) -> Value | None:
    assert subject.cls
    if derives_from(m, subject.cls, "NamedTuple"):
        return Seq(tuple(state.load(subject, n) or UNKNOWN for n in field_names(m, subject.cls)))
    return table_in(m, state, subject)


def instance_attribute(m: Machine, state: State, subject: Object, name: str, site: Site) -> Value:
    cls = subject.cls
    assert cls
    if name == "__class__":
        return cls
    if name == "__dict__":
        return subject
    if name[:1] == "$" and name[1:].isdigit():
        name = (*_matched_by_position(m, cls)[int(name[1:]) :], name)[0]
    found = _own_attribute(m, state, subject, name)
    if found := wiring.of_part(m, subject, name, found) or found:
        return found
    if others := hierarchy.implementations(m, subject, name):
        return join(instance_attribute(m, state, each, name, site) for each in others)
    found = hierarchy.added(m, cls, name) or member(m, cls, name)
    if not isinstance(found, Func) and (own := m.hooks.default(m, state, cls, name, found, site)):
        return own
    if not isinstance(found, Func) and (rest := state.load(subject, REST)):
        given = m.hooks.parsed(m, state, cls, name, rest, site) or attributes.extended(rest, name)
        return floats.as_field(m, cls, name, given)
    if is_none(found) and subject.site and not library_bases(m, cls):
        return NONE
    if found is not None and not is_none(found) and not m.hooks.is_field(m, state, found):
        return bind(m, state, found, subject, site)
    is_missing = found is None and name not in state.fields(subject)
    if is_missing and (fallback := method(m, cls, "__getattr__")):
        bound = replace(fallback, receiver=subject)
        return calls.in_place(m, state, bound, Arguments([Const(name)]), site)
    unknown = Unknown(cls.name, (name,), is_parameter=UNBUILT in subject.fields)
    declared = annotation(m, cls, name)
    is_lasting = subject in m.homes and UNBUILT not in subject.fields
    is_blank = is_none(found) or is_none(subject.fields.get(name))
    if is_lasting and (is_blank or declared) and (wired := wiring.of_attribute(m, name, cls)):
        return wired
    if is_lasting and is_blank and not library_bases(m, cls) and wiring.is_set_once(m, name):
        return NONE
    return (
        m.memo((subject, name), lambda: hints.instance_of(m, declared, unknown), unknown)
        if declared
        else unknown
    )


def _matched_by_position(m: Machine, cls: Class) -> list[str]:
    listed = [str(each.value) for each in literals(member(m, cls, "__match_args__"))]
    return listed or field_names(m, cls)


def field_names(m: Machine, cls: Class) -> list[str]:
    """The annotated fields of a dataclass or the like, in the order of its parameters."""
    fields = {n: t for each in ancestry(m, cls)[::-1] for n, t in declared_fields(each).items()}
    return [name for name, thunk in fields.items() if not _is_of_class(thunk)]


@memoised
def _is_of_class(annotation: ir.Thunk) -> bool:
    return "ClassVar" in spellings(annotation)


def _own_attribute(m: Machine, state: State, subject: Object, name: str) -> Value | None:
    if (mark := subject.fields.get(UNBUILT)) and subject.cls:
        key, is_built = ("built", subject), mark is not TRUE
        is_missing = name not in state.heap.get(subject, ()) and (
            is_built or name not in subject.fields
        )
        if is_missing and not any(name in e.members.binders for e in ancestry(m, subject.cls)):
            m.memo(key, lambda: None if is_built else _build_in_advance(m, subject), None)
        elif is_built:
            m.recalled(key)
    found = state.load(subject, name)
    # What was `None` before the request began may have been filled in since, as by `connect()`.
    if is_none(found) and found is subject.fields.get(name) and subject.site is None:
        return None
    return found


def unbuilt(cls: Class) -> Object:
    """An instance that was made somewhere else. Its `__init__` is run when that could help."""
    return Object("instance", {UNBUILT: TRUE}, cls)


def _build_in_advance(m: Machine, subject: Object) -> None:
    assert subject.cls
    subject.fields[UNBUILT] = Const(False)
    initialiser = method(m, subject.cls, "__init__")
    # A node that is given its parent would build that, and then the parent's parent.
    if initialiser is None or initialiser.function in m.building:
        return
    site = functions.site_of(initialiser)
    m.building.add(initialiser.function)
    try:
        with m.scratch(Frame(site.path, initialiser.scope), m.homes.get(subject)) as state:
            calls.in_place(m, state, replace(initialiser, receiver=subject), Arguments(), site)
    finally:
        m.building.discard(initialiser.function)
    # Whoever made it may have filled its tables too.
    home = m.homes.get(subject) or Home(site.path, (), subject)
    for name, held in list(subject.fields.items()):
        if isinstance(held, Object) and held.cls is None:
            m.share(held, str(name), home)


def construct(m: Machine, state: State, cls: Class, arguments: Arguments, site: Site) -> Outcomes:
    if arguments.positional and enums.members(m, cls):
        return enums.look_up(m, state, cls, arguments.positional[0], site)
    if (
        len(arguments.all()) == 1
        and derives_from(m, cls, "str", "int")
        and len(ancestry(m, cls)) == 1
        and not cls.members.binders
    ):
        return [(state, arguments.all()[0])]
    if derives_from(m, cls, "TypedDict"):
        return calls.invoke(m, state, Ref("builtins.dict"), arguments, site)
    subject = Object("instance", {}, cls, None if m.run.is_scratch else site, state.stretch)
    if m.run.assigned is not None:
        m.run.assigned.append(Assignment(None, cls, subject))
    initialiser = method(m, cls, "__init__")
    if derives_from(m, cls, *_TABLES):
        subject.fields[_TABLE] = table = containers.new_dict(owner=state.stretch)
        if initialiser is None:
            calls.call_method(m, state, table, "update", arguments, site)
            return [(state, subject)]
    if initialiser is None or m.hooks.is_model(m, state, cls):
        subject.fields.update(zip(field_names(m, cls), arguments.positional, strict=False))
        # attrs takes a private field under its name without the underscore.
        private = {name[1:]: name for name in field_names(m, cls) if name[:1] == "_"}
        subject.fields.update((private.get(k, k), v) for k, v in arguments.keywords.items())
        if not arguments.more_keywords:
            _make_defaults(m, state, subject, site)
        if arguments.more_keywords:
            subject.fields[REST] = join(arguments.more_keywords)
        initialiser = initialiser or method(m, cls, "__post_init__", "__attrs_post_init__")
        if initialiser is None:
            return [(state, subject)]
    outcomes = calls.invoke(m, state, replace(initialiser, receiver=subject), arguments, site)
    return [(after, subject) for after, _ in outcomes]


def _make_defaults(m: Machine, state: State, subject: Object, site: Site) -> None:
    """Fill the fields that are declared as `field(default_factory=dict)`."""
    assert subject.cls
    for each in ancestry(m, subject.cls):
        for name, units in each.members.binders.items():
            if name in subject.fields or _DEFAULTS.isdisjoint(units[-1].words):
                continue
            declared = member(m, each, name)
            if not isinstance(declared, Ref) or m.hooks.is_model(m, state, subject.cls):
                continue
            if factory := declared.argument(0 if declared.name in _ATTRS else None, *_FACTORIES):
                subject.fields[name] = calls.in_place(m, state, factory, Arguments(), site)
            elif declared.last == "field" and (default := declared.argument(None, "default")):
                subject.fields[name] = default


def is_callable(m: Machine, value: Value) -> bool:
    """Whether a value is a function of the project, or an object that stands for one."""
    cls = value.cls if isinstance(value, Object) else None
    return isinstance(value, Func | Partial) or bool(cls and method(m, cls, "__call__"))
