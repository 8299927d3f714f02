"""What a flow graph says will happen to one row, reading each field as it is documented."""

import math
from dataclasses import dataclass, replace

from stripelint.graph import conditions, logic
from stripelint.graph.steps import Catch, Effect, Failure, Respond, StripeCall, Test
from stripelint.graph.values import CHANGED, Const, Result, Summed, is_none, sources
from stripelint.graph.vocabulary import Conflict, Kind

FIRST = 5
WRITES = (Kind.SET, Kind.INSERT, Kind.DELETE)
COLUMNS = ("n", "value")


@dataclass(frozen=True)
class World:
    committed: int | None
    own: int | None
    """The row's `n` as the handler's connection sees it, or `None` if there is no row."""
    writer: object = None
    has_written: bool = False
    """Whether it holds the locks that writing takes, of which the graph says nothing."""
    is_doomed: bool = False
    """Whether a pending insert will collide."""
    locks: tuple = ()
    lifetime: float = math.inf
    results: tuple = ()
    meanwhile: tuple = ()
    has_failed: bool = False
    status: int = 500


def outcomes(steps, is_there):
    """One for each way through the graph that the row leaves open."""
    start = FIRST if is_there else None
    found = []

    def walk(step, world):
        following = [(each, _after(each, world)) for each in steps if step in each.before]
        for each, after in following:
            if after:
                walk(each, after)
        if not any(after for _, after in following) and (seen := _seen(world)) not in found:
            found.append(seen)

    walk(steps[0], World(start, start))
    return found


def _seen(world):
    is_brief = world.committed is not None and world.lifetime < math.inf
    minutes = round(world.lifetime / 60) if is_brief else None
    return dict(world.meanwhile, status=world.status, row=world.committed, minutes=minutes)


def _after(step, world):
    """`None` if the step cannot come next."""
    match step:
        case Effect():
            return None if _collides(step, world) else _applied(step, world)
        case Failure(step=Effect() as failed, reason="conflict") if _collides(failed, world):
            return replace(world, has_failed=True, is_doomed=False)
        case Failure():
            return None
        case Test():
            outcome = logic.truth(step.value, lambda value: _assumed(value, world))
            return world if outcome in (None, step.outcome) else None
        case Catch() if world.meanwhile and not world.has_failed:
            # A clause that nothing is seen to enter is entered from the end of its `try`.
            return None
        case StripeCall():
            is_locked = ... if world.has_written else bool(world.locks)
            return replace(
                world, meanwhile=(("meanwhile", world.committed), ("is_locked", is_locked))
            )
        case Respond():
            return replace(world, status=step.status)
    return world


def _assumed(value, world):
    if not isinstance(value, Result) or value.step not in dict(world.results):
        return None
    n, changed = dict(world.results)[value.step]
    if value.path == (CHANGED,):
        return logic.SOMETHING if changed else logic.NOTHING
    if value.path[-1:] == ("n",):
        return Const(n)
    return logic.NOTHING if n is None else logic.SOMETHING


def _matches(effect, n):
    def judge(leaf):
        if leaf.column == "n":
            return logic.compare(leaf.op, Const(n), leaf.value)
        return (leaf.op in ("==", "in")) == ((n is None) == is_none(leaf.value))

    return conditions.matches(effect, judge) is not False


def _collides(effect, world):
    if effect.kind is Kind.INSERT and effect.conflict is Conflict.REFUSE and effect.where:
        return not _matches(effect, world.own)
    if effect.kind is Kind.INSERT and effect.conflict in (Conflict.ERROR, Conflict.REFUSE):
        return world.own is not None and not effect.pending
    return world.is_doomed and effect.kind in (Kind.FLUSH, Kind.COMMIT) and _is_own(effect, world)


def _is_own(effect, world):
    return None in (effect.connection, world.writer) or effect.connection == world.writer


def _written(values, n):
    """Every statement sets `n` to 1, or adds 1 to it."""
    value = next((values[each] for each in (*COLUMNS, "*") if each in values), None)
    if value is None:
        return n or 0
    return (n or 0) + 1 if any(isinstance(each, Summed) for each in sources(value)) else 1


def _applied(effect, world):
    before = n = world.own
    is_found = n is not None and _matches(effect, n)
    shown, changed = n if is_found else None, is_found
    match effect.kind:
        case Kind.SET if is_found or (n is None and effect.creates and _matches_none(effect)):
            n, changed = _written(effect.values, n), True
        case Kind.DELETE if is_found:
            n = None
        case Kind.INSERT:
            changed = n is None
            if n is None:
                n = _written(effect.values, n)
            elif effect.conflict in (Conflict.UPDATE, Conflict.REFUSE) and is_found:
                n = _written(
                    effect.updates or (effect.values if effect.conflict is Conflict.REFUSE else {}),
                    n,
                )
            elif effect.conflict is Conflict.ERROR:
                world = replace(world, is_doomed=True)
            shown = before if effect.gives_earlier else n
        case Kind.LOCK:
            changed = True
    is_own = _is_own(effect, world)
    if effect.kind is Kind.LOCK or (effect.locks and is_found):
        world = replace(world, locks=(*world.locks, effect))
    if effect.kind is Kind.UNLOCK:
        world = replace(world, locks=tuple(e for e in world.locks if e.where != effect.where))
    if effect.kind in (Kind.COMMIT, Kind.ROLLBACK) or effect.durable:
        world = replace(world, locks=tuple(each for each in world.locks if not each.locks))
    if effect.kind is Kind.ROLLBACK and is_own:
        n = world.committed
    is_kept = effect.durable or (effect.kind is Kind.COMMIT and is_own)
    is_touched = n != before or (effect.kind is Kind.READ and is_found)
    return replace(
        world,
        own=n,
        has_written=not is_kept and (world.has_written or effect.kind in WRITES),
        writer=effect.connection if effect.kind in WRITES else world.writer,
        committed=n if is_kept else world.committed,
        lifetime=effect.lifetime if effect.lifetime and is_touched else world.lifetime,
        results=(*world.results, (effect, (shown, changed or effect.required))),
    )


def _matches_none(effect):
    """Whether the condition holds of a row that is not there. Its first clause is the key."""
    return _matches(replace(effect, condition=effect.condition[1:]), None)
