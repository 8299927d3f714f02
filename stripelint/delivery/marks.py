"""Marks that are committed before the work, so that the retry after a failure skips it."""

from collections.abc import Iterator
from dataclasses import dataclass

from stripelint import guesses
from stripelint.delivery import failures, inboxes, locks, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.guards import Guard, Strength
from stripelint.delivery.repeats import Redelivery
from stripelint.graph.steps import Effect, Failure, Respond, Step, StripeCall
from stripelint.graph.values import Const
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores import tables

_COME_BACK = (409, 425, 429, *range(500, 600))
"""Statuses that ask for a retry, as opposed to turning the event down for good."""


@dataclass(frozen=True, slots=True)
class EarlyMark:
    mark: Effect
    commit: Step
    lost: Step
    """The work that is never done if it fails the first time."""
    is_returned: bool = False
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
        if not (isinstance(self.lost, Effect) and work.is_write(self.lost)):
            return False
        return self.lost.store.partition("-")[0] in ("", self.mark.store.partition("-")[0])

    @property
    def splits_work(self) -> bool:
        """Whether the mark is the first half of the work, and could commit with the second."""
        # Finding or making the customer is a step of its own, which the retry gets past.
        is_set_up = self.mark.kind is Kind.INSERT and guesses.is_owner(self.mark.resource.label)
        return self.shares_store and not (self.is_of_event or is_set_up)

    @property
    def keeps_event(self) -> bool:
        return any(map(provenance.holds_event, self.mark.values.values()))


def early_marks(redelivery: Redelivery) -> Iterator[EarlyMark]:
    flow = redelivery.flow
    commits = [step for step in flow.of(Effect) if work.commits(step) and step in flow.ordinary]
    working = [step for step in flow.possible_work if step in flow.ordinary]
    # Each path that runs a statement has its own step for it, and the retry may take any.
    closes: dict[Effect, set[Step]] = {}
    places: dict[tuple[object, ...], set[Step]] = {}
    for guard in redelivery.guards if commits else ():
        if guard.is_exact and guard.mark and _stops_retry(flow, guard):
            shared = places.setdefault((guard.mark.site, guard.mark.context.calls), set())
            closes.setdefault(guard.mark, shared).add(guard.step)
    leased = {each.resource.key for each in flow.of(Effect) if closes and _takes_over_lease(each)}
    for mark, closed in closes.items():
        if mark.resource.key in leased:
            continue
        if mark.is_inbox and mark.context.detached and not inboxes.is_last_word(flow, mark):
            continue
        commit = next((each for each in commits if _commits(flow, mark, each)), None)
        losable = [s for s in working if flow.precedes(mark, s) and _can_be_lost(s, mark)]
        later = [
            s
            for s in losable
            if commit
            and (flow.precedes(commit, s) or s.context.is_deferred > mark.context.is_deferred)
        ]
        skipping = {} if later else dict(_committed_without(flow, mark, losable))
        if (later or skipping) and not _is_released(flow, mark):
            retried = flow.reachable(closed | flow.faults)
            # Another copy of the same statement, on a path that the retry does take, redoes it.
            redone = {step.site for step in working if step in retried}
            lost = [step for step in later or skipping if step.site not in redone]
            for step in sorted(lost, key=lambda each: not failures.matters(each)):
                yield EarlyMark(mark, skipping.get(step) or commit or mark, step, bool(skipping))


def _stops_retry(flow: Flow, guard: Guard) -> bool:
    if guard.strength is not Strength.VOLATILE:
        return guard.strength >= Strength.RACY
    mark = guard.mark
    return bool(
        mark
        and not mark.is_local
        and locks.FIRST_RETRY < locks.lifetime(flow, mark) < locks.LAST_RETRY
    )


def _committed_without(
    flow: Flow, mark: Effect, losable: list[Step]
) -> Iterator[tuple[Step, Step]]:
    """Work that a path skips although it commits the mark and asks for a retry, and the commit."""
    refusals = [each for each in flow.of(Respond) if each.status and each.status >= 400]
    commits = [
        each
        for each in flow.of(Effect)
        if each in flow.commits
        and flow.precedes(mark, each)
        and any(flow.precedes(each, r) for r in refusals)
        and not any(flow.precedes(each, r) for r in flow.successes)
    ]
    if mark.durable or mark.context.detached or not commits:
        return
    blocks = mark.context.atomic

    def is_around_mark(step: Step) -> bool:
        return step.context.atomic == blocks[: len(step.context.atomic)]

    undoing: set[Step] = {
        each for each in flow.of(Effect) if each.kind is Kind.ROLLBACK and is_around_mark(each)
    }
    # A statement that fails takes its transaction with it, and an unknown call may be one.
    undoing |= {
        each
        for each in flow.of(Failure)
        if is_around_mark(each) and not _is_outside_store(each.step)
    }
    for step in {each.site: each for each in reversed(losable)}.values():
        stops = undoing | {each for each in losable if each.site == step.site}
        for commit in filter(flow.reachable(stops, mark).__contains__, commits):
            is_fault = commit not in flow.ordinary
            asking = [r for r in refusals if is_fault or r.status in _COME_BACK]
            # Work that is only optional leads to the same commit, and was not skipped by the error.
            if not flow.precedes(step, commit) and flow.path(
                asking, {*stops, *flow.faults}, commit
            ):
                yield step, commit
                break


def _is_outside_store(step: Step) -> bool:
    return isinstance(step, StripeCall) or (
        isinstance(step, Effect) and step.kind in (Kind.HTTP, Kind.MAIL, Kind.ENQUEUE)
    )


def _commits(flow: Flow, mark: Effect, step: Effect) -> bool:
    if step is mark or mark.durable:
        return step is mark
    is_own = step.kind is Kind.COMMIT or (
        step.kind is Kind.FLUSH and step.resource.key == mark.resource.key
    )
    return is_own and step.context.detached is mark.context.detached and flow.precedes(mark, step)


def _can_be_lost(step: Step, mark: Effect) -> bool:
    # What a queue or a thread does later has its own retries, or its own rule.
    if step.context.detached is not mark.context.detached:
        return False
    if mark.site in step.context.atomic:
        return False
    # Storing the event is itself what hands it to the worker.
    if isinstance(step, Effect) and step.is_inbox:
        return False
    if isinstance(step, Effect) and mark.store != tables.DYNAMODB.name:
        return step.resource.key != mark.resource.key
    return step is not mark


def _is_released(flow: Flow, mark: Effect) -> bool:
    """Whether some failure is followed by undoing the mark, or by it expiring soon."""
    for step in flow.of(Effect):
        is_same = flow.precedes(mark, step) and step.resource.key == mark.resource.key
        if is_same and step.kind is Kind.DELETE:
            return True
        if (
            is_same
            and step.kind is Kind.SET
            and step not in flow.ordinary
            and mark.kind is Kind.SET
        ):
            return True
    return locks.lifetime(flow, mark) <= locks.FIRST_RETRY


def _takes_over_lease(write: Effect) -> bool:
    """`SET claimed_at = now WHERE claimed_at < an hour ago`"""
    return any(
        each.op in ("<", "<=")
        and each.column in write.values
        and provenance.varies(write.values[each.column])
        for each in write.where
    )


def deletes(flow: Flow, mark: Effect) -> bool:
    """Whether a flow gives up a mark of this kind after a failure."""
    return any(
        step.kind is Kind.DELETE
        and step.resource.key == mark.resource.key
        and step not in flow.ordinary
        for step in flow.of(Effect)
    )
