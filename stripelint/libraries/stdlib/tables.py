"""The standard ways to build a table or a sequence, and to call a function on each element."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from stripelint.graph.values import (
    NONE,
    Object,
    Ref,
    Seq,
    Setting,
    Site,
    Value,
    is_none,
    literals,
    sources_of,
    text_of,
)
from stripelint.interpreter import branches, calls, containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import FACTORY, State, carried

_NAMED_TUPLE = "collections.NamedTuple()"
_MAPPINGS = ("OrderedDict", "ChainMap", "TTLCache", "LRUCache", "Counter", "WeakValueDictionary")


def call(m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site) -> Answer | None:
    given = arguments.positional

    def listed(values: Iterable[Value]) -> list[Seq]:
        return [containers.elements(m, state, each, site) for each in values]

    if callee.name == "collections.namedtuple()" and len(callee.args) > 1:
        written = " ".join(str(each.value) for each in literals(callee.args[1]))
        named = dict(zip(written.replace(",", " ").split(), given, strict=False))
        return named_tuple(**(named | arguments.keywords))
    if callee.name.endswith("()"):
        return None
    if callee.name.endswith("Executor().map") and len(given) > 1:
        return _mapped(m, state, given[0], _zipped(listed(given[1:])), site)
    if callee.last == "defaultdict":
        table = containers.new_dict(*(containers.pairs(m, state, each) for each in given[1:]))
        table.fields.update({FACTORY: given[0]} if given else {})
        return table
    if callee.last in _MAPPINGS:
        tables = (each for each in given[::-1] if isinstance(each, Object | Seq))
        return containers.new_dict(*(containers.pairs(m, state, each) for each in tables))
    if callee.last == "deque":
        return containers.new_list(_chained(listed(given[:1])))
    match callee.name.removeprefix("builtins."):
        case "dict.fromkeys" if given:
            value = arguments.get(1) or NONE
            keys = listed(given)[0].items
            return containers.new_dict(*(containers.entry(key, value) for key in keys))
        case "asyncio.gather":
            more = arguments.more_positional
            return Seq((*given, *([more] if more else [])), exact=more is None)
        case "itertools.islice":
            return Seq(listed(given[:1])[0].items, exact=False)
        case "itertools.takewhile" | "itertools.dropwhile" if len(given) == 2:
            return Seq(listed(given[1:])[0].items, exact=False)
        case "itertools.batched" | "more_itertools.chunked":
            return Seq((Seq(listed(given[:1])[0].items, exact=False),), exact=False)
        case "itertools.groupby":
            group, key = Seq(listed(given[:1])[0].items, exact=False), arguments.get(1, "key")
            labels = _mapped(m, state, key, _zipped([group]), site) if key else group
            return Seq((Seq((containers.any_of(labels), group)),), exact=False)
        case "zip":
            return _zipped(listed(given))
        case "itertools.chain":
            return _chained(listed(given))
        case "itertools.chain.from_iterable" if given:
            [outer] = listed(given[:1])
            return _chained(listed(outer.items), outer.exact)
        case "map" if len(given) > 1:
            return _mapped(m, state, given[0], _zipped(listed(given[1:])), site)
        case "itertools.starmap" if len(given) == 2:
            return _mapped(m, state, given[0], listed(given[1:])[0], site)
        case "filter" if len(given) == 2:
            [items] = listed(given[1:])
            said = (
                items if is_none(given[0]) else _mapped(m, state, given[0], _zipped([items]), site)
            )
            if is_none(given[0]):
                items = Seq(tuple(map(_unless_blank, items.items)), items.exact)
            answers = [branches.decide(m, state, each) for each in said.items]
            if not items.exact or len(answers) != len(items.items):
                return Seq(tuple(each for each in items.items if not is_none(each)), exact=False)
            kept = (
                each for each, holds in zip(items.items, answers, strict=True) if holds is not False
            )
            return Seq(tuple(kept), exact=None not in answers)
        case "types.SimpleNamespace":
            fields = tuple(arguments.keywords.items())
            return Ref(
                f"{callee.name}()", (), fields, site, sources=carried(state, arguments.all())
            )
    return None


def _unless_blank(value: Value) -> Value:
    is_blank = isinstance(value, Setting) and text_of(value.default) == ""
    return replace(value, default=None) if is_blank else value


def named_tuple(**fields: Value) -> Ref:
    return Ref(_NAMED_TUPLE, keywords=tuple(fields.items()), sources=sources_of(fields.values()))


def _item(
    m: Machine, state: State, subject: Ref, key: Value, site: Site, default: Value | None
) -> Value | None:
    if subject.name != _NAMED_TUPLE:
        return None
    return containers.item(m, state, Seq(tuple(each for _, each in subject.keywords)), key, site)


def _chained(parts: list[Seq], exact: bool = True) -> Seq:
    items = tuple(item for part in parts for item in part.items)
    return Seq(items, exact and all(part.exact for part in parts))


def _zipped(parts: list[Seq]) -> Seq:
    if all(part.exact for part in parts):
        return Seq(tuple(map(Seq, zip(*(part.items for part in parts), strict=False))))
    return Seq((Seq(tuple(map(containers.any_of, parts))),), exact=False)


def _mapped(m: Machine, state: State, function: Value, rows: Seq, site: Site) -> Seq:
    """Taken to run at once: a `map` that is never consumed is another bug."""
    loops = m.context.loops if rows.exact else (*m.context.loops, site)
    with m.within(m.context._replace(loops=loops)):
        spread = (containers.elements(m, state, each, None).items for each in rows.items)
        found = [calls.in_place(m, state, function, Arguments(list(row)), site) for row in spread]
    return Seq(tuple(found), rows.exact)


def register(hooks: Hooks) -> None:
    hooks.item.add(_item, Ref)
