"""What is handed out for a payment, and whether the payment was checked first."""

from collections.abc import Iterator
from dataclasses import dataclass

from stripelint import guesses
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.states import States, words
from stripelint.graph.steps import Effect, StripeCall, Test, Unresolved
from stripelint.graph.values import (
    Object,
    Result,
    Seq,
    Site,
    Value,
    is_none,
    is_true,
    literals,
    options,
    sources,
    text_of,
)
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import tables
from stripelint.libraries.stores.clauses import ANY_COLUMN
from stripelint.libraries.stripe import payments


@dataclass(frozen=True, slots=True)
class Checkout:
    """One place where a Checkout session is created."""

    call: StripeCall
    flow: Flow

    @property
    def mode(self) -> str | None:
        return text_of(self.call.params.get("mode"))

    @property
    def allows_delay(self) -> bool | None:
        """Whether the customer may pick a method that settles days later."""
        params = self.call.params
        listed = params.get("payment_method_types") or params.get("allowed_payment_method_types")
        if self.mode == "setup":
            return False
        if listed is None:
            restricted = params.get("payment_method_configuration") or params.get(
                "excluded_payment_method_types"
            )
            return None if params.rest or restricted else True
        if any(map(is_none, options(listed))):
            return True
        methods = {each.value for each in literals(listed)}
        if methods & payments.DELAYED_METHODS:
            return True
        return False if methods and not sources(listed) else None


@dataclass(frozen=True, slots=True)
class Delay:
    """Why a customer may be able to pay by a method that settles days later."""

    evidence: list[tuple[Site, str]]
    files: frozenset[str]
    doubt: str = ""


def delayed_payments(checkouts: list[Checkout]) -> Delay | None:
    files = frozenset(path for each in checkouts for path in each.flow.files)
    if delaying := next((each for each in checkouts if each.allows_delay), None):
        return Delay(
            [(delaying.call.site, "this session does not rule out delayed methods")], files
        )
    if not checkouts:
        # Payment Links, and sessions made elsewhere, offer whatever the Dashboard has turned on.
        return Delay([], files)
    if all(each.allows_delay is False for each in checkouts):
        return None
    doubt = (
        "The payment methods on offer are not known. If all settle at once, set "
        "`instant-payment-methods-only`."
    )
    return Delay([], files, doubt)


def acts(flow: Flow) -> bool:
    return bool(flow.work or flow.of(Unresolved))


def tells_payment(value: Value) -> bool:
    fetched = {"payment_status", "status", *payments.PROGRESS}
    return (
        "payment_status" in provenance.snapshot_fields(value)
        or not fetched.isdisjoint(provenance.fetched_fields(value))
        or any(map(_is_listed_subscription, sources(value)))
    )


def _is_listed_subscription(value: Value) -> bool:
    """Whether Stripe lists a subscription at all follows from its status."""
    return (
        isinstance(value, Result)
        and isinstance(value.step, StripeCall)
        and value.step.method.name == "Subscription.list"
        and all(part.startswith("$") or part == "data" for part in value.path)
    )


def fulfilments(flow: Flow, states: States) -> Iterator[Effect]:
    return (effect for effect, doubt in handouts(flow, states) if not doubt)


def handouts(flow: Flow, states: States) -> Iterator[tuple[Effect, str]]:
    """The steps that do more than link ids or mirror what Stripe says, each with any doubt."""
    mirrored = {
        effect.resource.key
        for effect in flow.of(Effect)
        for column, value in effect.values.items()
        if column in ("status", "state") and tells_payment(value)
    }
    keys = {a.step for c in flow.of(StripeCall) for a in sources(c.key) if isinstance(a, Result)}
    for effect in flow.possible_work:
        if (
            not isinstance(effect, Effect)
            or effect.resource.key in mirrored
            or effect in keys
            or _keeps_an_object(effect)
            or work.only_links(effect)
            or provenance.backs_up_fetched(flow.of(Effect), effect)
            or _follows_payment(effect)
        ):
            continue
        if (_fulfils(effect) or _moves_on(flow, effect, states)) and not _mirrors_session(effect):
            yield effect, flow.doubt(effect) or _set_up(effect)
        elif (effect.kind is Kind.INSERT or _words(effect)) and not _waits(effect, states):
            yield effect, "By its names, this may only note that the session was completed."


