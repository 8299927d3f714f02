"""What a second delivery of an event does again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from stripelint.delivery import guards, harms, locations, store, work
from stripelint.delivery.harms import Harm
from stripelint.delivery.runs import Stop
from stripelint.delivery.schedules import Checker, Deliveries, Outcome, Schedule
from stripelint.delivery.slices import Cell
from stripelint.delivery.verdicts import Breach, Guard, Proof, Reason, Unproven, spent
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect, Failure, Step, StripeCall, Test, Unresolved
from stripelint.graph.values import Site
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores import tables


@dataclass(frozen=True, slots=True, kw_only=True)
class Repeat(Breach):
    harm: Harm
    schedule: Schedule
    guard: Stop | None
    """What stops the schedules before this one."""
    lifetime: float = float("inf")
    """For how many seconds the guard's mark is kept."""

    @property
    def site(self) -> Site:
        return locations.of_step(self.step)


class Redelivery:
    def __init__(self, checker: Checker) -> None:
        self.checker, self.course, self.flow = checker, checker.course, checker.course.flow

    @cached_property
    def cells(self) -> frozenset[Cell]:
        return self.course.deciding(self.harmful)

    @cached_property
    def deliveries(self) -> Deliveries:
        return self.checker.deliveries(self.cells)

    @cached_property
    def harmful(self) -> dict[Step, Harm]:
        """The worst first and, of equals, the nearest to the handler."""
        flow = self.flow
        # What is done about a bad signature is not done for Stripe's deliveries.
        ordinary = flow.reachable({each for each in flow.of(Failure) if each.reason != "conflict"})
        found = [
            (step, harm)
            for step in flow.steps
            if (harm := harms.of(flow, step, self.course.is_unique)) is not None
            and step in ordinary
        ]
        found.sort(key=lambda e: (bool(harms.doubt(flow, e[0])), -e[1], len(e[0].context.calls)))
        return dict(found)

    @cached_property
    def _at_stake(self) -> int:
        return self.course.bits_of(self.harmful)

    @cached_property
    def repeats(self) -> list[Repeat]:
        """Of the copies of a statement on different paths, one speaks for all."""
        found: dict[int, Repeat] = {}
        for step, harm in self.harmful.items():
            known = found.get(self.course.bits[step])
            repeat = None if known and not known.doubt else self._repeat(step, harm)
            if repeat and self._counts(repeat) and not (known and repeat.doubt):
                found[self.course.bits[step]] = repeat
        return [*found.values()]

    def results(self) -> Iterator[Repeat | Reason]:
        yield from self.repeats
        if self.harmful and self.deliveries.is_spent:
            yield spent(self.flow)

    def _counts(self, repeat: Repeat) -> bool:
        """A second message is slight, and what a library does is a guess.

        So a race for either counts only at a guard that says that it is meant to happen once.
        """
        is_guess = isinstance(repeat.step, Unresolved)
        if repeat.schedule is not Schedule.TOGETHER:
            return not is_guess
        return not (is_guess or repeat.harm is Harm.MAIL) or bool(
            repeat.guard and guards.is_meant_for(self.flow, repeat.guard, repeat.step)
        )

    def _repeat(self, step: Step, harm: Harm) -> Repeat | None:
        """By the first schedule that surely repeats it, or else by the first that may."""
        bit = self.course.bits[step]
        stops: Iterable[Stop] = ()
        doubtful = None
        for schedule in Schedule:
            outcome = self.deliveries.outcome(schedule, self._at_stake)
            if outcome.done & bit and (stops or schedule is Schedule.TWICE):
                guard = guards.best(self.flow, self._weakest(stops), step)
                doubt = self._doubt(step, schedule, guard)
                repeat = Repeat(
                    flow=self.flow,
                    step=step,
                    doubt=harms.doubt(self.flow, step) or doubt or self._unseen(schedule),
                    harm=harm,
                    schedule=schedule,
                    guard=guard,
                    lifetime=self._lifetime(guard.mark, step) if guard else float("inf"),
                )
                if not doubt or not outcome.spared & bit:
                    return repeat
                doubtful = doubtful or repeat
            if schedule is not Schedule.TOGETHER:
                stops = outcome.stops
        return doubtful

    def _weakest(self, stops: Iterable[Stop]) -> list[Stop]:
        """Work is repeated if the event gets a second row, or a worker takes one row twice."""
        found = [*stops]
        rows = [s for s in found if s.mark.is_inbox and s.mark.kind is Kind.INSERT]
        doubled = [s for s in rows if self.course.is_unique(s.mark) is False]
        return (
            doubled or [s for s in found if s.step.context.detached in self.course.pollers] or found
        )

    def _unseen(self, schedule: Schedule) -> str:
        return self.flow.unseen_guard if schedule in (Schedule.TWICE, Schedule.TOGETHER) else ""

    def _lifetime(self, mark: Effect, step: Step) -> float:
        ends = self.deliveries.first[1].items()
        logs = (end.log for end, work in ends if work & self.course.bits[step])
        return min((store.lifetime(log, mark) for log in logs), default=float("inf"))

    def _doubt(self, step: Step, schedule: Schedule, guard: Stop | None) -> str:
        flow, bit = self.flow, self.course.bits[step]
        outcome = self.deliveries.outcome(schedule, self._at_stake)
        if not outcome.always(bit):
            return "Some paths that do this record it, and the others may never be taken."
        other = guards.best(flow, outcome.stops, step)
        has_test = guard or any(flow.decides(test, step) for test in self.course.reads)
        if has_test and flow.is_cut_near(step):
            return "Part of the handler was not followed, and may hold the rest of a guard."
        is_ahead = other and (other.step is step or flow.precedes(other.step, step))
        if is_ahead and guard is None and self.deliveries.is_spent:
            return "A guard stops some paths, and there were too many to run them all."
        is_branch = other and isinstance(other.step, Test) and flow.decides(other.step, step)
        if is_branch and guard is None and self.harmful[step] is Harm.MAIL:
            return "Only a branch that does not settle the event sends this, perhaps as an alarm."
        tests = guards.unsure_tests(flow, outcome, step) if guard is None else ()
        doubted = frozenset((*guards.opaque_calls(flow), *tests))
        is_doubted = doubted or self.deliveries.slice.has_unknown_keys
        trusted = self.checker.deliveries(self.cells, doubted=doubted if is_doubted else None)
        trusting = trusted.outcome(schedule, self._at_stake)
        if not trusting.always(bit):
            return guards.doubt(flow, doubted, trusting, step)
        if guard and schedule is Schedule.TOGETHER:
            is_taken_out = guard.mark.store == tables.MEMORY.name
            if is_taken_out or guards.is_out_of_sight(guard):
                return "How this check's row is read was not seen, so it may be locked."
        return ""

    def reasons(self) -> Iterator[Reason]:
        broken = self.course.bits_of(each.step for each in self.repeats)
        harmless = []
        for step in self.flow.effects:
            if self.course.bits[step] & broken or self.flow.is_followed(step):
                continue
            reason = harms.why_harmless(self.flow, step, self.course.is_unique)
            if reason and step not in self.harmful:
                is_keyed = isinstance(step, StripeCall) and step.key is not None
                harmless.append((Guard if is_keyed else Proof)(step.site, reason))
            else:
                yield from self._guarded(step)
        yield from harmless

    def _guarded(self, step: Step) -> Iterable[Reason]:
        flow, bit = self.flow, self.course.bits[step]

        is_harmful = step in self.harmful
        cells = self.cells if is_harmful else self.course.deciding([step])
        deliveries = self.checker.deliveries(cells)

        def outcome(schedule: Schedule) -> Outcome:
            return deliveries.outcome(schedule, self._at_stake if is_harmful else bit)

        guard = guards.best(flow, outcome(Schedule.LATER).stops, step)
        # A step in an `except` clause is on no path that was run.
        is_run = deliveries.reached & bit
        is_open = not is_run or any(outcome(each).done & bit for each in Schedule)
        if not guard or is_open or deliveries.is_spent:
            if isinstance(step, StripeCall) and step.key is not None:
                return [Unproven(step.site, "Only its key, kept for a day, stops a repeat.")]
            action = work.describe(step)
            return [Unproven(step.site, f"Nothing shows that this is safe twice: it {action}.")]
        if flow.entry.role is Role.RECEIVER and guard.step.site == flow.entry.site:
            return [Proof(guard.step.site, "dj-stripe passes each event on once.")]
        waits = (s for s in outcome(Schedule.TOGETHER).stops if s.mark in self.course.locks)
        is_claim = guard.mark.kind is not Kind.SET and self.course.is_unique(guard.mark)
        lock = None if is_claim else guards.best(flow, waits, step)
        return [
            Guard(guard.step.site, "This guard stops a second delivery."),
            *([Guard(lock.step.site, "This lock makes a second delivery wait.")] if lock else ()),
        ]
