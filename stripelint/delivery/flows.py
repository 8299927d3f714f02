"""The flow graph of one entry point for one class of event types, and path queries on it."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any, TypeVar

from stripelint import guesses
from stripelint.delivery import provenance, work
from stripelint.graph import environment
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import (
    Cause,
    Done,
    Effect,
    Failure,
    Gap,
    Respond,
    Step,
    StripeCall,
    Test,
)
from stripelint.graph.values import OTHER, Value
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.machine import Run
from stripelint.libraries.stores import tables
from stripelint.libraries.stripe import payments, thin

LONG = 1000
S = TypeVar("S", bound=Step)


class Flow:
    def __init__(self, entry: Entry, types: tuple[str, ...], run: Run) -> None:
        self.entry = entry
        self.run = run
        self.steps = run.steps
        self.files = set(run.files)
        """What its verdicts rest on. Judging adds the schemas that it reads."""
        self._reachable: dict[tuple[Step, frozenset[Step]], set[Step]] = {}
        self._kinds: dict[type, list[Any]] = {}
        self._doubts: dict[Step, str] = {}
        self.names = () if OTHER in types else types
        """The types as Stripe sends them. Empty for all those that are not singled out."""
        self.types = tuple(dict.fromkeys(map(thin.meaning, self.names)))
        """What they mean, for judging: a thin event goes by the name of its snapshot twin."""

    @property
    def event(self) -> str:
        """The event type to name in a message."""
        usual = (each for each in payments.SUCCESSES if each in self.types)
        return next(usual, self.types[0]) if self.types else "the event"

    @property
    def is_thin(self) -> bool:
        return {*map(thin.form_of, self.names)} == {thin.Form.THIN}

    @property
    def is_payment_success(self) -> bool:
        return not set(self.types).isdisjoint(payments.SUCCESSES)

    @property
    def quoted_event(self) -> str:
        return f"`{self.event}`" if self.types else "an event"

    @property
    def unseen_guard(self) -> str:
        """Why something outside this flow may keep duplicates away from it; empty if not."""
        if self.entry.role is Role.WORKER:
            return (
                "What calls this function was not found. If that drops duplicates, list this "
                "function under `deduplicators`."
            )
        mark = next(
            (each for each in self.entry.marks if guesses.could_deduplicate(each.last)), None
        )
        return (
            (
                f"`{mark.last}` could not be followed. If it drops duplicates, list it under "
                "`deduplicators`."
            )
            if mark
            else ""
        )

    @cached_property
    def is_cut(self) -> bool:
        """Whether the interpreter's budget ran out."""
        return any(each.cause is Cause.BUDGET for each in self.of(Gap))

    def is_cut_near(self, step: Step) -> bool:
        """Whether it ran out anywhere but in a task that starts after this step."""
        cuts = (each.context.detached for each in self.of(Gap) if each.cause is Cause.BUDGET)
        return any(task is None or not self.precedes(step, task) for task in cuts)

    @property
    def is_beyond_pairs(self) -> bool:
        """Whether to spare it the costliest schedules: half seen, it can show only doubts there."""
        return self.is_cut and len(self.steps) > LONG

    @cached_property
    def faults(self) -> frozenset[Step]:
        return frozenset(step for step in self.of(Failure) if step.reason == "fault")

    @cached_property
    def ordinary(self) -> set[Step]:
        """The steps that can be reached without an outage."""
        return self.reachable(self.faults)

    @cached_property
    def commits(self) -> frozenset[Step]:
        return frozenset(each for each in self.of(Effect) if each.kind is Kind.COMMIT)

    @cached_property
    def possible_work(self) -> list[Step]:
        """What the checks judge. A finding about one of these steps carries its `doubt`."""
        return [step for step in self.steps if work.is_work(step)]

    @cached_property
    def work(self) -> list[Step]:
        """The part of that which nothing puts in doubt, and so can speak for the handler."""
        return [s for s in self.possible_work if not self.doubt(s)]

    @cached_property
    def effects(self) -> list[Effect | StripeCall]:
        """Its work and its messages, without log rows, caches and notes that the event came."""
        working = set(self.work)
        found = (step for step in self.steps if isinstance(step, Effect | StripeCall))
        return [step for step in found if step in working or work.mail_site(step)]

    def is_followed(self, step: Step) -> bool:
        """Whether a step hands work to a task, whose own steps are in the flow."""
        return step in self._handovers

    @cached_property
    def _handovers(self) -> set[Step | None]:
        return {step.context.detached for step in self.steps}

    def doubt(self, step: Step) -> str:
        """Why a step may be done only on the side; empty if nothing suggests that."""
        if step not in self._doubts:
            self._doubts[step] = "" if step in self._purpose else _doubt(step)
        return self._doubts[step]

    @cached_property
    def _purpose(self) -> set[Step]:
        """A branch for an event is there to do something, whatever its only work is called."""
        if not self.types or self.of(Gap) or not all(map(_doubt, self.possible_work)):
            return set()
        return {
            step
            for step in self.possible_work
            if not (work.named_as_log(step) or work.mail_site(step) or work.holds_envelope(step))
            and (self.is_payment_success or not work.named_as_event_record(step))
        }

    @cached_property
    def tested(self) -> list[Value]:
        return list(dict.fromkeys(test.value for test in self.of(Test)))

    @cached_property
    def debug_branches(self) -> frozenset[Step]:
        """The arms that only a debug or test setting opens."""
        return frozenset(
            t for t in self.of(Test) if environment.in_production(t.value) == (not t.outcome)
        )

    @cached_property
    def successes(self) -> list[Respond]:
        return [s for s in self.of(Respond) if s.status is not None and 200 <= s.status < 300]

    def acceptances(self, step: Step) -> list[Step]:
        """Where the sender of the work that a step is part of learns that it need not resend."""
        thread = step.context.detached
        if thread is None:
            return [*self.successes]
        ticks = (e for e in self.of(Effect) if e.is_inbox and e.kind in (Kind.SET, Kind.DELETE))
        return [each for each in (*self.of(Done), *ticks) if each.context.detached is thread]

    def of(self, kind: type[S]) -> list[S]:
        if kind not in self._kinds:
            self._kinds[kind] = [step for step in self.steps if isinstance(step, kind)]
        return self._kinds[kind]

    def precedes(self, earlier: Step, later: Step) -> bool:
        """Whether some path passes both, in this order."""
        first, last = earlier.order, later.order
        return 0 <= first < last and self._ancestors[last] >> first & 1 == 1

    def path(
        self,
        targets: Step | Iterable[Step],
        avoiding: Collection[Step] = (),
        start: Step | None = None,
    ) -> list[Step] | None:
        """A shortest path to one of `targets` that passes none of `avoiding` on the way."""
        start = start or self.steps[0]
        for target in [targets] if isinstance(targets, Step) else targets:
            towards: dict[Step, Step] = {}
            waiting = [target] if self.precedes(start, target) else []
            for later in waiting:
                if start in later.before:
                    found = [start, later]
                    while found[-1] is not target:
                        found.append(towards[found[-1]])
                    return found
                for each in later.before:
                    if not (each in towards or each in avoiding) and self.precedes(start, each):
                        towards[each] = later
                        waiting.append(each)
        return None

    def reachable(self, avoiding: Collection[Step] = (), start: Step | None = None) -> set[Step]:
        """The steps that some path gets to without passing any of `avoiding` first."""
        source = start or self.steps[0]
        key = (source, frozenset(avoiding))
        if key not in self._reachable:
            # The steps are in topological order, so one pass does it.
            found, passable = set(), {source}
            for step in self.steps[source.order + 1 :]:
                if not passable.isdisjoint(step.before):
                    found.add(step)
                    if step not in key[1]:
                        passable.add(step)
            self._reachable[key] = found
        return self._reachable[key]

    def decides(self, test: Test, step: Step) -> bool:
        """Whether the other arm of a test never gets to where `step` is written."""
        if not self.precedes(test, step):
            return False
        return not (test.twin and self._before_place[step.site, type(step)] >> test.twin.order & 1)

    def gates(self, tests: Iterable[Test], step: Step) -> set[Step]:
        """The arms on the way to a step, if together the tests can keep a path from it.

        In `if a or b`, only `b` decides, although `a` is as much a guard.
        """
        passed = [test for test in tests if self.precedes(test, step)]
        return set(passed) if any(self.decides(test, step) for test in passed) else set()

    @cached_property
    def _before_place(self) -> dict[tuple[object, type], int]:
        """For each place in the code, a bit set of the steps before any step made there."""
        places: dict[tuple[object, type], int] = {}
        for step, bits in zip(self.steps, self._ancestors, strict=True):
            places[step.site, type(step)] = places.get((step.site, type(step)), 0) | bits
        return places

    @cached_property
    def _ancestors(self) -> list[int]:
        """For each step, a bit set of the steps before it."""
        sets: list[int] = []
        for step in self.steps:
            bits = 0
            for earlier in step.before:
                bits |= sets[earlier.order] | 1 << earlier.order
            sets.append(bits)
        return sets


def _doubt(step: Step) -> str:
    name = work.named_as_log(step) or work.named_as_event_record(step) or work.in_side_helper(step)
    if name:
        return f"By its name, `{name}` may only keep a record or send a notice."
    if (
        isinstance(step, Effect)
        and step.kind is Kind.HTTP
        and not provenance.stems_from_event(step)
    ):
        return "The request carries nothing from the event, so it may be no part of the work."
    if isinstance(step, Effect) and (step.kind, step.store) == (Kind.DELETE, tables.REDIS.name):
        return "Deleting a key from Redis may only clear a cache."
    return ""