def _keeps_an_object(effect: Effect) -> bool:
    """As a client is kept in memory for the next request."""
    kept = [each for value in effect.values.values() for each in options(value)]
    is_object = any(isinstance(each, Object) and each.cls for each in kept)
    return (
        effect.store == tables.MEMORY.name
        and is_object
        and not provenance.event_paths(Seq(tuple(provenance.keys(effect))))
    )


def _set_up(effect: Effect) -> str:
    if effect.conflict is Conflict.FETCH and not provenance.stems_from_event(effect):
        return "The row holds nothing from the event, so it may be no part of the purchase."
    return ""


def _follows_payment(effect: Effect) -> bool:
    """`plan = "pro" if subscription.status == "active" else "free"`"""
    granted = [effect.values.get(column) for column in work.grants(effect)]
    return bool(granted) and all(value and tells_payment(value) for value in granted)


def _words(effect: Effect) -> list[tuple[str, str]]:
    """Each column that is set to a fixed text, with that text."""
    written = work.overwritten(effect) if work.is_write(effect) else {}
    return [(c, word) for c, v in written.items() for word in words(v) if isinstance(word, str)]


def _waits(effect: Effect, states: States) -> bool:
    return any(states.is_before_payment(effect, column) for column in effect.values)


def _mirrors_session(effect: Effect) -> bool:
    """A record of the session that says "completed" is right, paid or not."""
    said = {str(each.value) for each in literals(effect.values.get("status"))}
    return (
        bool(said)
        and said <= {"complete", "completed"}
        and guesses.is_session_record(work.record_name(effect))
        and [*work.grants(effect)] == ["status"]
    )


def _moves_on(flow: Flow, effect: Effect, states: States) -> bool:
    """A word is a state, in any language, if the handler tests it, changes it or does no more."""
    tested = {name for test in flow.of(Test) for _, name in provenance.stored_columns(test.value)}
    is_alone = all(each.site == effect.site or work.only_links(each) for each in flow.work)
    return not _waits(effect, states) and any(
        (is_alone or column in tested or states.is_moved(effect.resource, column))
        and word != "stripe"
        and not guesses.is_waiting_state(word)
        for column, word in _words(effect)
    )


def _fulfils(effect: Effect) -> bool:
    flags = [column for column, value in effect.values.items() if is_true(value)]
    if (
        effect.kind is Kind.WORK
        or any(work.grants(effect))
        or not all(map(guesses.is_waiting_state, flags))
    ):
        return True
    states = {
        column: value for column, value in effect.values.items() if guesses.holds_state(column)
    }
    statuses = [value for column, value in states.items() if not guesses.is_entitlement(column)]
    if any(guesses.is_waiting_state(str(each.value)) for each in literals(Seq(tuple(statuses)))):
        return False
    given = (column for column, value in states.items() if not is_none(value))
    is_entitled = any(map(guesses.is_entitlement, given)) or any(
        map(provenance.is_date_ahead, work.overwritten(effect).values())
    )
    # Storing the payment's status beside the plan does not hold the plan back.
    if any(map(tells_payment, states.values())):
        return is_entitled and effect.kind is Kind.SET
    is_new_row = effect.kind is Kind.INSERT and (
        effect.conflict is Conflict.ERROR or not guesses.is_link(effect.resource.label)
    )
    # A row filled in field by field from whatever Stripe sent is a mirror.
    is_new_row &= ANY_COLUMN not in effect.values or effect.store == tables.SQL.name
    return is_entitled or (is_new_row and not guesses.is_owner(effect.resource.label))
