"""Plays a story once, under one schedule: decides which event or action comes when."""

import copy
from collections.abc import Callable

from stripelint.testing import forgery
from stripelint.testing.adversary import Adversary
from stripelint.testing.courier import Courier
from stripelint.testing.errors import CheckFailed, NotModelled
from stripelint.testing.fake.params import Json, Refusal
from stripelint.testing.record import Breach, Record, Unit
from stripelint.testing.scene import Scene
from stripelint.testing.schedule import Schedule, Twist
from stripelint.testing.setting import Setting
from stripelint.testing.story import Action, Step

_FAULTS = (Adversary.FAILED_WRITE, Adversary.FAILED_CALL, Adversary.LOST_RESPONSE)
_MOST_UNITS = 1000


def play(
    setting: Setting, schedule: Schedule = (), *, off_thread: bool = False, loose: bool = False
) -> Record:
    """`off_thread` and `loose` are as for `Courier`."""
    record = Record()
    courier = Courier(setting, record, off_thread=off_thread, loose=loose)
    try:
        _Run(setting, schedule, record, courier).play()
    except Breach as breach:
        record.breach = breach
    except forgery.Withstood:
        pass
    finally:
        courier.end_race()
    return record


class _Run:
    def __init__(
        self, setting: Setting, schedule: Schedule, record: Record, courier: Courier
    ) -> None:
        self._setting = setting
        self._schedule = schedule
        self._record = record
        self._courier = courier
        self._server = setting.subject.stripe._server
        self._step = 0
        self._seen = 0
        """How many of the account's events have become units."""
        self._waiting: list[tuple[Twist, Unit]] = []
        """Late events, late repeats and second racers, each waiting for another unit."""
        self._held_for = 0
        """The unit after which the delivery that is held goes on."""

    def play(self) -> None:
        account = self._server.account = copy.deepcopy(self._setting.account)
        self._setting.workers.call(self._setting.subject.reset)
        self._seen = len(account.events)
        scene = Scene(account)
        for index, step in enumerate(self._setting.steps):
            self._step = index
            self._begin(step, scene)
            self._courier.note_start()
            if step.action:
                self._arrive(self._unit(f"action {self._step}", step.label, None, step.action))
            self._settle(last=self._step == len(self._setting.steps) - 1)

    def _begin(self, step: Step, scene: Scene) -> None:
        """A step that cannot happen before some event has arrived waits for it."""
        if step.start and self._step:
            # It may rely on what the application has long known, but not on the latest news.
            self._courier.end_race()
            self._catch_up(before_step=self._step - 1)
        now, is_behind = self._server.account.now, self._is_behind()
        try:
            self._happen(step, scene)
        except (CheckFailed, NotModelled):
            raise
        except Exception:
            if not is_behind:
                raise
            self._courier.end_race()
            self._catch_up(before_step=self._step)
            self._server.account.now = now
            self._happen(step, scene)

    def _happen(self, step: Step, scene: Scene) -> None:
        answer = self._courier.start(step.start) if step.start else None
        try:
            if step.happen:
                with self._server.account.as_story():
                    step.happen(scene)
        except Refusal as refusal:
            started = f" Its request was answered with {answer}." if answer else ""
            raise Breach(f"the {step.label} cannot happen. {refusal}{started}") from None

    def _is_behind(self, before_step: int = _MOST_UNITS) -> bool:
        return any(not u.accepted and u.step < before_step for u in self._record.units)

    def _catch_up(self, before_step: int) -> None:
        self._release(lambda _, unit: not unit.accepted and unit.step < before_step)
        self._retry()

    def _unit(self, key: str, label: str, event: Json | None, action: Action | None) -> Unit:
        units, clean = self._record.units, self._setting.known
        if len(units) == _MOST_UNITS:
            raise Breach("the events never end: handling one keeps causing another")
        number = clean[key].number if key in clean else len(clean) + len(units) + 1
        units.append(unit := Unit(number, key, self._step, label, event, action))
        return unit

    def _drain(self) -> None:
        """Send the new events, also those that the application's own calls cause meanwhile."""
        events, setting = self._server.account.events, self._setting
        while self._seen < len(events):
            event = events[self._seen]
            self._seen += 1
            if setting.subject.receives(event["type"]) and event["id"] not in setting.ignored:
                self._arrive(self._unit(event["id"], event["type"], event, None))

    def _twists(self, unit: Unit, *adversaries: Adversary) -> list[Twist]:
        return [t for t in self._schedule if t.unit == unit.number and t.adversary in adversaries]

    def _arrive(self, unit: Unit) -> None:
        for twist in self._twists(unit, Adversary.FORGED):
            forgery.attempt(self._setting, self._courier, unit, twist)
        for twist in self._schedule:
            is_late = twist.adversary is Adversary.REORDERED and twist.unit == unit.number
            is_rival = twist.adversary is Adversary.CONCURRENT and twist.other == unit.number
            if is_late or (is_rival and twist.unit > unit.number):
                self._waiting.append((twist, unit))
                return
        self._deliver(unit)
        if unit.number == self._held_for:
            self._courier.end_race()
        self._release(lambda twist, _: twist.other == unit.number)

    def _release(self, due: Callable[[Twist, Unit], bool]) -> None:
        ready = [entry for entry in self._waiting if due(*entry)]
        self._waiting = [entry for entry in self._waiting if entry not in ready]
        for twist, unit in sorted(ready, key=lambda entry: self._schedule.index(entry[0])):
            if twist.adversary is Adversary.DUPLICATED:
                self._courier.repeat(unit, days_later=bool(twist.point))
            else:
                self._deliver(unit, "late")

    def _retry(self) -> None:
        """Stripe's retries, until two rounds in a row bring nothing."""
        idle = 0
        self._drain()
        while self._courier.refused and idle < 2:
            due, self._courier.refused = self._courier.refused, []
            accepted = [self._deliver(unit, "retry") for unit in dict.fromkeys(due)]
            idle = 0 if any(accepted) else idle + 1
            self._drain()
        self._courier.refused = [unit for unit in self._courier.refused if not unit.accepted]

    def _settle(self, *, last: bool) -> None:
        self._drain()
        later = [u.number for u in self._setting.known.values() if u.step > self._step]
        if self._held_for not in later:
            self._courier.end_race()
        if any(unit.action for unit in self._courier.refused):
            # An action may need the events before it, and the rest of the story may need it.
            self._catch_up(before_step=self._step)
        self._retry()
        while last and self._waiting:
            self._release(lambda *_: True)
            self._retry()
        found = self._courier.snapshot() if last or not self._is_behind() else None
        self._record.after_step.append(found)
        clean = self._setting.clean
        if clean and found and (expected := clean.after_step[self._step]) and found != expected:
            same_money = found.money == expected.money
            reason = "the state differs from" if same_money else "money moved otherwise than in"
            raise Breach(f"{reason} the clean run", expected, found)

    def _deliver(self, unit: Unit, note: str = "") -> bool:
        known, is_early = self._setting.known.get(unit.key), self._is_behind(unit.step)
        # A race is run on the attempt that does the work, which need not be the first.
        if known and len(unit.attempts) == len(known.attempts) - 1:
            for twist in self._twists(unit, Adversary.CONCURRENT):
                self._race(unit, twist)
                return unit.accepted
        was_accepted = unit.accepted
        fault = next(iter(self._twists(unit, *_FAULTS)), None)
        accepted = self._courier.deliver(unit, note, fault, is_early=is_early)
        if accepted and not was_accepted:
            for twist in self._twists(unit, Adversary.DUPLICATED):
                if twist.other == unit.number:
                    self._courier.repeat(unit, days_later=bool(twist.point))
                else:
                    self._waiting.append((twist, unit))
        return accepted

    def _race(self, unit: Unit, twist: Twist) -> None:
        self._courier.hold(unit, twist.point, is_early=self._is_behind(unit.step))
        self._held_for = twist.other
        if twist.other == unit.number:
            self._courier.deliver(unit)
        self._release(lambda waiting, _: waiting is twist)
        if twist.other <= unit.number:
            self._courier.end_race()
