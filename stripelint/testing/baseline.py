"""Makes the clean run, and refuses one that would let a test pass without showing anything."""

from dataclasses import replace
from typing import NoReturn

from stripelint.testing import blame, explain
from stripelint.testing.errors import CheckFailed
from stripelint.testing.record import Breach, Record, Unit
from stripelint.testing.run import play
from stripelint.testing.setting import Setting
from stripelint.testing.story import Step

ANYTHING = object()


def establish(setting: Setting, opposite: tuple[Step, ...] | None) -> Setting:
    """The setting for the adversaries: with the clean run, and without the events it ignores."""
    __tracebackhide__ = True
    clean = play(setting)
    if clean.breach:
        _fail(clean, clean.breach, "PAY305", "PAY403", "PAY405")
    if refused := [unit for unit in clean.units if not unit.accepted]:
        _reject(clean, refused[0])
    if not clean.units:
        raise CheckFailed("The story has nothing to deliver or call. Check `app` and `events`.")
    setting = _repeat(setting, clean)
    if opposite and setting.subject.target:
        _contrast(setting, clean, opposite)
    elif not any(unit.changed for unit in clean.units):
        _fail(clean, Breach(_UNCHANGED, found=clean.final))
    return setting


def unexpected(clean: Record, expect: object) -> list[str]:
    """The report, if the clean run does not end as the test says that it must."""
    if expect is ANYTHING or clean.final.state == expect:
        return []
    expected = clean.final._replace(state=expect)
    breach = Breach("it does not end in the expected state", expected, clean.final)
    return [
        explain.clean_failure(clean, breach, ("PAY203", "PAY305", "PAY403", "PAY404", "PAY405"))
    ]


_UNCHANGED = (
    "it changes nothing, so no adversary could make it fail. Does `observe` return what the "
    "handler writes? Does the story carry the ids that the handler looks for? Does the handler "
    "keep the ids of events in memory, from an earlier test (PAY303)?"
)


def _repeat(setting: Setting, clean: Record) -> Setting:
    """Run again, which must give the same states. Leave out what can be shown to do nothing."""
    __tracebackhide__ = True
    setting = replace(setting, clean=clean)
    if any(unit.changed for unit in clean.units) and not any(u.writes_unseen for u in clean.units):
        idle = [u for u in clean.units if u.event and not u.changed and len(u.attempts) == 1]
        lean = replace(setting, ignored=frozenset(u.key for u in idle if not u.operations))
        if lean.ignored and play(lean).breach is None:
            return lean
    again = play(setting)
    if limit := blame.rate_limit(again):
        _fail(again, Breach(limit))
    if again.breach:
        reason = (
            "it gives another result after `reset`. Either `reset` misses a store, or `observe` "
            "returns times or generated ids, or the handler keeps the ids of events in memory"
        )
        _fail(again, replace(again.breach, reason=reason), "PAY303")
    return setting


def _contrast(setting: Setting, clean: Record, opposite: tuple[Step, ...]) -> None:
    """Whatever the business, a debit that is paid must leave another state than one that fails."""
    __tracebackhide__ = True
    other = play(replace(setting, steps=opposite, clean=None, ignored=frozenset()))
    own = clean.after_step[len(opposite) - 1]
    if other.breach:
        _fail(other, other.breach, "PAY403")
    if own and clean.initial and own.state == other.final.state:
        if own.state != clean.initial.state:
            reason = "it ends in the same state whether the delayed payment is paid or fails"
            _fail(clean, Breach(reason, found=own), "PAY403", "PAY404")
        _fail(clean, Breach(f"even when the payment succeeds, {_UNCHANGED}", found=own), "PAY404")


def contrast_unpaid(setting: Setting, unpaid: tuple[Step, ...]) -> None:
    """An action may do nothing at all. What it does after a payment, it must not do without one."""
    __tracebackhide__ = True
    paid, declined = play(setting), play(replace(setting, steps=unpaid))
    for record in (paid, declined):
        if record.breach:
            _fail(record, record.breach)
    # A page that is turned away, or not found, would pass for one that checks.
    if not paid.units[-1].accepted:
        _reject(paid, paid.units[-1])
    if declined.units[-1].changed and declined.final.state == paid.final.state:
        reason = "the action does the same whether or not the customer has paid"
        _fail(declined, Breach(reason, found=declined.final), "PAY601")


def _reject(clean: Record, unit: Unit) -> NoReturn:
    __tracebackhide__ = True
    status = unit.answer.status if unit.answer and unit.answer.status else 500
    if limit := blame.rate_limit(clean):
        _fail(clean, Breach(limit))
    clean = replace(clean, lines=[line for line in clean.lines if line.unit is unit][:1])
    reason = f"{unit.label} is rejected with {unit.answer}, also when retried"
    if unit.action or status >= 500:
        _fail(clean, Breach(reason))
    if status == 400:
        hint = "Is `secret` the one that the application uses?"
        _fail(clean, Breach(f"{reason}. {hint}"), "PAY103", "PAY104")
    if status in (302, 303, 401, 403):
        hint = "Stripe follows no redirect, and has no session or CSRF token."
        _fail(clean, Breach(f"{reason}. {hint}"), "PAY106")
    if status < 400 or status in (404, 405):
        _fail(clean, Breach(f"{reason}. Is the path exact? Stripe follows no redirect."))
    hint = "Does the route ask for a parameter, header or field that Stripe does not send?"
    _fail(clean, Breach(f"{reason}. {hint}" if status == 422 else reason))


def _fail(record: Record, breach: Breach, *rules: str) -> NoReturn:
    __tracebackhide__ = True
    raise CheckFailed(explain.clean_failure(record, breach, rules))
