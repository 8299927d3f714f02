"""Sets one adversary on an application whose clean run is known."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial

from stripelint.testing import blame, explain, forgery, plans
from stripelint.testing.adversary import Adversary
from stripelint.testing.record import Record, Unit
from stripelint.testing.run import play
from stripelint.testing.schedule import Schedule, Twist
from stripelint.testing.setting import Setting
from stripelint.testing.shrink import shrink
from stripelint.testing.workers import django_connections

_NOTHING = {
    Adversary.FORGED: "the application acts on no event of the story",
    Adversary.DUPLICATED: "the application acts on no event of the story",
    Adversary.CONCURRENT: "no delivery has a read, write or call to be held at",
    Adversary.REORDERED: "the application acts on fewer than two events of the story",
    Adversary.FAILED_WRITE: "no delivery writes to a store",
    Adversary.FAILED_CALL: "no delivery calls Stripe",
    Adversary.LOST_RESPONSE: "no delivery calls Stripe",
}
_SERIALISED = (
    "only SQLite's lock on the whole database keeps two deliveries of {} apart, and a server would "
    "let them race (PAY302). Run the test on the database that you deploy, or take the lock before "
    "the read"
)


@dataclass
class Outcome:
    adversary: Adversary
    schedules: int = 0
    failures: list[str] = field(default_factory=list)
    """One for each cause."""
    obstacle: str = ""
    """Why the adversary could not do its work, or all of it."""

    @property
    def survived(self) -> bool:
        return bool(self.schedules) and not (self.failures or self.obstacle)

    def __str__(self) -> str:
        if self.failures:
            return f"{self.adversary} failed"
        if self.survived:
            plural = "s" if self.schedules > 1 else ""
            return f"{self.adversary} passed ({self.schedules} schedule{plural})"
        return f"{self.adversary} not run: {self.obstacle or _NOTHING[self.adversary]}"


def attack(setting: Setting, adversary: Adversary, seed: int) -> Outcome:
    if adversary is Adversary.CONCURRENT and (obstacle := _single_threaded(setting)):
        return Outcome(adversary, obstacle=obstacle)
    units = _units(setting)
    forgeries = len(setting.forgeries) if adversary is Adversary.FORGED else 0
    shared_loop = setting.workers.share_loop
    due = plans.schedules(adversary, [*units.values()], seed, forgeries, shared_loop=shared_loop)
    outcome = Outcome(adversary, len(due), obstacle=_doubt(setting, adversary))
    played = cache(partial(play, setting))
    explained: list[Twist] = []
    causes = set()
    while due:
        planned = due.pop(0)
        schedule = tuple(t for t in planned if not any(_alike(units, t, e) for e in explained))
        if not schedule:
            continue
        record = played(schedule)
        if limit := blame.rate_limit(record):
            outcome.obstacle = limit
            break
        if record.breach is None:
            outcome.obstacle = outcome.obstacle or _obstacle(setting, schedule, record)
            due += [(lie,) for t in record.believed for lie in forgery.lies(units[t.unit], t)]
            continue
        shortest = shrink(schedule, lambda s: played(s).breach is not None, list(units))
        rules = blame.rules(setting, shortest, played)
        cause = rules, None if adversary is Adversary.FORGED else units[shortest[0].unit].label
        if cause not in causes:
            causes.add(cause)
            outcome.failures.append(explain.failure(played(shortest), shortest, rules))
        if adversary is Adversary.FORGED and "PAY101" in rules:
            # The other forgeries would only pass the same open door.
            break
        # The rest of the schedule may hide another cause.
        explained += shortest
        due.insert(0, schedule)
    return outcome


def _alike(units: dict[int, Unit], twist: Twist, explained: Twist) -> bool:
    """Whether `twist` would only show again what `explained` has shown."""
    if twist.adversary is Adversary.FORGED:
        return twist.point == explained.point
    is_fault = not twist.other
    same_label = units[twist.unit].label == units[explained.unit].label
    return same_label and (twist.point == explained.point or not is_fault)


def replay(setting: Setting, schedule: Schedule) -> Outcome:
    units = _units(setting)
    most = max(len(unit.operations) for unit in units.values())
    for twist in schedule:
        unit, others = units.get(twist.unit), [0, *units]
        if twist.adversary is Adversary.FORGED:
            points = len(setting.forgeries) if unit and unit.event else 0
            others = [*forgery.Lie]
        elif twist.adversary is Adversary.DUPLICATED:
            points = 2
        else:
            points = most
        if unit is None or twist.other not in others or twist.point >= max(points, 1):
            raise ValueError(
                "`replay` does not fit this story and application. Run the check without it."
            )
    played: Callable[[Schedule], Record] = cache(partial(play, setting))
    record, outcome = played(schedule), Outcome(schedule[0].adversary, 1)
    if record.breach:
        outcome.failures = [
            explain.failure(record, schedule, blame.rules(setting, schedule, played))
        ]
    else:
        outcome.obstacle = _obstacle(setting, schedule, record)
    return outcome


def _units(setting: Setting) -> dict[int, Unit]:
    return {u.number: u for u in setting.known.values() if u.key not in setting.ignored}


def _obstacle(setting: Setting, schedule: Schedule, record: Record) -> str:
    """Why a schedule that the application survived shows nothing."""
    if record.serialised and not record.obstacle:
        record = play(setting, schedule, loose=True)
        if record.breach and record.serialised:
            held = [line for line in record.lines if line.note.startswith("held")]
            return _SERIALISED.format(held[-1].unit.label)
    return record.obstacle


def _doubt(setting: Setting, adversary: Adversary) -> str:
    """What the clean run has shown to be beyond this adversary."""
    for unit in setting.known.values():
        if unit.refusals:
            return (
                f"{unit.label} goes on after the fake Stripe has refused {unit.refusals[0]}, so "
                "what follows that call is not tested. Mend the call, or `add` what it looks for"
            )
        if unit.writes_unseen and adversary in (Adversary.CONCURRENT, Adversary.FAILED_WRITE):
            return (
                f"{unit.label} changes the state by a write that the kit cannot see. It sees no "
                "memory or file, and no connection that sqlite3 or psycopg2 opened before the "
                "check. For a store that it does not know, pass `store=`"
            )
    doubts = setting.subject.stripe._stage.doubts
    return doubts[0] if doubts and adversary is Adversary.CONCURRENT else ""


def _single_threaded(setting: Setting) -> str:
    """Why a second thread would not reach the test's data, which would make every race pass."""
    if any(connection.in_atomic_block for connection in django_connections()):
        return (
            "the test runs inside a transaction, which other threads cannot see. Use "
            "`TransactionTestCase` or pytest-django's `transactional_db`"
        )
    record = play(setting, off_thread=True)
    if record.breach is None:
        return ""
    refusal = next((f" ({line.answer})" for line in record.lines if not line.answer.accepted), "")
    return blame.rate_limit(record) or (
        f"deliveries from a second thread do not reach the same state{refusal}. Use a database "
        "in a file or on a server, with a connection for each thread"
    )
