"""The schedules that each adversary tries.

States are compared after every step of a story, so one schedule can carry an independent twist for
each step. The number of runs then grows with the busiest step, not with the story.
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations, groupby, pairwise, permutations, zip_longest

from stripelint.testing.adversary import Adversary
from stripelint.testing.operations import CALLS, WRITES, Kind, Operation
from stripelint.testing.record import Unit
from stripelint.testing.schedule import Schedule, Twist

_ALL_ORDERS_UP_TO = 5
_ORDERS_IN_A_STEP = 12
_SHUFFLES = 8


def schedules(
    adversary: Adversary, units: Sequence[Unit], seed: int, forgeries: int, *, shared_loop: bool
) -> list[Schedule]:
    events = [unit for unit in units if unit.event]
    match adversary:
        case Adversary.FORGED:
            kinds = range(forgeries)
            found = [tuple(Twist(adversary, u.number, 0, kind) for u in events for kind in kinds)]
        case Adversary.DUPLICATED:
            found = _duplicates(units, events)
        case Adversary.CONCURRENT:
            found = _races([unit for unit in units if unit.operations], shared_loop)
        case Adversary.REORDERED:
            found = _orders(units, random.Random(seed))
        case _:
            kinds_hit = WRITES if adversary is Adversary.FAILED_WRITE else CALLS
            found = _packed(_faults(adversary, step, kinds_hit) for step in _by_step(units))
    return [schedule for schedule in dict.fromkeys(found) if schedule]


def _by_step(units: Sequence[Unit]) -> list[list[Unit]]:
    return [list(group) for _, group in groupby(units, lambda unit: unit.step)]


def _with_overlap(units: Sequence[Unit]) -> list[list[Unit]]:
    """As `_by_step`, but an action joins the step before it, whose events it can meet."""
    groups: list[list[Unit]] = []
    for step in _by_step(units):
        if groups and step[0].action:
            groups[-1] += step
        else:
            groups.append(step)
    return groups


def _packed(steps: Iterable[Iterable[Schedule]]) -> list[Schedule]:
    return [tuple(chain(*row)) for row in zip_longest(*steps, fillvalue=())]


def _duplicates(units: Sequence[Unit], events: Sequence[Unit]) -> list[Schedule]:
    at_once = (
        [(Twist(Adversary.DUPLICATED, u.number, u.number),) for u in s] for s in _by_step(units)
    )
    at_the_end = tuple(Twist(Adversary.DUPLICATED, u.number, units[-1].number, 1) for u in events)
    return [*_packed(at_once), at_the_end, at_the_end[::-1]]


def _faults(adversary: Adversary, step: list[Unit], kinds: frozenset[Kind]) -> Iterator[Schedule]:
    for unit in step:
        for point, operation in enumerate(unit.operations):
            if operation.kind in kinds:
                yield (Twist(adversary, unit.number, 0, point),)


def _races(busy: list[Unit], shared_loop: bool) -> list[Schedule]:
    def held(unit: Unit, other: Unit, operations: list[Operation]) -> Iterator[Schedule]:
        # Holding a delivery before it has done anything is only another order.
        begun = [i for i, operation in enumerate(operations) if operation.kind is not Kind.BEGIN]
        for point in begun[1:] or (begun if unit is other else []):
            if not (shared_loop and operations[point].blocks_loop):
                yield (Twist(Adversary.CONCURRENT, unit.number, other.number, point),)

    def within(step: list[Unit]) -> Iterator[Schedule]:
        """Each unit against itself, and against each earlier event that changes something."""
        for unit in step:
            yield from held(unit, unit, unit.attempts[-1])
        for earlier, unit in combinations(filter(_is_simple, step), 2):
            if earlier.event and earlier.changed and (unit.changed or habits[_habit(unit)] < 3):
                # If it comes first, it may have the work to do that the earlier one did.
                yield from held(unit, earlier, max(unit.operations, earlier.operations, key=len))

    def across(step: list[Unit], following: list[Unit]) -> Iterator[Schedule]:
        """Each event against all that comes after it, up to the end of the next step."""
        last = (following or step)[-1]
        # What follows an action may depend on it, so it is never made to wait.
        for unit in filter(_is_simple, step):
            if unit.event and unit is not last:
                yield from held(unit, last, unit.operations)

    # What many events do alike, with no effect, is only the record that each has been handled.
    habits = Counter(_habit(unit) for unit in busy if not unit.changed)
    spans = list(zip_longest(_by_step(busy), _by_step(busy)[1:], fillvalue=list[Unit]()))
    found = _packed(map(within, _with_overlap(busy)))
    for offset in (0, 1):
        found += _packed(across(*span) for span in spans[offset::2])
    return found


def _is_simple(unit: Unit) -> bool:
    return len(unit.attempts) == 1


def _habit(unit: Unit) -> tuple[str, ...]:
    return tuple(operation.label for operation in unit.operations)


def _orders(units: Sequence[Unit], rng: random.Random) -> list[Schedule]:
    if len(units) <= _ALL_ORDERS_UP_TO:
        return sorted((_delays(order) for order in permutations(units)), key=len)
    steps = _by_step(units)
    found = _packed(map(_delays, _some_orders(step, rng)) for step in steps)
    # Each event is overtaken by the whole of the next step. Pairs of steps must not overlap.
    for offset in (0, 1):
        found += _packed(
            [_delays([later[-1], unit]) for unit in earlier]
            for earlier, later in list(pairwise(steps))[offset::2]
        )
    found.append(_delays(units[::-1]))
    found += [_delays(rng.sample(units, len(units))) for _ in range(_SHUFFLES)]
    return found


def _some_orders(step: list[Unit], rng: random.Random) -> Iterable[Sequence[Unit]]:
    if len(step) <= 4:
        return list(permutations(step))[1:]
    each_last = [[*step[:i], *step[i + 1 :], unit] for i, unit in enumerate(step[:-1])]
    shuffled = [rng.sample(step, len(step)) for _ in range(_ORDERS_IN_A_STEP)]
    return [*each_last, step[::-1], *shuffled]


def _delays(order: Sequence[Unit]) -> Schedule:
    """An order as twists: each event that has been overtaken waits for the newest before it."""
    twists = []
    newest = 0
    for unit in order:
        if unit.number > newest:
            newest = unit.number
        elif unit.event:
            twists.append(Twist(Adversary.REORDERED, unit.number, newest))
    return tuple(twists)
