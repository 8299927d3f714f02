"""Marks that are committed before the work, so that the retry after a failure skips it."""

from collections.abc import Iterator
from dataclasses import dataclass

from stripelint import guesses
from stripelint.delivery import failures, inboxes, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.guards import Strength
from stripelint.delivery.repeats import Redelivery
from stripelint.graph.steps import Effect, Step
from stripelint.graph.values import Const
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores import tables


@dataclass(frozen=True, slots=True)
class EarlyMark:
    mark: Effect
    commit: Step
    lost: Step
    """The work that is never done if it fails the first time."""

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
    working = [step for step in flow.work if step in flow.ordinary]
    closes: dict[Effect, set[Step]] = {}
    for guard in redelivery.guards if commits else ():
        if guard.strength >= Strength.RACY and guard.is_exact and guard.mark:
            closes.setdefault(guard.mark, set()).add(guard.step)
    for mark, closed in closes.items():
        if mark.is_inbox and mark.context.detached and not inboxes.is_last_word(flow, mark):
            continue
        commit = next((each for each in commits if _commits(flow, mark, each)), None)
        later = [
            s for s in working if commit and flow.precedes(commit, s) and _can_be_lost(s, mark)
        ]
        if commit and later and not _is_released(flow, mark):
            retried = flow.reachable(closed | flow.faults)
            # Another copy of the same statement, on a path that the retry does take, redoes it.
            redone = {step.site for step in working if step in retried}
            lost = [step for step in later if step.site not in redone]
            for step in sorted(lost, key=lambda each: not failures.matters(each)):
                yield EarlyMark(mark, commit, step)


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
    # Storing the event is itself what hands it to the worker.
    if isinstance(step, Effect) and step.is_inbox:
        return False
    if isinstance(step, Effect) and mark.store != tables.DYNAMODB.name:
        return step.resource.key != mark.resource.key
    return step is not mark


def _is_released(flow: Flow, mark: Effect) -> bool:
    """Whether some failure is followed by undoing the mark, or by it expiring soon."""
    for step in flow.of(Effect):
        is_same = step.resource.key == mark.resource.key and flow.precedes(mark, step)
        if is_same and step.kind is Kind.DELETE:
            return True
        if (
            is_same
            and step.kind is Kind.SET
            and step not in flow.ordinary
            and mark.kind is Kind.SET
        ):
            return True
    return "lock" in guesses.words(mark.resource.name)


def deletes(flow: Flow, mark: Effect) -> bool:
    """Whether a flow gives up a mark of this kind after a failure."""
    return any(
        step.kind is Kind.DELETE
        and step.resource.key == mark.resource.key
        and step not in flow.ordinary
        for step in flow.of(Effect)
    )
