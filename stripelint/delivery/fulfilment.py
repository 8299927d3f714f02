"""What is handed out for a payment, and whether the payment was checked first."""

from collections.abc import Iterator
from dataclasses import dataclass

from stripelint import guesses
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Effect, Step, StripeCall, Test, Unresolved
from stripelint.graph.values import (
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
    files = frozenset(path for each in checkouts for path in each.flow.run.files)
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
    return any(work.is_work(step) or isinstance(step, Unresolved) for step in flow.steps)


def tells_payment(value: Value) -> bool:
    fetched = provenance.fetched_fields(value)
    return "payment_status" in provenance.snapshot_fields(value) or not {
        "payment_status",
        "status",
        "paid",
    }.isdisjoint(fetched)


def payment_tests(flow: Flow) -> list[Test]:
    return [test for test in flow.of(Test) if tells_payment(test.value)]


def fulfilments(flow: Flow) -> Iterator[Effect]:
    """The steps that do more than link ids, or mirror what Stripe says about the payment."""
    mirrored = {
        effect.resource.key
        for effect in flow.of(Effect)
        for column, value in effect.values.items()
        if column in ("status", "state") and tells_payment(value)
    }
    tested = {
        column for test in flow.of(Test) for _, column in provenance.stored_columns(test.value)
    }
    for effect in flow.of(Effect):
        if (
            effect.resource.key not in mirrored
            and work.is_work(effect)
            and (_fulfils(effect) or _moves_on(effect, tested))
            and not _mirrors_session(effect)
            and not provenance.backs_up_fetched(flow.of(Effect), effect)
        ):
            yield effect


def _mirrors_session(effect: Effect) -> bool:
    """A record of the session that says "completed" is right, paid or not."""
    said = {str(each.value) for each in literals(effect.values.get("status"))}
    return (
        bool(said)
        and said <= {"complete", "completed"}
        and guesses.is_session_record(work.record_name(effect))
        and [*work.grants(effect)] == ["status"]
    )


def _moves_on(effect: Effect, tested: set[str]) -> bool:
    """A word written to a column that the handler also tests is a state, in any language."""
    words = (
        text_of(value)
        for column, value in work.overwritten(effect).items()
        if column in tested and not guesses.holds_state(column)
    )
    return any(word and word != "stripe" and not guesses.is_waiting_state(word) for word in words)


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
    is_entitled = any(map(guesses.is_entitlement, states))
    # Storing the payment's status beside the plan does not hold the plan back.
    if any(map(tells_payment, states.values())):
        return is_entitled and effect.kind is Kind.SET
    is_new_row = effect.kind is Kind.INSERT and (
        effect.conflict is Conflict.ERROR or not guesses.is_link(effect.resource.label)
    )
    # A row filled in field by field from whatever Stripe sent is a mirror.
    is_new_row &= ANY_COLUMN not in effect.values or effect.store == tables.SQL.name
    return is_entitled or (is_new_row and not guesses.is_owner(effect.resource.label))


def unpaid_fulfilments(flow: Flow) -> Iterator[Effect]:
    tests = payment_tests(flow)
    for effect in sorted(fulfilments(flow), key=lambda each: not any(work.grants(each))):
        standing = flow.gates(tests, effect)
        # A helper may fold several tests into one answer, which hides which arm is which.
        if not any(
            flow.precedes(t, effect) and t.site.function != effect.site.function for t in tests
        ) and flow.path(effect, standing | flow.faults):
            yield effect


def skips_unpaid(flow: Flow) -> Iterator[tuple[Test, Step]]:
    """Each step that is not taken for an unpaid session, after the test that sees to that."""
    tests = [
        t
        for t in payment_tests(flow)
        if "payment_status"
        in (*provenance.snapshot_fields(t.value), *provenance.fetched_fields(t.value))
    ]
    # A getter's own test for `None` decides too, but is further from the dispatch.
    skipped = [*flow.work]
    for test in sorted(tests, key=lambda each: len(each.context.calls)):
        yield from ((test, step) for step in skipped if flow.decides(test, step))
        skipped = [step for step in skipped if not flow.decides(test, step)]
