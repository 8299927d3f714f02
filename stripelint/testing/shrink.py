"""Cuts a failing schedule down until no twist can go and no delay can be shorter."""

from collections.abc import Callable, Sequence

from stripelint.testing.adversary import Adversary
from stripelint.testing.schedule import Schedule


def shrink(schedule: Schedule, fails: Callable[[Schedule], bool], units: Sequence[int]) -> Schedule:
    """Events are never dropped: a correct handler may rely on each arriving in the end."""
    while True:
        smaller = _shorter_delays(_fewer_twists(schedule, fails), fails, units)
        if smaller == schedule:
            return schedule
        schedule = smaller


def _fewer_twists(schedule: Schedule, fails: Callable[[Schedule], bool]) -> Schedule:
    """Drops ever smaller runs of twists, from the end, so that the earliest failure remains."""
    size = len(schedule)
    while size > 1:
        size = (size + 1) // 2
        for start in reversed(range(0, len(schedule), size)):
            candidate = schedule[:start] + schedule[start + size :]
            if candidate and fails(candidate):
                schedule = candidate
    return schedule


def _shorter_delays(
    schedule: Schedule, fails: Callable[[Schedule], bool], units: Sequence[int]
) -> Schedule:
    for index, twist in enumerate(schedule):
        if twist.adversary is Adversary.FORGED:
            continue
        sooner = (*schedule[:index], twist._replace(point=0), *schedule[index + 1 :])
        if twist.adversary is Adversary.DUPLICATED and twist.point and fails(sooner):
            return sooner
        soonest = twist.unit + (twist.adversary is not Adversary.DUPLICATED)
        for other in (number for number in units if soonest <= number < twist.other):
            candidate = (*schedule[:index], twist._replace(other=other), *schedule[index + 1 :])
            if fails(candidate):
                schedule = candidate
                break
    return schedule
