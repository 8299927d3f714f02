"""Lists, sets and dictionaries, and indexing or iterating over anything."""

from __future__ import annotations

from collections.abc import Iterable

from stripelint.graph.steps import Query, is_sdk_object
from stripelint.graph.values import (
    ELEMENT,
    LOST_CODE,
    NONE,
    ROWS,
    UNKNOWN,
    Class,
    Column,
    Const,
    Fresh,
    Key,
    LoopItem,
    Object,
    Payload,
    PerType,
    Record,
    Ref,
    Result,
    Seq,
    Site,
    Term,
    Union,
    Unknown,
    Value,
    derived,
    is_code,
    join,
    literals,
    numbers,
    options,
    sources,
    sources_of,
    term,
    text_of,
    value_of,
)
from stripelint.interpreter import attributes, calls, classes, enums, floats, operators, registries
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import FACTORY, ITEMS, NO_ENTRIES, REST, State, describe

MAX_ITEMS = 400
_GENERIC = ("builtins.list", "builtins.tuple", "collections.abc.")


def new_list(items: Seq, owner: object = None) -> Object:
    return Object("list", {ITEMS: items}, owner=owner)


def new_dict(*parts: Record, owner: object = None) -> Object:
    fields = {key: value for part in parts for key, value in part.fields}
    if rest := [value for part in parts for value in part.rest]:
        fields[REST] = join(rest)
    return Object("dict", fields, owner=owner)


def entry(key: Value, value: Value) -> Record:
    if isinstance(key, Column):
        return Record(((key.name, value),))
    known = known_key(key)
    return Record(((known[0], value),)) if known else Record((), (term("entry", key, value),))


def known_key(value: Value) -> tuple[Key] | None:
    """`None` is a key too, hence the tuple."""
    if isinstance(value, Const | Class):
        return (value.value if isinstance(value, Const) else value,)
    if isinstance(value, Seq) and value.exact and all(isinstance(v, Const) for v in value.items):
        return (tuple(each.value for each in literals(value)),)
    return None


def label(key: Value) -> str | None:
    """The name in a key, also in a typed one such as aiohttp's `AppKey("name")`."""
    return text_of(key.argument(0) if isinstance(key, Ref) else key)


def entries(state: State, value: Value) -> Record:
    """What `**value` supplies."""
    match value:
        case Record():
            return value
        case Object(kind="dict" | "instance"):
            return _shallow(state, value)
        case Union():
            parts = [entries(state, option) for option in value.options]
            keys = dict.fromkeys(key for part in parts for key, _ in part.fields)
            fields = ((key, join(v for p in parts if (v := p.get(key)))) for key in keys)
            return Record(tuple(fields), tuple(rest for part in parts for rest in part.rest))
        case Const():
            return Record(())
    return Record((), (value,))


def pairs(m: Machine, state: State, value: Value) -> Record:
    """What `dict(value)` holds, given a mapping or a sequence of pairs."""
    registries.fill(m, value, is_copied=True)
    if not (isinstance(value, Seq) or (isinstance(value, Object) and value.kind == "list")):
        return entries(state, value)
    listed = elements(m, state, value, None)
    parts = [
        entry(*pair.items)
        if isinstance(pair, Seq) and len(pair.items) == 2
        else Record((), (pair,))
        for pair in listed.items
    ]
    fields = tuple(field for part in parts for field in part.fields)
    return Record(fields, tuple(rest for part in parts for rest in part.rest))


def _shallow(state: State, subject: Object) -> Record:
    fields = state.fields(subject)
    # No attribute begins with `$`, but a key may: MongoDB's operators do.
    own = {k for k in fields if str(k)[:1] == "$"} if subject.kind == "instance" else NO_ENTRIES
    named = tuple((key, value) for key, value in fields.items() if key not in own)
    return Record(named, (fields[REST],) if REST in fields else ())


def put(state: State, subject: Object, key: Value, value: Value) -> None:
    if subject.kind == "list":
        append(state, subject, Seq((value,), exact=False))
    else:
        update(state, subject, entry(key, value))


