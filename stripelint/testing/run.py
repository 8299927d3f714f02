"""Plays a story once, under one schedule."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial

from stripelint.testing import signing
from stripelint.testing.adversary import Adversary
from stripelint.testing.containment.leftovers import Leftovers
from stripelint.testing.containment.scope import Scope
from stripelint.testing.fake.account import Account
from stripelint.testing.fake.params import Json, Refusal
from stripelint.testing.record import Breach, Line, Record, Snapshot, Unit
from stripelint.testing.scene import Scene
from stripelint.testing.schedule import Schedule, Twist
from stripelint.testing.stage import Attempt, Race
from stripelint.testing.story import Action, Step
from stripelint.testing.subject import Subject, act
from stripelint.testing.targets import Answer, answer_of
from stripelint.testing.workers import DEADLINE, Workers, result_of

_FAULTS = {
    Adversary.FAILED_WRITE: "{} fails",
    Adversary.FAILED_CALL: "{} fails",
    Adversary.LOST_RESPONSE: "{} succeeds, but its response is lost",
}
_MOST_UNITS = 1000


@dataclass(frozen=True)
class Setting:
    """What every run of one check shares."""

    subject: Subject
    steps: Sequence[Step]
    workers: Workers
    leftovers: Leftovers
    account: Account
    """Stripe as it is before `reset`."""
    clean: Record | None = None
    """The run to compare with, once there is one."""
    ignored: frozenset[str] = frozenset()
    """The keys of events that the application does nothing with. They are not delivered."""


def play(setting: Setting, schedule: Schedule = (), *, off_thread: bool = False) -> Record:
    """With `off_thread`, deliveries are made from a thread like those that races use."""
    run = _Run(setting, schedule, off_thread)
    try:
        run.play()
    except Breach as breach:
        run.record.breach = breach
    return run.record


class _Run:
    def __init__(self, setting: Setting, schedule: Schedule, off_thread: bool) -> None:
        self.record = Record()
        self._setting = setting
        self._subject = setting.subject
        self._workers = setting.workers
        self._schedule = schedule
        self._off_thread = off_thread
        self._server = setting.subject.stripe._server
        self._stage = setting.subject.stripe._stage
        self._clean = {unit.key: unit for unit in setting.clean.units} if setting.clean else {}
        self._step = 0
        self._seen = 0
        """How many of the account's events have become units."""
        self._waiting: list[tuple[Twist, Unit]] = []
        """Late events, late repeats and first racers, each waiting for its twist's other unit."""
        self._refused: list[Unit] = []
        self._latest: Snapshot | None = None

    def play(self) -> None:
        account = self._server.account = copy.deepcopy(self._setting.account)
        self._workers.call(self._subject.reset)
        self._seen = len(account.events)
        scene = Scene(account)
        for index, step in enumerate(self._setting.steps):
            self._step = index
            started = self._start(step)
            try:
                if step.happen:
                    with account.as_story():
                        step.happen(scene)
            except Refusal as refusal:
                raise Breach(f"the {step.label} cannot happen. {refusal}{started}") from None
            if self._setting.clean is None:
                self._latest = self._snapshot()
                self.record.initial = self.record.initial or self._latest
            if step.action:
                self._arrive(self._unit(f"action {self._step}", step.label, None, step.action))
            self._settle(last=self._step == len(self._setting.steps) - 1)

    def _start(self, step: Step) -> str:
        """Returns a remark on a refusal, for when the step then cannot happen."""
        if step.start is None:
            return ""
        if self._step:
            self._release(lambda twist: True)
            self._retry()
        with self._setting.leftovers.awaited(Scope()):
            answer = answer_of(self._workers.call(step.start))
        return f" Its request was answered with {answer}." if answer else ""

    def _unit(self, key: str, label: str, event: Json | None, action: Action | None) -> Unit:
        if len(self.record.units) == _MOST_UNITS:
            raise Breach("the events never end: handling one keeps causing another")
        known = self._clean.get(key)
        number = known.number if known else len(self._clean) + len(self.record.units) + 1
        self.record.units.append(unit := Unit(number, key, self._step, label, event, action))
        return unit

    def _drain(self) -> None:
        """Send the new events, also those that the application's own calls cause meanwhile."""
        events = self._server.account.events
        while self._seen < len(events):
            event = events[self._seen]
            self._seen += 1
            if self._subject.receives(event["type"]) and event["id"] not in self._setting.ignored:
                self._arrive(self._unit(event["id"], event["type"], event, None))

    def _twists(self, unit: Unit, *adversaries: Adversary) -> list[Twist]:
        return [t for t in self._schedule if t.unit == unit.number and t.adversary in adversaries]

    def _arrive(self, unit: Unit) -> None:
        for twist in self._twists(unit, Adversary.FORGED):
            self._forge(unit, signing.FORGERIES[twist.point])
        held = self._twists(unit, Adversary.REORDERED, Adversary.CONCURRENT)
        if late := [twist for twist in held if twist.other != unit.number]:
            self._waiting.append((late[0], unit))
            return
        for twist, first in self._waiting:
            if twist.adversary is Adversary.CONCURRENT and twist.other == unit.number:
                self._waiting.remove((twist, first))
                self._race(first, unit, twist.point)
                return
        self._deliver(unit)
        self._release(lambda twist: twist.other == unit.number)

    def _release(self, due: Callable[[Twist], bool]) -> None:
        ready = [entry for entry in self._waiting if due(entry[0])]
        self._waiting = [entry for entry in self._waiting if not due(entry[0])]
        for twist, unit in sorted(ready, key=lambda entry: self._schedule.index(entry[0])):
            if twist.adversary is Adversary.DUPLICATED:
                self._repeat(unit, twist)
            else:
                self._deliver(unit, "late")

    def _repeat(self, unit: Unit, twist: Twist) -> None:
        if twist.point:
            # Moving the clock itself would change the dates of what the story does next.
            self._server.account.responses.clear()
        self._deliver(unit, "again, days later" if twist.point else "again")

    def _retry(self) -> None:
        """Stripe's retries, until two rounds in a row bring nothing."""
        idle = 0
        self._drain()
        while self._refused and idle < 2:
            due, self._refused = self._refused, []
            accepted = [self._deliver(unit, "retry") for unit in dict.fromkeys(due)]
            idle = 0 if any(accepted) else idle + 1
            self._drain()
        self._refused = [unit for unit in self._refused if not unit.accepted]

    def _settle(self, *, last: bool) -> None:
        self._retry()
        while last and self._waiting:
            self._release(lambda twist: True)
            self._retry()
        undelivered = self._refused or any(not unit.accepted for _, unit in self._waiting)
        found = self._snapshot() if last or not undelivered else None
        self.record.after_step.append(found)
        clean = self._setting.clean
        if clean and found and (expected := clean.after_step[self._step]) and found != expected:
            same_money = found.money == expected.money
            reason = "the state differs from" if same_money else "money moved otherwise than in"
            raise Breach(f"{reason} the clean run", expected, found)

    def _deliver(self, unit: Unit, note: str = "") -> bool:
        known = self._clean.get(unit.key)
        # A race is run on the attempt that does the work, which need not be the first.
        if known and len(unit.attempts) == len(known.attempts) - 1:
            for twist in self._twists(unit, Adversary.CONCURRENT):
                if twist.other == unit.number:
                    return self._race(unit, unit, twist.point)
        attempt = Attempt()
        for twist in self._twists(unit, *_FAULTS):
            attempt.fault = twist.adversary, twist.point - len(unit.operations)
        send = partial(self._send, unit, attempt, int(self._off_thread))
        answer = result_of(self._workers.submit(1, send)) if self._off_thread else send()
        if attempt.fault and 0 <= attempt.fault[1] < len(attempt.operations):
            adversary, point = attempt.fault
            note = _FAULTS[adversary].format(attempt.operations[point].label)
            self.record.fault_answer = answer
        first_success = answer.accepted and not unit.accepted
        self._note(unit, attempt, note, answer)
        self._look(unit)
        if first_success:
            for twist in self._twists(unit, Adversary.DUPLICATED):
                if twist.other == unit.number:
                    self._repeat(unit, twist)
                else:
                    self._waiting.append((twist, unit))
        return answer.accepted

    def _race(self, first: Unit, second: Unit, point: int) -> bool:
        held, rival = Attempt(), Attempt()
        race = Race(held, rival, point)

        def follow() -> Answer:
            race.second_may_start.wait()
            return self._send(second, rival, 1)

        jobs = [
            self._workers.submit(0, partial(self._send, first, held)),
            self._workers.submit(1, follow),
        ]
        # Neither may be left running if the other raises.
        wait(jobs, DEADLINE)
        answers = [result_of(job) for job in jobs]
        self.record.races_forced += race.forced
        where = f"held before {held.operations[point].label}" if held.operations[point:] else ""
        self._note(first, held, where, answers[0])
        self._note(second, rival, "meanwhile, on another worker", answers[1])
        self._look(first)
        return any(answer.accepted for answer in answers)

    def _forge(self, unit: Unit, forgery: signing.Forgery) -> None:
        assert unit.event is not None
        before = self._snapshot()
        post = signing.forged(unit.event, self._subject.secret, forgery)
        with self._setting.leftovers.awaited(Scope()):
            answer = self._subject.post(post, self._workers, 0)
        self.record.lines.append(Line(unit, f"forged, with {forgery.label}", answer))
        if (after := self._snapshot()) != before:
            raise Breach(f"an event with {forgery.label} was acted on", before, after)

    def _send(self, unit: Unit, attempt: Attempt, worker: int = 0) -> Answer:
        with self._stage.running(attempt), self._setting.leftovers.awaited(attempt):
            if unit.action:
                return act(unit.action, self._workers, worker)
            assert unit.event is not None
            post = signing.genuine(unit.event, self._subject.secret)
            return self._subject.post(post, self._workers, worker)

    def _note(self, unit: Unit, attempt: Attempt, note: str, answer: Answer) -> None:
        self._server.raise_gaps()
        self.record.lines.append(Line(unit, note, answer))
        unit.attempts.append(attempt.operations)
        unit.answer = answer
        unit.accepted |= answer.accepted
        if not answer.accepted:
            self._refused.append(unit)

    def _look(self, unit: Unit) -> None:
        """After a delivery, check the invariants, and in a clean run note what changed."""
        if self._latest is None and not self._subject.invariants:
            return
        snapshot = self._snapshot()
        if self._latest is not None:
            unit.changed |= snapshot != self._latest
            self._latest = snapshot
        self._subject.hold_invariants(snapshot)

    def _snapshot(self) -> Snapshot:
        return self._subject.snapshot(self._workers)
