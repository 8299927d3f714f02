"""Words a failure: the schedule, the difference, the rule and the way to replay it."""

import difflib
import pprint
import textwrap
from collections.abc import Iterator, Sequence

from stripelint.testing.adversary import Adversary
from stripelint.testing.record import Breach, Record
from stripelint.testing.schedule import Schedule, encode

# How each rule's mistake would produce the failure at hand.
CAUSES = {
    "PAY101": "the signature is not checked",
    "PAY102": "there is a way round the signature check",
    "PAY103": "the secret is a literal or a default",
    "PAY104": "the signature is checked on JSON that was dumped again",
    "PAY105": "the signature's age is not checked",
    "PAY106": "CSRF protection or a login turns Stripe away",
    "PAY201": "a call that moves money has no idempotency key",
    "PAY202": "the idempotency key differs in each attempt",
    "PAY203": "two operations share an idempotency key",
    "PAY204": "the idempotency key is not passed as a request option",
    "PAY301": "the work is repeated when the event is",
    "PAY302": "both pass the check for work done before either records it",
    "PAY303": "handled events are remembered in memory only",
    "PAY304": "the event is marked as handled before the work is done",
    "PAY305": "two events or routes fulfil the same payment",
    "PAY401": "an old event overwrites what a newer one stored",
    "PAY402": "an early event finds no row and is dropped",
    "PAY403": "a session is fulfilled before it is paid",
    "PAY404": "a delayed payment is never fulfilled",
    "PAY405": "the end of one subscription cancels another",
    "PAY501": "the failure is caught, so nothing retries",
    "PAY502": "the work runs after the response has gone",
    "PAY503": "an unknown outcome is recorded as a failure",
    "PAY504": "part of the work is committed, and the retry skips the rest",
    "PAY601": "the return page fulfils without asking Stripe",
}
_EXPIRED = (
    "Stripe may forget an idempotency key after 24 hours, and retries an event for three days. "
    "Record the work in a row that is kept for that long, and skip it when the row exists."
)
_SQLITE = (
    "This ran on SQLite, which ignores FOR UPDATE. If a row lock is the safeguard, run the test on "
    "the database that you deploy."
)


def failure(record: Record, schedule: Schedule, rules: Sequence[str]) -> str:
    assert record.breach is not None
    adversary = schedule[0].adversary
    operations = [operation for unit in record.units for operation in unit.operations]
    on_sqlite = any(o.link and o.link.vendor == "sqlite" for o in operations)
    return _paragraphs(
        _wrapped(f"{adversary}: {_sentence(record.breach.reason)}"),
        _deliveries(record),
        _difference(record.breach, "before" if adversary is Adversary.FORGED else "clean run"),
        _causes(rules),
        _wrapped(_SQLITE) if adversary is Adversary.CONCURRENT and on_sqlite else "",
        _wrapped(_EXPIRED) if adversary is Adversary.DUPLICATED and schedule[0].point else "",
        f'Replay: harness.check(story, replay="{encode(schedule)}")',
    )


def clean_failure(record: Record, breach: Breach, rules: Sequence[str]) -> str:
    return _paragraphs(
        _wrapped(f"The clean run fails: {_sentence(breach.reason)}"),
        _deliveries(record),
        _difference(breach, "expected"),
        _causes(rules if record.lines else ()),
    )


def outlived(reason: str) -> str:
    advice = (
        "It has been stopped, as the check cannot tell what it would lead to. Finish the work "
        "before answering, or store it and run its worker in the story with `then`."
    )
    return _paragraphs(
        _wrapped(f"Work outlives the check: {reason}. {advice}"), _causes(["PAY502"])
    )


def _deliveries(record: Record) -> str:
    """Leading steps in which nothing unusual happens are only counted."""
    lines = record.lines
    unusual = next((line for line in lines if line.note or not line.answer.accepted), None)
    moved = [line.unit.step for line in lines if line.note.startswith(("late", "again"))]
    first_step = min([unusual.unit.step, *moved]) if unusual else 0
    skipped = next((i for i, line in enumerate(lines) if line.unit.step >= first_step), 0)
    rows = [f"  ({skipped} earlier, in order and undisturbed)"] if skipped else []
    for index, line in enumerate(lines[skipped : skipped + 40], skipped + 1):
        note = f", {line.note}" if line.note else ""
        rows.append(f"  {index}. {line.unit.label}{note} -> {line.answer}")
    if len(lines) > skipped + 40:
        rows.append(f"  ({len(lines) - skipped - 40} more)")
    return "\n".join(["Deliveries:", *rows]) if rows else ""


def _difference(breach: Breach, name: str) -> str:
    expected, found = breach.expected, breach.found
    if found is None:
        return ""
    if expected is None:
        state = ["State:", *(f"  {line}" for line in _shown(found.state))]
        money = ["Money:", *(f"  {movement}" for movement in found.money.elements())]
        return _paragraphs("\n".join(state), "\n".join(money) if found.money else "")
    parts = []
    if expected.state != found.state:
        rows = list(_changed_lines(_shown(expected.state), _shown(found.state)))
        rows = rows or ["  They print alike but are not equal. Return plain values from `observe`."]
        parts.append("\n".join([f"State (- {name}, + this run):", *rows]))
    if expected.money != found.money:
        rows = [f"  - {movement}" for movement in (expected.money - found.money).elements()]
        rows += [f"  + {movement}" for movement in (found.money - expected.money).elements()]
        parts.append("\n".join(["Money (- missing, + extra):", *rows]))
    return _paragraphs(*parts)


def _changed_lines(before: list[str], after: list[str]) -> Iterator[str]:
    for line in list(difflib.unified_diff(before, after, lineterm=""))[2:]:
        if not line.startswith("@@"):
            yield f"  {line[0]} {line[1:]}"


def _shown(state: object) -> list[str]:
    return pprint.pformat(state, width=80).splitlines()


def _causes(rules: Sequence[str]) -> str:
    rows = [f"  {rule}: {CAUSES[rule]}" for rule in rules]
    heading = "Matching rule" if len(rows) == 1 else "Rules that can cause this"
    return "\n".join([f"{heading} (see `stripelint explain`):", *rows]) if rows else ""


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 96, break_long_words=False, break_on_hyphens=False)


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
