"""What every run of one check shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from stripelint.testing import signing
from stripelint.testing.containment.leftovers import Leftovers
from stripelint.testing.fake.account import Account
from stripelint.testing.record import Record, Unit
from stripelint.testing.story import Step
from stripelint.testing.subject import Subject
from stripelint.testing.workers import Workers


@dataclass(frozen=True)
class Setting:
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

    @cached_property
    def forgeries(self) -> list[signing.Forgery]:
        return signing.forgeries(self.subject.secret)

    @cached_property
    def known(self) -> dict[str, Unit]:
        """The units of the clean run, by key."""
        return {unit.key: unit for unit in self.clean.units} if self.clean else {}