def update(state: State, subject: Object, record: Record) -> None:
    for key, value in record.fields:
        state.store(subject, key, value)
    if record.rest:
        old = state.load(subject, REST)
        state.store(subject, REST, join((old, *record.rest) if old else record.rest))


def append(state: State, subject: Object, more: Seq) -> None:
    old = state.load(subject, ITEMS)
    old = old if isinstance(old, Seq) else Seq(())
    items = old.items + more.items
    if subject.owner is not state.stretch and any(map(is_code, more.items)):
        state.flags |= {(subject, *map(describe, more.items))}
    state.store(
        subject, ITEMS, Seq(items[:MAX_ITEMS], old.exact and more.exact and len(items) <= MAX_ITEMS)
    )


def backwards(items: Seq) -> Seq:
    return Seq(items.items[::-1], items.exact)


def any_of(items: Seq) -> Value:
    return join(items.items) if items.items else UNKNOWN


def as_loop_item(value: Value, loop: Site) -> Value:
    """Mark an element that has no provenance of its own as varying with its loop."""
    if isinstance(value, Term) and not any(varies(atom) for atom in sources(value)):
        return derived(value, marks=[LoopItem(loop)])
    return value


def varies(atom: Value) -> bool:
    return isinstance(atom, LoopItem) or ELEMENT in getattr(atom, "path", ())


def elements(m: Machine, state: State, value: Value, site: Site | None) -> Seq:
    """What iterating over a value gives. A `site` records the walk for the rules."""
    registries.fill(m, value)
    if registries.is_unfilled(m, state, value) and not m.run.is_scratch:
        return Seq((LOST_CODE,), exact=False)
    match value:
        case Object() if site and (special := classes.special(m, value, "__iter__")):
            made = calls.in_place(m, state, special, Arguments(), site)
            if step := classes.special(m, made, "__next__"):
                return Seq((calls.in_place(m, state, step, Arguments(), site),), exact=False)
            return elements(m, state, made, None)
        case Object(cls=Class()) if inner := classes.as_container(m, state, value):
            return elements(m, state, inner, site)
        case Seq():
            return value
        case Object(kind="list"):
            items = state.load(value, ITEMS)
            return items if isinstance(items, Seq) else Seq(())
        case Object(kind="dict") | Record():
            record = entries(state, value)
            keys = tuple(value_of(key) for key, _ in record.fields)
            return Seq((*keys, *(key for key, _ in unlisted(record))), not record.rest)
        case Union():
            parts = [elements(m, state, each, site) for each in value.options if each != NONE]
            return Seq(tuple(item for part in parts for item in part.items), exact=False)
        case PerType():
            found = operators.constant(m.run.scenarios.decide(value, lambda each: each))
            return found if isinstance(found, Seq) else Seq((UNKNOWN,), exact=False)
        case Class() if members := enums.members(m, value):
            return members
        case Ref() | Unknown() if rows := m.hooks.iterated(m, state, value):
            return elements(m, state, rows, None)
        case _ if site and (forced := m.hooks.forced(m, state, value, site)):
            return elements(m, state, forced, None)
        case Term() if value is LOST_CODE:
            return Seq((value,), exact=False)
        case Term(op="range"):
            return Seq((value,), exact=False)
        case Payload() | Result() | Unknown():
            if site:
                m.use("walk", value, "", site)
            elif isinstance(value, Result) and is_page(value):
                m.use("walk", value, "", value.step.site)
            return Seq((_element(value),), exact=False)
    return Seq((derived(value),), exact=False)


def is_page(value: Value) -> bool:
    """Whether it is the `data` of a list that was fetched from Stripe."""
    return isinstance(value, Result) and value.path == ("data",) and is_sdk_object(value)


def _element(value: Payload | Result | Unknown) -> Value:
    if isinstance(value, Result) and value.path == (ROWS,):
        return Result(value.step, (ELEMENT,))
    return attributes.extended(value, ELEMENT)


