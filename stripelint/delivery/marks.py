"""Marks that outlast a failure of the work, so that the retry skips it."""

from collections.abc import Iterator
from dataclasses import dataclass

from stripelint.delivery import guards, provenance, runs, store, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.runs import State, States, Stop
from stripelint.delivery.schedules import Checker, Deliveries
from stripelint.delivery.store import Log
from stripelint.delivery.verdicts import Breach, Unproven, spent
from stripelint.graph.steps import Effect, Failure, Respond, Step, StripeCall, Unresolved
from stripelint.graph.values import ANY_EXCEPTION, Const
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores import tables

_COME_BACK = (409, 425, 429, *range(500, 600))
"""Statuses that ask for a retry, as opposed to turning the event down for good."""


@dataclass(frozen=True, slots=True, kw_only=True)
class EarlyMark(Breach):
    """Its `step` is the work that is never done if it fails the first time."""

    mark: Effect
    commit: Step
    is_returned: bool
    """Whether the two share a transaction, which a returned error commits without the work."""

    @property
    def is_of_event(self) -> bool:
        """Whether the mark only notes the event, as opposed to being part of the work."""
        mark = self.mark
        if mark.is_inbox and mark.context.detached:
            return True
        data = [value for value in mark.values.values() if not isinstance(value, Const)]
        is_bare = all(provenance.has_event_id(v) or provenance.varies(v) for v in data)
        is_keyed = any(map(provenance.names_payment, (*data, *provenance.keys(mark))))
        return is_keyed and (
            work.is_record_of_event(mark) or (mark.kind is Kind.INSERT and is_bare)
        )

    @property
    def shares_store(self) -> bool:
        """Whether the mark and the work could commit together."""
        if not (isinstance(self.step, Effect) and work.is_write(self.step)):
            return False
        return self.step.store.partition("-")[0] in ("", self.mark.store.partition("-")[0])

    @property
    def is_lease(self) -> bool:
        """Whether a worker only claims the row with it, and says later how the work went."""
        mark, flow = self.mark, self.flow
        ticks = (e for e in flow.of(Effect) if e.is_inbox and work.is_write(e))
        is_claim = mark.is_inbox and mark.context.detached is not None
        return is_claim and any(flow.precedes(self.step, each) for each in ticks)

    @property
    def keeps_event(self) -> bool:
        return any(map(provenance.holds_event, self.mark.values.values()))


def early_marks(checker: Checker) -> Iterator[EarlyMark | Unproven]:
    """Fail a delivery at each step that follows a mark, and run the retry."""
    course, flow = checker.course, checker.course.flow
    # What is skipped because of a write to its own table was not left undone by a mark.
    by_table: dict[str | None, list[Step]] = {}
    for step in flow.possible_work:
        is_row = isinstance(step, Effect) and step.store != tables.DYNAMODB.name
        by_table.setdefault(
            step.resource.key if isinstance(step, Effect) and is_row else None, []
        ).append(step)
    cells = frozenset(
        cell
        for table, steps in by_table.items()
        for cell in course.deciding(steps)
        if cell.table != table
    )
    deliveries = checker.deliveries(cells)
    yield from _lost_behind(deliveries)
    # A mark lies in one table, so where all at once are too many, each may be cleared by itself.
    apart = (
        checker.deliveries(frozenset(each for each in cells if each.table == table))
        for table in sorted({each.table for each in cells})
    )
    if deliveries.is_spent and (
        course.share < 1 or any(any(_lost_behind(each)) or each.is_spent for each in apart)
    ):
        yield spent(flow)


def _lost_behind(deliveries: Deliveries) -> Iterator[EarlyMark]:
    course, flow = deliveries.course, deliveries.course.flow
    found = 0
    for failed, state, ends, at_stake in _failures(deliveries) if deliveries.slice.marks else ():
        for step, stop in _skipped(deliveries, failed, state, ends, at_stake & ~found):
            mark = stop.mark
            is_returned = not failed.context.is_deferred and not any(
                each.effect is mark for each in state.log
            )
            # A `finally` may commit it too, while the error passes.
            is_raised = bool(flow.of(Respond)) and all(e.status == runs.NO_RESPONSE for e in ends)
            if is_returned and not is_raised and all((e.status or 0) < 400 for e in ends):
                continue
            if _can_be_lost(step, mark):
                found |= course.bits[step]
                yield EarlyMark(
                    flow=flow,
                    step=step,
                    doubt=flow.doubt(step),
                    mark=mark,
                    commit=_commit(flow, mark, failed, is_returned),
                    is_returned=is_returned and not is_raised,
                )


