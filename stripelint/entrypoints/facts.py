"""Sums up the runs of an entry point, so that the survey need not unpack those it recalls."""

from __future__ import annotations

from msgspec import Struct

from stripelint import guesses
from stripelint.entrypoints import return_routes
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import (
    Effect,
    Gap,
    Inspect,
    Parse,
    Step,
    StripeCall,
    Verify,
    given_to,
)
from stripelint.graph.values import Body, Header, Payload, Unknown, Value, sources_of
from stripelint.interpreter.program import Address, Program
from stripelint.libraries.stripe import payments
from stripelint.libraries.stripe.stripe_api import is_stripe_type

_ENVELOPES = (("data", "object"), ("related_object",))


class Facts(Struct, array_like=True):
    """What the survey has to know of an entry point's runs."""

    is_webhook: bool
    depends_on_callers: bool
    entered: frozenset[Address]
    addresses: list[str]
    """Where its calls tell Stripe to send the browser."""


def describe(program: Program, entry: Entry) -> Facts:
    entered = {each for _, run in entry.runs for each in run.entered}
    return Facts(
        _is_webhook(entry),
        _depends_on_callers(entry),
        frozenset(filter(None, map(program.address, entered))),
        return_routes.given_by(entry),
    )


def _depends_on_callers(entry: Entry) -> bool:
    """Whether its arguments decide a key, an amount or the methods on offer."""
    if any(run.leaves_path_to_caller for _, run in entry.runs):
        return True
    deciding: list[Value | None] = []
    for call in (s for _, run in entry.runs for s in run.steps if isinstance(s, StripeCall)):
        if call.method.name in payments.WORTH_A_KEY:
            deciding.append(call.key)
        if call.method.name in (*payments.MOVES_MONEY, *payments.SETS_PRICE):
            deciding += [*call.hidden, *map(call.params.get, payments.DECIDING_PARAMETERS)]
    atoms = sources_of(filter(None, deciding))
    return any(isinstance(atom, Unknown) and atom.is_parameter for atom in atoms)


def _is_webhook(entry: Entry) -> bool:
    runs = [run for _, run in entry.runs]
    steps = [step for run in runs for step in run.steps]
    tells_types_apart = any(
        len(types) < 100 and any(map(is_stripe_type, types)) for types, _ in entry.runs
    ) and any(isinstance(step, Inspect) for step in steps)
    if entry.role is Role.RECEIVER or (entry.role is Role.WORKER and entry.event_types):
        return True
    if entry.role is not Role.ROUTE:
        return tells_types_apart and any(isinstance(step, Verify) for step in steps)
    # Middleware may look for the header only to let Stripe by.
    is_gate = not any(map(_takes_delivery, steps))
    if any((run.reads_signature and not is_gate) or run.takes_event for run in runs) or any(
        isinstance(s, Verify) and s.how in ("sdk", "refetch") for s in steps
    ):
        return True
    # Square has Stripe's envelope and some of its types, but a header of its own.
    headers = " ".join(step.other_header for step in steps if isinstance(step, Verify))
    if not guesses.OTHER_SENDERS.isdisjoint(guesses.words(headers)):
        return False
    # Other providers use some of the same type names, but not Stripe's envelope.
    reads_snapshot = any(
        isinstance(use.subject, Payload) and (*use.subject.path, use.name) in _ENVELOPES
        for run in runs
        for use in run.uses
    )
    return tells_types_apart and (
        reads_snapshot or "stripe" in (entry.path + entry.site.function).lower()
    )


def _takes_delivery(step: Step) -> bool:
    if isinstance(step, Gap):
        return any(isinstance(each, Body | Header) for each in given_to(step))
    return isinstance(step, Parse | Verify | Effect | StripeCall)