def keys_of(m: Machine, state: State, container: Value) -> Value:
    """What `in` searches."""
    is_listed = isinstance(container, Object | Record | Class)
    return elements(m, state, container, None) if is_listed else container


def unlisted(record: Record) -> list[tuple[Value, Value]]:
    """The keys and values of the entries that are not known by their key."""
    return [
        (each.args[0], each.args[1])
        if isinstance(each, Term) and each.op == "entry"
        else (derived(each), derived(each))
        for rest in record.rest
        for each in options(rest)
    ]


def item(
    m: Machine, state: State, subject: Value, key: Value, site: Site, default: Value | None = None
) -> Value:
    """`subject[key]`, or `subject.get(key, default)`."""
    key = operators.event_type_among(key)
    name = text_of(key)
    if isinstance(key, Term) and key.op == "slice":
        return _sliced(m, state, subject, key)
    registries.fill(m, subject)
    if modelled := m.hooks.item(m, state, subject, key, site, default):
        return modelled
    match subject:
        case Union():
            found = (item(m, state, o, key, site, default) for o in subject.options if o != NONE)
            return join(found)
        case Object(kind="dict") | Record():
            return _in_table(m, state, subject, key, site, default)
        case Object() if special := classes.special(m, subject, "__getitem__"):
            return calls.in_place(m, state, special, Arguments([key]), site)
        case Object(cls=Class()) if name is None and (
            parts := classes.as_container(m, state, subject)
        ):
            fallback = classes.special(m, subject, "__missing__")
            default = fallback and calls.in_place(m, state, fallback, Arguments([key]), site)
            return item(m, state, parts, key, site, default)
        case Term() if subject is LOST_CODE:
            return subject
        case Object(kind="list") | Seq():
            items = elements(m, state, subject, None)
            index = key.value if isinstance(key, Const) else None
            if (
                items.exact
                and isinstance(index, int)
                and -len(items.items) <= index < len(items.items)
            ):
                return items.items[index]
            return any_of(items)
        case Const() | PerType():
            return operators.fold(lambda whole, i: whole[i], subject, key) or derived(key)
        case Ref():
            return _library_item(state, subject, key)
        case Class():
            return enums.by_name(m, subject, key) or subject
        case Object() | Payload() | Result() | Unknown() if name is not None:
            return attributes.get(m, state, subject, name, site, as_item=True)
        case Payload() | Result() | Unknown():
            return attributes.extended(subject, "0" if isinstance(key, Const) else "value")
    return derived(state.freeze(subject), key)


def _sliced(m: Machine, state: State, subject: Value, bounds: Term) -> Value:
    if len(bounds.args) == 2 and (
        folded := operators.fold(lambda s, a, b: s[a:b], state.freeze(subject), *bounds.args)
    ):
        return folded
    if isinstance(subject, Object | Seq):
        items = elements(m, state, subject, None)
        ends = [each.value for each in bounds.args if isinstance(each, Const)]
        match ends:
            case [int() | None as start, int() | None as end] if items.exact:
                return Seq(items.items[start:end])
        return backwards(items) if bounds.args == (Const(-1),) else Seq(items.items, exact=False)
    if _is_start_of_timestamp(subject, bounds):
        return derived()
    return subject if isinstance(subject, Query | Payload | Result) else derived(subject)


def _is_start_of_timestamp(subject: Value, bounds: Term) -> bool:
    """`now().isoformat()[:10]` is the day, and `[:16]` the minute."""
    is_time = [isinstance(each, Fresh) and each.call.endswith("now") for each in sources(subject)]
    return (
        is_time == [True]
        and bounds.args[0] == NONE
        and max(numbers(Seq(bounds.args)), default=17) <= 16
    )


