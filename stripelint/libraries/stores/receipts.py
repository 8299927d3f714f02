"""What a store gives in place of a count or a row: an object that is always true."""

from __future__ import annotations

from stripelint.graph import conditions
from stripelint.graph.steps import Effect, Filter
from stripelint.graph.values import (
    CHANGED,
    COUNT,
    FALSE,
    NONE,
    RECEIPT,
    ROWS,
    TRUE,
    Const,
    Payload,
    Result,
    Seq,
    Site,
    Term,
    Value,
    is_none,
    numbers,
    sources_of,
    term,
    text_of,
)
from stripelint.graph.vocabulary import Caveat, Conflict, Kind
from stripelint.interpreter import attributes, calls, containers
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State
from stripelint.libraries.stores import queries, tables
from stripelint.libraries.stores.description import Gives

_SCALARS = Const("scalars")


def wrap(changed: Value) -> Value:
    return term(RECEIPT, changed)


def of_scalars(result: Value) -> Value:
    """SQLAlchemy's result that gives the first column in place of each row."""
    is_receipt = isinstance(result, Term) and result.op == RECEIPT
    return term(RECEIPT, inside(result), _SCALARS) if is_receipt else result


def inside(result: Value) -> Value:
    return result.args[0] if isinstance(result, Term) and result.op == RECEIPT else result


def _idle(result: Value) -> None:
    """Note a test that cannot fail. It is harmless if the rows are looked at as well."""
    read = result.step if isinstance(result, Result) else None
    if isinstance(read, Effect) and read.kind is Kind.READ:
        read.caveat = read.caveat or Caveat.IDLE_TEST


def _tested(m: Machine, state: State, subject: Term, site: Site) -> Value | None:
    if subject.op != RECEIPT:
        return None
    _idle(subject.args[0])
    return TRUE


def _forced(m: Machine, state: State, subject: Term, site: Site) -> Value | None:
    return subject.args[0] if subject.op == RECEIPT else None


def _against_none(m: Machine, state: State, subject: Value, op: str, other: Value) -> Value | None:
    """Neither a receipt nor a list of rows is ever `None`."""
    match subject:
        case _ if not is_none(other) or op not in ("is", "is not", "==", "!="):
            return None
        case Term() if subject.op == RECEIPT:
            _idle(subject.args[0])
        case Result(step=Effect(gives_list=True)) if subject.path in ((ROWS,), (CHANGED,)):
            _idle(subject)
        case _:
            return None
    return FALSE if op in ("is", "==") else TRUE


def _attribute(
    m: Machine, state: State, subject: Term, name: str, site: Site, as_item: bool
) -> Value | None:
    if subject.op != RECEIPT:
        return None
    changed = subject.args[0]
    if name == "acknowledged":
        return subject
    step = changed.step if isinstance(changed, Result) else None
    if isinstance(step, Effect) and (known := _of_write(m, step, changed, name)):
        return known
    return attributes.get(m, state, changed, name, site, as_item=as_item)


def _of_write(m: Machine, write: Effect, changed: Value, name: str) -> Value | None:
    """MongoDB's counts, and the item that DynamoDB has replaced."""
    if write.kind is Kind.INSERT and write.conflict is Conflict.UPDATE:
        if name == "modified_count" and not write.updates:
            return Const(0)
        if name in ("matched_count", "modified_count"):
            write.gives_earlier = True
            return Result(write)
        return term("not", changed) if name == "Attributes" else None
    if name in ("upserted_id", "did_upsert"):
        return NONE
    spelled = m.frame.func.function.words if m.frame.func else ()
    if name == "modified_count" and "matched_count" not in spelled:
        _only_if_it_differs(write)
    return None


def _only_if_it_differs(write: Effect) -> None:
    """Setting constants that are already there modifies nothing, just as if a filter forbade it."""
    if all(isinstance(each, Const) for each in write.values.values()):
        differs = conditions.any_of([Filter(k, "!=", v)] for k, v in write.values.items())
        write.condition += tuple(each for each in differs if each not in write.condition)


def _item(
    m: Machine, state: State, subject: Term, key: Value, site: Site, default: Value | None
) -> Value | None:
    if subject.op != RECEIPT:
        return None
    if text_of(key) == "Attributes":
        return _attribute(m, state, subject, "Attributes", site, True)
    return containers.item(m, state, subject.args[0], key, site, default)


def _contains(m: Machine, state: State, subject: Term, key: Value, site: Site) -> Value | None:
    is_asked = text_of(key) in ("Attributes", "Item")
    return _item(m, state, subject, key, site, None) if is_asked else None


def _method(
    m: Machine, state: State, subject: Term, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    if subject.op != RECEIPT:
        return None
    changed, first = subject.args[0], arguments.get(0)
    if name == "get" and first:
        return _item(m, state, subject, first, site, arguments.get(1))
    if name in ("scalars", "unique", "mappings"):
        return of_scalars(subject) if name == "scalars" else subject
    is_count = isinstance(changed, Result) and changed.path == (COUNT,)
    if is_count and tables.RESULT_ACCESSORS.get(name) is Gives.ROW:
        return changed if _SCALARS in subject.args else subject
    # PostgreSQL's status ends in the number of rows.
    if name == "endswith" and (ending := (text_of(first) or "")[-1:]) in ("0", "1"):
        return changed if ending == "1" else term("not", changed)
    if name == "startswith" and (start := text_of(first)):
        is_whole = start.endswith((" 0", " 1")) and start != "INSERT 0"
        return TRUE if not is_whole else changed if start[-1] == "1" else term("not", changed)
    if name in ("split", "rsplit") and not arguments.keywords:
        return Seq((term("int", changed),), exact=False)
    return calls.call_method(m, state, changed, name, arguments, site)


def _compared(m: Machine, state: State, count: Result, op: str, other: Value) -> Value | None:
    """`incr(key) == 1` asks whether the key is new, and so makes a claim of the write.

    So does the same test of a counter that an upsert returns.
    """
    write = count.step
    if not isinstance(write, Effect) or op not in ("==", "!=", ">") or numbers(other) != [1]:
        return None
    keys = sources_of(each.value for each in write.where)
    added = queries.counters(write.updates.items())
    if count.path == (CHANGED,) and write.selected and added.issuperset(write.selected):
        write.updates = {column: v for column, v in write.updates.items() if column not in added}
    elif write.store == tables.REDIS.name and write.creates and Payload in map(type, keys):
        write.kind, write.conflict, write.values = Kind.INSERT, Conflict.IGNORE, {"value": other}
    else:
        return None
    return count if op == "==" else term("not", count)


def register(hooks: Hooks) -> None:
    hooks.attribute.add(_attribute, Term)
    hooks.compared.add(_compared, Result)
    hooks.compared.add(_against_none, Term, Result)
    hooks.tested.add(_tested, Term)
    hooks.forced.add(_forced, Term)
    hooks.item.add(_item, Term)
    hooks.contains.add(_contains, Term)
    hooks.method.add(_method, Term)
