"""Classes that parse and dump their own data: pydantic, msgspec, cattrs, marshmallow and DRF."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.values import (
    ANY_EXCEPTION,
    NONE,
    UNKNOWN,
    Body,
    Bound,
    Caught,
    Class,
    Const,
    Object,
    Payload,
    PerType,
    Record,
    Ref,
    Result,
    Seq,
    Site,
    Term,
    Value,
    join,
    options,
    term,
    text_of,
)
from stripelint.interpreter import branches, calls, classes, containers, enums, operators, scopes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import spellings
from stripelint.interpreter.state import REST, State
from stripelint.libraries import json_text

_PARSERS = frozenset(
    "model_validate model_validate_json parse_obj parse_raw model_construct from_dict".split()
)
_DUMPERS = frozenset(("model_dump", "dict", "to_dict"))
_TEXT_DUMPERS = frozenset(("model_dump_json", "json"))
_CONVERTERS = {
    **dict.fromkeys(("msgspec.convert", "msgspec.json.decode", "msgspec.msgpack.decode"), (0, 1)),
    **dict.fromkeys(
        ("cattrs.structure", "cattr.structure", "cattrs.Converter().structure"), (0, 1)
    ),
    **dict.fromkeys(("pydantic.parse_obj_as", "dacite.from_dict"), (1, 0)),
}
"""Where each takes the data, and where the class."""
_ADAPTERS = ("pydantic.TypeAdapter().validate_", "msgspec.json.Decoder().decode")
_ENCODERS = ("msgspec.json.encode", "msgspec.json.Encoder().encode", "msgspec.msgpack.encode")
_UNSTRUCTURERS = ("msgspec.to_builtins", "msgspec.structs.asdict", "cattrs.unstructure")
_SERIALIZERS = ("Serializer", "ModelSerializer")
_INVALID = Caught(("ValidationError", "DecodeError", "ValueError", *ANY_EXCEPTION))


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    first = arguments.get(0)
    if first and callee.name in (*_ENCODERS, *_UNSTRUCTURERS):
        data = _dumped(state, first)
        return term("json", state.freeze(data)) if callee.name in _ENCODERS else data
    if places := _CONVERTERS.get(callee.name):
        first = arguments.get(places[0], "data")
        kind = arguments.get(places[1], "type", "data_class")
    elif callee.name.startswith(_ADAPTERS):
        kind = callee.argument(0, "type")
    else:
        return None
    return _parse(m, state, kind, first, site) if first else None


def _parse(m: Machine, state: State, kind: Value | None, data: Value, site: Site) -> Outcomes:
    """An instance of whichever class of a union the data is tagged for."""
    data = _as_data(m, state, data, site)
    candidates = _classes(m, kind)
    fitting = [each for each in candidates if _fits(m, state, each, data, site)]
    if candidates and not fitting:
        m.throw(state, _INVALID)
        return []
    return [(state, join([_instance(m, state, each, data, site) for each in fitting] or [data]))]


def _as_data(m: Machine, state: State, given: Value, site: Site) -> Value:
    is_text = isinstance(given, Body) or (isinstance(given, Term) and given.op == "json")
    if is_text:
        return json_text.loaded(m, state, given, site)
    return replace(given, plain=True) if isinstance(given, Payload | Result) else given


def _classes(m: Machine, kind: Value | None) -> list[Class]:
    if isinstance(kind, Term) and kind.op in ("Annotated", "Optional", "Union"):
        parts = kind.args[:1] if kind.op == "Annotated" else kind.args
        return [cls for each in parts for cls in _classes(m, each)]
    return [
        each
        for each in options(kind or NONE)
        if isinstance(each, Class) and not classes.derives_from(m, each, "TypedDict", *enums.BASES)
    ]


def _fits(m: Machine, state: State, cls: Class, data: Value, site: Site) -> bool:
    """Whether the data has the tag that a class asks for, as a `Literal` or as msgspec's `tag`."""
    tags: dict[str, Value] = {
        name: Seq(declared.args)
        for each in classes.ancestry(m, cls)[::-1]
        for name, thunk in classes.declared_fields(each).items()
        if "Literal" in spellings(thunk)
        and isinstance(declared := classes.annotation(m, cls, name), Term)
        and declared.op == "Literal"
    }
    if tag := _keyword(m, cls, "tag"):
        tag = tag if text_of(tag) else Const(cls.name)
        tags[text_of(_keyword(m, cls, "tag_field")) or "type"] = Seq((tag,))
    for name, wanted in tags.items():
        found = _field(m, state, cls, name, data, site)
        if isinstance(found, Const | PerType):
            is_among = operators.compare(m, state, "in", found, wanted, site)
            if branches.decide(m, state, is_among) is False:
                return False
    return True


