"""What keeps two deliveries from passing a test together: a lock, a claim, or a version."""

from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.graph import logic
from stripelint.graph.steps import Catch, Effect, Step, Test
from stripelint.graph.values import CHANGED, Result, sources
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import tables

FIRST_RETRY = 3600
"""Within about this many seconds, Stripe sends an event again for the first time."""
LAST_RETRY = 3 * 24 * 3600

_KEY_VALUE = (tables.REDIS.name, tables.CACHE.name)


def holds(flow: Flow, read: Effect, mark: Effect) -> bool:
    """Whether nobody else can come between a read and the write that it decides on."""
    if mark.is_versioned and mark.row == Result(read):
        return True
    taken = [
        each
        for each in flow.locking
        if (each.locks or each.kind is Kind.LOCK or _is_claim(each))
        and (each is read or (flow.precedes(each, read) and not _is_private(each)))
    ]
    held: set[Step] = set()
    for lock in taken:
        if _is_claim(lock):
            held |= won(flow, lock)
        elif not lock.locks or _lasts(flow, lock, read, mark):
            held.add(lock)
    return read in held or (
        bool(held) and read in flow.ordinary and read not in flow.reachable(held | flow.faults)
    )


def _is_private(lock: Effect) -> bool:
    """Whether each delivery locks another key. Not so `due <= now`, which finds the same rows."""
    return any(each.op == "==" and provenance.varies(each.value) for each in lock.where)


def _is_claim(step: Effect) -> bool:
    return step.store in _KEY_VALUE and step.conflict is Conflict.IGNORE and not step.is_local


def _lasts(flow: Flow, lock: Effect, read: Effect, mark: Effect) -> bool:
    """A lock that ends with its transaction must be held at the read, and still at the mark."""
    is_absent = mark.kind is Kind.INSERT and mark.resource.key == read.resource.key
    # Only Firestore locks a row that is not there yet.
    if lock is read and is_absent and lock.store != tables.FIRESTORE.name:
        return False
    before_commit = flow.reachable(flow.commits, lock)
    if lock is not read and read not in before_commit:
        return False
    # The row may be marked in steps, of which only the first needs the lock.
    return not flow.precedes(lock, mark) or any(
        work.is_write(each) and each.resource.key == mark.resource.key
        for each in flow.of(Effect)
        if each in before_commit
    )


def won(flow: Flow, write: Effect) -> set[Step]:
    """The arms that a delivery takes only if this write changed something."""
    changed = Result(write, (CHANGED,))
    return {
        test
        for test in flow.of(Test)
        if changed in sources(test.value)
        and logic.truth_if(test.value, changed, logic.NOTHING) == (not test.outcome)
    }


def swaps_after(flow: Flow, test: Step) -> list[Effect]:
    """The writes that require the row that a test looked at not to have changed since."""
    tested = sources(test.value) if flow.swaps and isinstance(test, Test) else ()
    reads = {atom.step for atom in tested if isinstance(atom, Result)}
    return [each for each in flow.swaps if not reads.isdisjoint(provenance.compared_reads(each))]


def is_swapped(flow: Flow, swaps: list[Effect], step: Step) -> bool:
    """Whether a step lasts only if one of these writes succeeds."""
    if not swaps or step in swaps:
        return bool(swaps)
    stops = {arm for each in swaps for arm in won(flow, each)} | flow.faults
    # Such a put raises instead of answering.
    stops |= {each for each in swaps if each.conflict is Conflict.REFUSE}
    if step not in flow.reachable(stops):
        return True
    is_pending = (
        isinstance(step, Effect) and step.kind in (Kind.SET, Kind.INSERT) and not step.durable
    )
    commits = [each for each in flow.commits if flow.precedes(step, each)]
    return is_pending and bool(commits) and flow.reachable(stops, step).isdisjoint(commits)


def _of_same_key(flow: Flow, mark: Effect) -> list[Effect]:
    if mark.store not in _KEY_VALUE:
        return []
    later = (each for each in flow.of(Effect) if each.store == mark.store)
    return [each for each in later if each.where == mark.where and flow.precedes(mark, each)]


def lifetime(flow: Flow, mark: Effect) -> float:
    """For how many seconds a mark is kept once the delivery has gone well."""
    later = (each.lifetime for each in _of_same_key(flow, mark) if each in flow.ordinary)
    return max(filter(None, later), default=mark.lifetime or float("inf"))


def is_given_back(flow: Flow, mark: Effect) -> bool:
    """Whether a key is deleted even when the work succeeds, which makes it only a lock."""
    deletes = {each for each in _of_same_key(flow, mark) if each.kind is Kind.DELETE}
    if not deletes:
        return False
    troubles = {*flow.faults, *flow.of(Catch)}
    done = [s for s in flow.work if s in flow.reachable(troubles, mark) and s not in deletes]
    stops = troubles | deletes
    last = [s for s in done if not any(flow.precedes(s, other) for other in done)]
    ends = {
        end
        for step in last
        if step.context.detached is mark.context.detached
        for end in (step, *flow.reachable(stops, step))
        if flow.graph.out_degree(end) == 0 and end.context.detached is mark.context.detached
    }
    return any(flow.precedes(s, each) for s in done for each in deletes) and ends <= stops