def _failures(deliveries: Deliveries) -> Iterator[tuple[Step, State, States, int]]:
    """Each step at which a delivery can give up, its state there, its ends, and what it owes."""
    course, (first, first_ends) = deliveries.course, deliveries.first
    working = course.bits_of(course.flow.possible_work)
    flow = course.flow
    # Whatever is done about an error status, a request can also raise.
    raising = (each for each in flow.of(Failure) if each.site not in each.context.tries)
    clauses = {each.step: each for each in raising if each.reason == "fault"}
    admits = deliveries.allowance()
    aftermath: dict[object, States] = {}
    for step, (states, more) in deliveries.arrivals.items():
        clause = clauses.get(step)
        # In a long flow, the path into a clause may have been left out.
        is_lost = clause is None and not step.context.catches.isdisjoint(ANY_EXCEPTION)
        for state, work_so_far in states.items() if _can_fail(step) and not is_lost else ():
            is_saving = isinstance(step, Effect) and step.kind in (Kind.FLUSH, Kind.COMMIT)
            at_stake = course.ahead[step] | ((work_so_far | more) >> 1 if is_saving else 0)
            at_stake &= working
            if not (at_stake and (state.log or state.pending)):
                continue
            after = first.fail(step, state, 0)[0]
            key = (tuple(course.following[clause]) if clause else (), after)
            if not admits(key):
                continue
            if key not in aftermath:
                run = deliveries.run()
                run.is_failing = True
                aftermath[key] = run.walk(after, clause) if clause else {runs.aborted(after): 0}
            yield step, state, aftermath[key], at_stake
    # An error that is returned, and not raised, commits what is open.
    for end, done in first_ends.items():
        responses = (each for each in flow.of(Respond) if each.status == end.status)
        if end.status in _COME_BACK and end.log and (response := next(responses, None)):
            opened = [each for each in end.log if not each.effect.durable]
            if opened and len(opened) == len(end.log):
                at_stake = course.ahead[opened[0].effect] & working
                yield response, State(pending=end.log), {end: done}, at_stake


def _can_fail(step: Step) -> bool:
    if not isinstance(step, Effect):
        return isinstance(step, StripeCall | Unresolved)
    is_assignment = step.kind is Kind.SET and step.row is not None
    is_in_process = step.store == tables.MEMORY.name or step.kind in (
        Kind.ROLLBACK,
        Kind.BACKGROUND,
        Kind.UNLOCK,
    )
    # A key is given its lifetime at once, and a failure in between is too rare to speak of.
    is_expiry = step.kind is Kind.READ and step.lifetime is not None
    return not (
        is_in_process or is_expiry or ((is_assignment or step.pending) and step.context.catches)
    )


def _skipped(
    deliveries: Deliveries, failed: Step, state: State, ends: States, at_stake: int
) -> Iterator[tuple[Step, Stop]]:
    """The work that neither a failed delivery nor its retry does, however the first one ends."""
    course, worker = deliveries.course, failed.context.detached
    stops: list[Stop] = []

    def retry(log: Log) -> int:
        left = store.elsewhere(runs.left_by(log, deliveries.event))
        kept = tuple(
            w for w in store.after(left, store.FIRST_RETRY) if w.effect.kind is not Kind.CLAIM
        )
        run, retried = deliveries.after(kept, worker=worker, is_late=True)
        stops[:] = run.stops
        return runs.done_in(retried)

    at_stake &= ~runs.done_in(ends)
    for end in ends:
        # What is marked after the failure has been caught is for the rule on swallowed failures.
        for log in (end.log, tuple(w for w in end.log if w in (*state.log, *state.pending))):
            if not at_stake or not (at_stake := at_stake & ~retry(log)):
                return
    own = [each for each in stops if each.mark.context.detached is worker]
    for step in course.flow.possible_work if own else ():
        if course.bits[step] & at_stake and step in deliveries.arrivals:
            stop = guards.best(course.flow, own, step)
            assert stop
            at_stake &= ~course.bits[step]
            yield step, stop


def _can_be_lost(step: Step, mark: Effect) -> bool:
    # Django saves the row of `get_or_create`, and runs its receivers, in one transaction.
    if mark.site in step.context.atomic or step.site == mark.site:
        return False
    # What a queue or a thread does later has its own retries, or its own rule.
    if step.context.detached is not mark.context.detached:
        return False
    if not isinstance(step, Effect):
        return True
    is_same_table = step.resource.key == mark.resource.key and mark.store != tables.DYNAMODB.name
    return not is_same_table


def _commit(flow: Flow, mark: Effect, failed: Step, is_returned: bool) -> Step:
    copies = [each for each in flow.of(Effect) if each.site == mark.site]
    found = (
        each
        for each in flow.of(Effect)
        if each.kind is Kind.COMMIT
        or (each.kind is Kind.FLUSH and each.durable and each.resource.key == mark.resource.key)
        if any(flow.precedes(copy, each) for copy in copies)
    )
    ahead = sorted(found, key=lambda each: is_returned == flow.precedes(each, failed))
    return mark if mark.durable or not ahead else ahead[0]