def _keyword(m: Machine, cls: Class, name: str) -> Value | None:
    for each in classes.ancestry(m, cls):
        if (thunk := each.definition.keywords.get(name)) and each.members.parent:
            return scopes.evaluate_in(m, each.members.parent, thunk)
    return None


def _instance(m: Machine, state: State, cls: Class, data: Value, site: Site) -> Value:
    if classes.class_of(data) is cls:
        return data
    for each in classes.ancestry(m, cls):
        for name, units in each.members.binders.items():
            method = classes.method(m, cls, name) if "model_validator" in units[-1].words else None
            mark = method.mark("model_validator") if method else None
            if method and mark and text_of(mark.argument(None, "mode")) == "before":
                data = calls.in_place(
                    m, state, replace(method, receiver=cls), Arguments([data]), site
                )
    return Object("instance", {REST: data}, cls, site)


def _field(m: Machine, state: State, cls: Class, name: str, data: Value, site: Site) -> Value:
    """What a field is filled from: its alias is followed, and a nested class is made."""
    declared = classes.annotation(m, cls, name)
    extras = declared.args[1:] if isinstance(declared, Term) and declared.op == "Annotated" else ()
    markers = (each for each in (classes.member(m, cls, name), *extras) if isinstance(each, Ref))
    aliases = (each.argument(None, "validation_alias", "alias", "name") for each in markers)
    alias = next(filter(None, aliases), Const(name))
    while isinstance(alias, Ref) and alias.last == "AliasChoices" and alias.args:
        alias = alias.args[0]
    keys = alias.args if isinstance(alias, Ref) else (alias,)
    for key in () if classes.derives_from(m, cls, "RootModel") else keys:
        data = containers.item(m, state, data, key, site)
    nested = [] if isinstance(data, Const | PerType) else _classes(m, declared)
    if nested and not any(m.hooks.is_model(m, state, each) for each in nested):
        fitting = [each for each in nested if len(nested) == 1 or _fits(m, state, each, data, site)]
        return join([_instance(m, state, each, data, site) for each in fitting] or [data])
    return data


def _dumped(state: State, value: Value, depth: int = 3) -> Value:
    if not (isinstance(value, Object) and value.cls and depth):
        return value
    record = containers.entries(state, value)
    fields = tuple((key, _dumped(state, each, depth - 1)) for key, each in record.fields)
    if not fields and len(record.rest) == 1 and isinstance(record.rest[0], Payload | Object):
        return record.rest[0]
    return containers.new_dict(Record(fields, record.rest))


def _inherited(
    m: Machine,
    state: State,
    cls: Class,
    subject: Value,
    name: str,
    arguments: Arguments,
    site: Site,
) -> Answer | None:
    first = arguments.get(0)
    if isinstance(subject, Class) and name in _PARSERS and first:
        return _parse(m, state, cls, first, site)
    if isinstance(subject, Class) and name == "_make" and first:
        places = range(len(classes.field_names(m, cls)))
        given = Arguments([containers.item(m, state, first, Const(n), site) for n in places])
        return classes.construct(m, state, cls, given, site)
    if not isinstance(subject, Object):
        return None
    if name in _DUMPERS:
        return _dumped(state, subject)
    if name in _TEXT_DUMPERS:
        return term("json", state.freeze(_dumped(state, subject)))
    if name in ("model_copy", "_replace"):
        changes = containers.entries(state, arguments.get(None, "update") or arguments.record())
        return Object("instance", {**state.fields(subject), **dict(changes.fields)}, cls, site)
    if name in ("load", "loads") and first and classes.derives_from(m, cls, "Schema"):
        return _as_data(m, state, first, site)
    if classes.derives_from(m, cls, *_SERIALIZERS) and (data := state.load(subject, "data")):
        return _of_serializer(m, state, subject, name, _as_data(m, state, data, site), site)
    return None


def _of_serializer(
    m: Machine, state: State, subject: Object, name: str, data: Value, site: Site
) -> Answer | None:
    if name == "is_valid":
        state.store(subject, "validated_data", data)
        if validate := classes.special(m, subject, "validate"):
            calls.in_place(m, state, validate, Arguments([data]), site)
        return UNKNOWN
    create = classes.special(m, subject, "create") if name == "save" else None
    return calls.invoke(m, state, create, Arguments([data]), site) if create else None


def _parser(
    m: Machine, state: State, cls: Class, name: str, site: Site, as_item: bool
) -> Value | None:
    """One that is passed on, as to `map`."""
    is_inherited = (name in _PARSERS or name == "_make") and not classes.member(m, cls, name)
    return Bound(cls, name) if is_inherited else None


def register(hooks: Hooks) -> None:
    hooks.attribute.add(_parser, Class)
    hooks.inherited.add(_inherited)
    hooks.parsed.add(_field)