def _in_table(
    m: Machine, state: State, table: Object | Record, key: Value, site: Site, default: Value | None
) -> Value:
    is_chosen_by_kind = isinstance(key, PerType | Class)
    if is_chosen_by_kind and registries.is_unfilled(m, state, table) and not m.run.is_scratch:
        return LOST_CODE
    factory = state.load(table, FACTORY) if default is None else None
    if factory is None:
        return _look_up(m, state, entries(state, table), key, site, default)
    assert isinstance(table, Object)
    made = calls.in_place(m, state, factory, Arguments(), site)
    found = _look_up(m, state, entries(state, table), key, site, made)
    if made in options(found) and not isinstance(key, PerType):
        put(state, table, key, made)
    return found


def _look_up(
    m: Machine, state: State, table: Record, key: Value, site: Site, default: Value | None
) -> Value:
    fields = dict(table.fields)
    if isinstance(key, Seq) and any(isinstance(each, PerType) for each in key.items):
        key = operators.fold(lambda *parts: parts, *key.items) or key
    if isinstance(key, Payload | Result):
        for name in fields:
            m.use("key", key, str(name), site)
    if isinstance(key, Union) and all(map(known_key, key.options)):
        return join(_look_up(m, state, table, each, site, default) for each in key.options)
    if isinstance(key, PerType):
        if key.is_identity:
            for name in fields:
                m.run.scenarios.compared_with(Const(name if isinstance(name, str) else None, site))
        hit = m.run.scenarios.decide(key, lambda each: (each,) if each in fields else ())
        if not hit and not table.rest and default is None:
            state.crashed = True
        key = value_of(next((name for name in fields if (name,) == hit), "$absent"))
    if known := known_key(key):
        if known[0] in fields:
            return fields[known[0]]
        if not table.rest:
            return default or UNKNOWN
        # In `{**old, **new}` the last has the first say.
        rests = reversed([each for rest in table.rest for each in options(rest)])
        return join(_from_rest(m, state, rest, key, site, default) for rest in rests)
    note_index(m, key, [held for held, _ in unlisted(table)])
    if same := [value for held, value in unlisted(table) if held == key and sources(key)]:
        return join(same)
    # An unknown key picks any value. Which one depends on the key, so constants keep its sources.
    values = [*fields.values(), *([default] if default else [])]
    values += [value for _, value in unlisted(table) if not isinstance(value, Term)]
    if all(isinstance(value, Const | Term | Ref) for value in values):
        picked = derived(key, *values, *table.rest)
        is_float = any(isinstance(each, Const) and floats.is_float(m, each) for each in values)
        return term("float", picked) if is_float else picked
    return join((*values, derived(key, *table.rest)))


def note_index(m: Machine, key: Value, held: Iterable[Value]) -> None:
    """Record that something from elsewhere is looked for among the items of a fetched list."""
    given = {each.step if isinstance(each, Result) else each for each in sources(key)}
    for atom in sources_of(held) if given else ():
        if isinstance(atom, Result) and is_sdk_object(atom) and atom.step not in given:
            m.use("index", atom, "", atom.step.site)


def _from_rest(
    m: Machine, state: State, rest: Value, key: Value, site: Site, default: Value | None
) -> Value:
    if isinstance(rest, Term) and rest.op == "entry":
        return rest.args[1]
    return item(m, state, rest, key, site, default)


def _library_item(state: State, subject: Ref, key: Value) -> Value:
    if (
        subject.package in ("typing", "typing_extensions")
        or subject.name.startswith(_GENERIC)
        or subject.last == "Mapped"
    ):
        return term(subject.last, *(key.items if isinstance(key, Seq) else (key,)))
    is_class = subject.last[:1].isupper() and not subject.name.endswith("()")
    if is_class and isinstance(key, Class | Ref | Term) and not sources(key):
        return subject
    if isinstance(key, Const) and (stored := state.load(subject, key.value)):
        return stored
    name = text_of(key)
    if name is not None and name.replace("-", "_").isidentifier():
        return attributes.extended(subject, name)
    return (
        derived(subject, key)
        if not subject.name.endswith("()")
        else attributes.extended(subject, "item")
    )


def used_as_dict(m: Machine, value: Value, how: str, site: Site) -> None:
    for option in options(value):
        if is_sdk_object(option):
            m.use("dict", option, how, site)
