"""What is written down when a call that moves money ends with no answer."""

from collections.abc import Iterator
from dataclasses import dataclass

from stripelint import guesses
from stripelint.delivery import money, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.delivery.states import words
from stripelint.graph.steps import Catch, Effect, Failure, Step, StripeCall, Test
from stripelint.graph.values import ANY_EXCEPTION, Result, Scalar, Value, is_true, literals, sources
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stripe import payments

_REFUSALS = {"CardError", "InvalidRequestError"}
_BROAD = {"StripeError", *ANY_EXCEPTION}


@dataclass(frozen=True, slots=True)
class Misread:
    """An error of unknown outcome, written down as a failure."""

    call: StripeCall
    catch: Catch
    write: Effect
    doubt: str

    @property
    def takes_refusals(self) -> bool:
        return _takes_refusals(self.call, self.catch)


def misread(integration: Integration, flow: Flow) -> Iterator[Misread]:
    looks: set[Step] = {t for t in flow.of(Test) if provenance.concerns_exception(t.value)}
    looks |= set(flow.of(StripeCall))
    writes = [s for s in flow.possible_work if isinstance(s, Effect) and work.is_write(s)]
    for failure in flow.of(Failure):
        call = failure.step
        if not isinstance(call, StripeCall) or not (
            money.moves_at_once(call) or call.method.name in payments.COLLECTS
        ):
            continue
        # What is also written after the call has succeeded is about something else.
        regardless = flow.reachable({*flow.faults, *looks, *flow.of(Catch)}, call)
        settled = [each for each in writes if each in regardless]
        for write in writes:
            path = flow.path(write, looks, failure) or []
            catches = [step for step in path if isinstance(step, Catch)]
            is_alike = any((w.site, w.values) == (write.site, write.values) for w in settled)
            if not catches or is_alike:
                continue
            # The clauses before the last only pass the error on.
            catch = catches[-1]
            undone = _undone(flow, call, write)
            if (
                _says_failed(write, settled)
                or not all(map(guesses.is_bookkeeping, undone))
                or not _in_key(call).isdisjoint(undone)
                or _as_declined(integration, write)
                or _deletes_subject(call, write)
            ):
                yield Misread(call, catch, write, flow.doubt(write))
            elif (undone or _is_outcome(flow, call, write, settled)) and _takes_refusals(
                call, catches[0]
            ):
                doubt = "What is written may mean that the outcome is not known yet."
                yield Misread(call, catch, write, doubt)


def _takes_refusals(call: StripeCall, catch: Catch) -> bool:
    """A clause that leaves them to another was written with the unknown outcomes in mind."""
    if not _REFUSALS.isdisjoint(catch.names):
        return True
    is_broad = not catch.names or not _BROAD.isdisjoint(catch.names)
    return is_broad and _REFUSALS.isdisjoint(call.context.catches)


def _fixed(write: Effect) -> dict[str, Value]:
    """What is written whichever error it was."""
    return {c: v for c, v in write.values.items() if not provenance.concerns_exception(v)}


def _deletes_subject(call: StripeCall, write: Effect) -> bool:
    """Whether it deletes the row that the call was made for."""
    given = {
        a.step for a in (*provenance.inputs(call), *sources(call.key)) if isinstance(a, Result)
    }
    picked = (atom.step for atom in provenance.inputs(write) if isinstance(atom, Result))
    return write.kind is Kind.DELETE and any(
        each in given and isinstance(each, Effect) and each.resource.key == write.resource.key
        for each in picked
    )


def _columns(effects: list[Effect]) -> set[tuple[str, str]]:
    return {(each.resource.key, column) for each in effects for column in each.values}


def _says_failed(write: Effect, settled: list[Effect]) -> bool:
    """Whether it raises such a flag, or puts such a word where a state or a success is kept."""
    return any(
        guesses.is_decline(column) if is_true(each) else guesses.is_decline(str(each.value))
        for column, value in _fixed(write).items()
        if guesses.holds_state(column)
        or is_true(value)
        or (write.resource.key, column) in _columns(settled)
        for each in literals(value)
        if not _is_sentence(each.value) or guesses.holds_state(column)
    )


def _is_sentence(word: Scalar) -> bool:
    return isinstance(word, str) and " " in word


def _in_key(call: StripeCall) -> set[str]:
    return {column for _, column in provenance.stored_columns(call.key)} if call.key else set()


def _undone(flow: Flow, call: StripeCall, write: Effect) -> set[str]:
    """The columns in which it gives back what the call took, or counts a decline into its key."""
    taken = {
        column
        for each in flow.of(Effect)
        if each.resource.key == write.resource.key and flow.precedes(each, call)
        for column in work.incremented(each)
    }
    return (taken | _in_key(call)).intersection(work.incremented(write))


def _said(effect: Effect) -> set[tuple[str, str, Scalar]]:
    """Each fixed value that is written, with its table and column."""
    return {(effect.resource.key, c, w) for c, v in _fixed(effect).items() for w in words(v)}


def _as_declined(integration: Integration, write: Effect) -> bool:
    """Whether it writes what the handlers write only when Stripe says that a payment failed."""
    on_failure: set[tuple[str, str, Scalar]] = set()
    otherwise: set[tuple[str, str, Scalar]] = set()
    for flow in integration.deliveries:
        is_failure = bool(flow.types) and all(each.endswith("failed") for each in flow.types)
        for effect in flow.of(Effect):
            if effect in flow.ordinary:
                (on_failure if is_failure else otherwise).update(_said(effect))
    # A state that lets the payment be tried again is as right after a timeout as after a decline.
    said = (each for each in _said(write) if not guesses.is_undecided(str(each[2])))
    return not (on_failure - otherwise).isdisjoint(said)


def _is_outcome(flow: Flow, call: StripeCall, write: Effect, settled: list[Effect]) -> bool:
    """Whether it puts a new word or flag on a row, or where a success is recorded."""
    earlier = {s for each in flow.of(Effect) if flow.precedes(each, call) for s in _said(each)}
    return any(
        (write.kind is Kind.SET or (table, column) in _columns(settled))
        and word is not False
        and not _is_sentence(word)
        for table, column, word in _said(write) - earlier
    )
