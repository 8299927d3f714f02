"""Takes events and actions to the application, and notes what comes of each."""

import copy
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from stripelint.testing import clock, signing
from stripelint.testing.adversary import Adversary
from stripelint.testing.fake.account import Account
from stripelint.testing.operations import CALLS, Kind
from stripelint.testing.race import Attempt, Hindrance, Race
from stripelint.testing.record import Line, Record, Snapshot, Unit
from stripelint.testing.schedule import Twist
from stripelint.testing.setting import Setting
from stripelint.testing.story import Action
from stripelint.testing.subject import act
from stripelint.testing.targets import Answer, answer_of
from stripelint.testing.workers import DEADLINE, result_of

_FAULTS = {
    Adversary.FAILED_WRITE: "{} fails",
    Adversary.FAILED_CALL: "{} fails",
    Adversary.LOST_RESPONSE: "{} succeeds, but its response is lost",
}
_REMEMBERED = (
    "a repeat of {} is turned away with no read or write that the kit can see, so it cannot tell "
    "whether that memory lasts for three days and is shared by all workers (PAY303). For another "
    "store, pass `store=`"
)


class _Held(NamedTuple):
    unit: Unit
    race: Race
    job: Future[Answer]
    line: int
    is_early: bool


class Courier:
    def __init__(self, setting: Setting, record: Record, *, off_thread: bool, loose: bool) -> None:
        """`off_thread` delivers from a thread like those of races. `loose` is as for `Race`."""
        self.record = record
        self.refused: list[Unit] = []
        """Those that are due again."""
        self._setting = setting
        self._subject = setting.subject
        self._workers = setting.workers
        self._server = setting.subject.stripe._server
        self._stage = setting.subject.stripe._stage
        self._off_thread, self._loose = off_thread, loose
        self._held: _Held | None = None
        self._latest: Snapshot | None = None
        """Kept in the clean run only."""

    def snapshot(self) -> Snapshot:
        return self._subject.snapshot(self._workers)

    def start(self, function: Action) -> Answer | None:
        with self._setting.leftovers.awaited(Attempt()):
            return answer_of(self._workers.call(function))

    def note_start(self) -> None:
        """A step has happened at Stripe, and its events are about to arrive."""
        if self._setting.clean is None:
            self._latest = self.snapshot()
            self.record.initial = self.record.initial or self._latest

    def post(self, post: signing.Post, attempt: Attempt, worker: int = 0) -> Answer:
        with self._stage.running(attempt), self._setting.leftovers.awaited(attempt):
            return self._subject.post(post, self._workers, worker)

    def deliver(
        self, unit: Unit, note: str = "", fault: Twist | None = None, *, is_early: bool = False
    ) -> bool:
        """`is_early` says that events of earlier steps are yet to arrive."""
        if self._held:
            return self._meet(unit, self._held, is_early)
        attempt = Attempt()
        if fault:
            attempt.fault = fault.adversary, fault.point - len(unit.operations)
        before = self.snapshot() if is_early and unit.action else None
        account = copy.deepcopy(self._server.account) if self._latest else None
        self._server.refusals.clear()
        started = time.perf_counter()
        send = partial(self._send, unit, attempt, int(self._off_thread))
        answer = result_of(self._workers.submit(1, send)) if self._off_thread else send()
        unit.seconds, unit.refusals = time.perf_counter() - started, self._server.refusals[:]
        if attempt.fault and 0 <= attempt.fault[1] < len(attempt.operations):
            adversary, point = attempt.fault
            note = _FAULTS[adversary].format(attempt.operations[point].label)
            usual = self._setting.known[unit.key].answer
            if answer.page and usual and answer.page != usual.page:
                answer = answer.not_taken("another page than in the clean run, so tried again")
            self.record.fault_answer = answer
        elif before is not None and self.snapshot() == before:
            answer = self._too_early(unit, answer)
        self._note(unit, attempt, note, answer)
        self._look(unit, attempt, account)
        return answer.accepted

    def repeat(self, unit: Unit, *, days_later: bool) -> None:
        if not days_later:
            self._redeliver_tasks(unit)
            self.deliver(unit, "again")
            return
        # Moving Stripe's clock itself would change the dates of what the story does next.
        self._server.account.responses.clear()
        with clock.days_later(self._stage):
            accepted = self.deliver(unit, "again, days later")
        is_unseen = unit.operations and not unit.attempts[-1]
        if accepted and is_unseen and unit.changed_in(self._setting.known):
            self.record.obstacle = _REMEMBERED.format(unit.label)

    def _redeliver_tasks(self, unit: Unit) -> None:
        for message in [each for each in unit.messages if each.comes_again]:
            attempt = Attempt(messages=[message], waiting=[message])
            with self._stage.running(attempt), self._setting.leftovers.awaited(attempt):
                self.record.lines.append(Line(unit, f"its task {message.name} again", Answer(None)))

    def hold(self, unit: Unit, point: int, *, is_early: bool) -> None:
        """Start a delivery, and keep it before one of its operations until `end_race`."""
        self.end_race()
        race = Race(Attempt(), point, loose=self._loose)
        job = self._workers.submit(0, partial(self._send, unit, race.first))
        self._held = _Held(unit, race, job, len(self.record.lines), is_early)
        race.paused.wait(DEADLINE)
        if len(race.first.operations) <= point:
            self.end_race()

    def end_race(self) -> None:
        held, self._held = self._held, None
        if held is None:
            return
        unit, race = held.unit, held.race
        race.release()
        answer = result_of(held.job)
        operations = race.first.operations[race.point :]
        where = f"held before {operations[0].label}" if operations else ""
        # Locks that were given up cannot be taken back, so a rollback after that proves nothing.
        self.record.serialised |= race.is_serialised and (answer.accepted or not self._loose)
        if race.hindrance:
            self.record.obstacle = race.hindrance.value
        if held.is_early:
            answer = self._too_early(unit, answer)
        self._note(unit, race.first, where, answer)
        self.record.lines.insert(held.line, self.record.lines.pop())
        self._look(unit, race.first, None)

    def _meet(self, unit: Unit, held: _Held, is_early: bool) -> bool:
        rival, known = Attempt(), self._setting.known.get(unit.key, unit)
        held.race.meet(rival, known.seconds, len(known.operations))
        answer = result_of(self._workers.submit(1, partial(self._send, unit, rival, 1)))
        if unit is held.unit and not rival.operations:
            held.race.hindrance = Hindrance.ONE_PROCESS
        if is_early:
            answer = self._too_early(unit, answer)
        self._note(unit, rival, "meanwhile, on another worker", answer)
        if held.race.resumed:
            self.end_race()
        return answer.accepted

    def _too_early(self, unit: Unit, answer: Answer) -> Answer:
        """Whoever asks for an action asks again, if it does nothing before its time."""
        if unit.action and answer.accepted and unit.changed_in(self._setting.known):
            return answer.not_taken("before the events that it may need, so called again")
        return answer

    def _send(self, unit: Unit, attempt: Attempt, worker: int = 0) -> Answer:
        if unit.event:
            post = signing.genuine(self._subject.payload(unit.event), self._subject.secret)
            return self.post(post, attempt, worker)
        assert unit.action is not None
        with self._stage.running(attempt), self._setting.leftovers.awaited(attempt):
            return act(unit.action, self._workers, worker)

    def _note(self, unit: Unit, attempt: Attempt, note: str, answer: Answer) -> None:
        self._server.raise_gaps()
        self.record.lines.append(Line(unit, note, answer))
        unit.attempts.append(attempt.operations)
        unit.messages += attempt.messages
        unit.answer = answer
        unit.accepted |= answer.accepted
        if not answer.accepted:
            self.refused.append(unit)

    def _look(self, unit: Unit, attempt: Attempt, account: Account | None) -> None:
        """After a delivery, check the invariants, and in a clean run note what changed."""
        if self._latest is None and not self._subject.invariants:
            return
        snapshot = self.snapshot()
        if self._latest is not None:
            unit.changed |= snapshot != self._latest
            kinds = {operation.kind for operation in attempt.operations}
            if snapshot.state != self._latest.state and Kind.WRITE not in kinds:
                unit.writes_unseen |= not (account and kinds & CALLS and self._is_stripes(account))
            unit.after = self._latest = snapshot
        self._subject.hold_invariants(snapshot)

    def _is_stripes(self, earlier: Account) -> bool:
        """Whether the state changed only because `observe` looks at Stripe."""
        assert self._latest is not None
        account, self._server.account = self._server.account, earlier
        try:
            # It may look for an object that did not exist then.
            with suppress(Exception):
                return bool(self.snapshot().state == self._latest.state)
            return True
        finally:
            self._server.account = account
