"""An invoice's own `period_end`, which looks back, is stored as the end of access."""

from collections.abc import Iterator
from math import prod

from stripelint import guesses
from stripelint.checks import held_ids
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Effect, StripeCall
from stripelint.graph.values import Const, Ref, Seq, Term, Value, numbers, parts, sources
from stripelint.graph.vocabulary import Kind

RULE = Rule("PAY406", "invoice-period-as-expiry", Severity.ERROR)
_PREVIEWS = ("Invoice.create_preview", "Invoice.upcoming")
_SHORTEST_MONTH = 28
_DAY = 86_400


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.flows:
        # After a failed renewal, the period that has ended is indeed the last one paid for.
        if flow.event.startswith("invoice.") and not flow.is_payment_success:
            continue
        written = [
            (write, path, value)
            for write in filter(work.is_write, flow.of(Effect))
            for path, value in work.fields({**write.values, **write.updates})
        ]
        # The invoice's own period may be the last resort for one that has no lines.
        served = {path[-1] for _, path, value in written if any(map(_looks_ahead, sources(value)))}
        for write, (*document, column), value in written:
            if column in served or not _looks_back(flow, value):
                continue
            beside = [
                v for w, path, v in written if w is write and document and [*path[:-1]] == document
            ]
            is_record = _records_invoice(flow, write, beside)
            if (is_record or served) and not guesses.is_expiry(column):
                continue
            yield RULE.finding(
                locations.with_object(flow, write, column),
                f"A customer who renews gets no new time: `{work.column_label(write, column)}` is "
                "set from the invoice's `period_end`, which has just passed.",
                flow=flow,
                through=write,
                sequence=[
                    "A monthly subscription renews on 1 May, and the invoice is paid.",
                    "The invoice's own period is April. Only its lines cover May.",
                    "Access is stored as ending on 1 May.",
                ],
                fix=(
                    "Store the latest `period.end` of the invoice's lines, as in "
                    '`max(line["period"]["end"] for line in invoice["lines"]["data"])`, and '
                    "correct the dates that are already stored. Never move a date back: the "
                    "event of an older invoice may come last."
                ),
                doubt=_doubt(write, column, value) or flow.doubt(write),
                is_guess=is_record,
                detail=column,
            )


def _looks_back(flow: Flow, value: Value) -> bool:
    return any(
        getattr(atom, "path", ())[-1:] == ("period_end",)
        and "invoice" in held_ids.owners(flow, atom)
        and not _is_of_next_invoice(atom)
        for atom in sources(value)
    )


def _is_of_next_invoice(atom: Value) -> bool:
    """The period that the next invoice will look back on is the one that runs now."""
    call = getattr(atom, "step", None)
    return isinstance(call, StripeCall) and call.method.name in _PREVIEWS


def _looks_ahead(atom: Value) -> bool:
    path = getattr(atom, "path", ())
    is_from_stripe = provenance.event_paths(atom) or provenance.fetched_fields(atom)
    return bool(is_from_stripe) and (path[-2:] == ("period", "end") or "current_period_end" in path)


def _records_invoice(flow: Flow, write: Effect, beside: list[Value]) -> bool:
    """Whether the row, or a document in it, stands for this one invoice."""
    own = write.values.values() if write.kind is Kind.INSERT and not write.where else ()
    made = getattr(write.row, "step", None)
    own = made.values.values() if isinstance(made, Effect) and made.kind is Kind.INSERT else own
    given = Seq((*own, *beside, *provenance.keys(write)))
    return any(held_ids.names(flow, each, "invoice") for each in given.items) or any(
        getattr(each, "path", ())[-1:] == ("number",) for each in sources(given)
    )


def _doubt(write: Effect, column: str, value: Value) -> str:
    label = work.column_label(write, column)
    if guesses.is_about_past_billing(label) and not guesses.is_expiry(column):
        return f"By its name, `{label}` may only say what has been billed."
    sums = (each for each in parts(value) if isinstance(each, Term) and each.op == "+")
    if not all(any(map(_is_grace, each.args)) for each in sums):
        return "What is added to it may be a whole period."
    return ""


def _is_grace(value: Value) -> bool:
    if isinstance(value, Ref) and value.last == "timedelta":
        days = value.argument(0, "days", "hours")
        return days is not None and any(each < _SHORTEST_MONTH for each in numbers(days))
    seconds = [
        number for each in parts(value) if isinstance(each, Const) for number in numbers(each)
    ]
    return bool(seconds) and not sources(value) and prod(seconds) < _SHORTEST_MONTH * _DAY
