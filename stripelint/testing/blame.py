"""Says which rules' mistakes would produce a failure."""

from collections.abc import Callable

from stripelint.testing import signing
from stripelint.testing.adversary import Adversary
from stripelint.testing.operations import Kind
from stripelint.testing.record import Record
from stripelint.testing.schedule import Schedule, Twist
from stripelint.testing.setting import Setting

_KEYS = ("PAY201", "PAY202", "PAY204")
_DELETED = "customer.subscription.deleted"


def rate_limit(record: Record) -> str:
    """A limit counts the kit's many requests, and so makes one run differ from the next."""
    for unit in record.units:
        if not unit.accepted and unit.answer and unit.answer.status == 429:
            return (
                f"{unit.label} is answered with 429, also when retried. The kit sends far more "
                "than Stripe would: turn the rate limit off, or clear it in `reset`"
            )
    return ""


def rules(
    setting: Setting, schedule: Schedule, played: Callable[[Schedule], Record]
) -> tuple[str, ...]:
    record, twist, clean = played(schedule), schedule[0], setting.clean
    assert record.breach is not None and clean is not None
    if twist.adversary is Adversary.FORGED:
        if twist.other:
            return ("PAY101",)
        forgery = setting.forgeries[twist.point]
        wrong_secret = twist._replace(point=signing.WRONG_SECRET)
        if forgery.rules == signing.UNVERIFIED and not played((wrong_secret,)).breach:
            return ("PAY102",)
        return forgery.rules
    found = record.breach.found
    keys = _KEYS if found and found.money - (record.breach.expected or clean.final).money else ()
    if twist.adversary is Adversary.REORDERED or (not keys and _order_suffices(schedule, played)):
        moved = {clean.units[each.unit - 1].label for each in schedule}
        if _DELETED in moved:
            return ("PAY405",)
        # A repeat has been handled once, so nothing that it needs can be missing.
        return ("PAY401",) if twist.adversary is Adversary.DUPLICATED else ("PAY401", "PAY402")
    match twist.adversary:
        case Adversary.DUPLICATED:
            return ("PAY301",) if twist.point else (*keys, "PAY301")
        case Adversary.CONCURRENT:
            unit, other = clean.units[twist.unit - 1], clean.units[twist.other - 1]
            kinds = {operation.kind for operation in unit.operations}
            if Kind.FETCH in kinds and other.event and other.step > unit.step:
                return ("PAY401",)
            if Kind.READ not in kinds:
                return (*keys, "PAY301")
            return (*keys, "PAY302", *(["PAY305"] if twist.other != twist.unit else []))
    if record.fault_answer and record.fault_answer.accepted:
        unknown = ("PAY503",) if twist.adversary is not Adversary.FAILED_WRITE else ()
        return ("PAY501", "PAY502", *unknown)
    return keys or ("PAY301", "PAY304", "PAY504")


def _order_suffices(schedule: Schedule, played: Callable[[Schedule], Record]) -> bool:
    """Whether the same wrong state comes of the event being late, with nothing else amiss."""
    record, twist = played(schedule), schedule[0]
    own = [index for index, line in enumerate(record.lines) if line.unit.number == twist.unit]
    newest = max(line.unit.number for line in record.lines[: own[-1] + 1])
    late = Twist(Adversary.REORDERED, twist.unit, newest)
    if twist.adversary is Adversary.CONCURRENT:
        late = Twist(Adversary.REORDERED, *sorted((twist.unit, twist.other)))
    if late.other <= late.unit or not record.lines[own[-1]].unit.event:
        return False
    breach = played((late,)).breach
    return bool(breach and record.breach and breach.found == record.breach.found)
