"""Where the amounts that are sent to Stripe come from."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.checks.amounts import admission, returns
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.graph.steps import Effect, StripeCall, Test
from stripelint.graph.values import (
    ClientInput,
    Const,
    Path,
    Payload,
    Record,
    Ref,
    Seq,
    Term,
    Truncated,
    Union,
    Value,
    literals,
    parts,
    sources,
    sources_of,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stripe import payments


def amounts(value: Value) -> Iterator[Value]:
    """The values of the amount parameters, at any depth."""
    if isinstance(value, Record):
        for key, inner in value.fields:
            if key in payments.AMOUNTS or str(key).endswith("[unit_amount]"):
                yield inner
            elif key != "metadata":
                yield from amounts(inner)
    elif isinstance(value, Seq | Union):
        for inner in value.items if isinstance(value, Seq) else value.options:
            yield from amounts(inner)


def client_prices(flow: Flow) -> Iterator[tuple[StripeCall, str]]:
    for call in flow.of(StripeCall):
        is_donation = text_of(call.params.get("submit_type")) == "donate"
        if call.method.name not in payments.SETS_PRICE or is_donation:
            continue
        for field in dict.fromkeys(f for each in amounts(call.params) for f in _price_fields(each)):
            is_checked = any(_checks(t, field) and flow.decides(t, call) for t in flow.of(Test))
            if not (is_checked or _is_servers(flow, field)):
                yield call, field


def _is_servers(flow: Flow, field: str) -> bool:
    """Whether the code puts its own value in the request's data, or a serializer puts a row."""
    if any((use.how, use.name) == ("overwrite", field) for use in flow.run.uses):
        return True
    # What the client sent is read from that mapping by a key, never as an attribute.
    entered = flow.run.entered
    return any("validated_data" in each.words for each in entered) and not any(
        field in each.strings for each in entered
    )


def _price_fields(amount: Value) -> list[str]:
    """The request's fields that are the amount. In a product, a name tells it from a count."""
    names = returns.client_names(amount) if not _has_stored_floor(amount) else []
    named = [n for n in names if guesses.is_amount(n) and "id" not in guesses.words(n)]
    return named or (names if _is_verbatim(amount) else [])


def _has_stored_floor(amount: Value) -> bool:
    """With `max(offer, product.price)`, the client can only pay more."""
    greatest = (each for each in parts(amount) if isinstance(each, Term) and each.op == "max")
    floors = (arg for each in greatest for arg in each.args if not returns.client_names(arg))
    return any(any(provenance.stored_columns(each)) for each in floors)


def _is_verbatim(value: Value) -> bool:
    """Whether it is what the client sent, at most converted to a number or to cents."""
    if isinstance(value, Term) and value.op in ("int", "float", "decimal", "round", "*"):
        rest = [each for each in value.args if each != Const(100)]
        return len(rest) == 1 and _is_verbatim(rest[0])
    if isinstance(value, Ref) and value.name == "decimal.Decimal()":
        return any(map(_is_verbatim, value.args))
    return isinstance(value, ClientInput | Payload)


def doubt(integration: Integration, flow: Flow, call: StripeCall, field: str) -> str:
    """Why the payer may be meant to choose the amount."""
    if _buys_in_proportion(integration, flow, call, field):
        return "What is granted seems to follow the amount, so a lower price buys less."
    if "card_present" in map(text_of, literals(call.params.get("payment_method_types"))):
        return "The card is read in person, so it may be staff who enter the amount."
    if _is_for_staff(flow, call):
        return "By its names, only staff may use this route."
    if _is_checked_when_paid(integration, flow, field):
        return "A handler compares what was paid with a stored amount."
    if guesses.is_count(field):
        return f"By its name, `{field}` may be how many are bought."
    if _names_its_own_credit(integration, flow, call, field):
        return ""
    if _is_voluntary(flow, call) or guesses.is_voluntary(field):
        return "By its names, this may be a donation or a top-up."
    return "Nothing was found that this payment buys." if _buys_nothing(flow, call) else ""


def _is_for_staff(flow: Flow, call: StripeCall) -> bool:
    tests = (each.value for each in flow.of(Test) if each.outcome and flow.decides(each, call))
    flags = (name for each in tests for name in getattr(each, "path", ())[-1:])
    view = flow.entry.definition
    return any(map(guesses.is_for_staff, (*flags, *(admission.required_by(view) if view else ()))))


def _is_checked_when_paid(integration: Integration, flow: Flow, field: str) -> bool:
    """A column that the route fills with the client's own amount proves nothing."""
    written = (each for effect in flow.of(Effect) for each in effect.values.items())
    own = {column for column, value in written if field in returns.client_names(value)}
    return any(
        any(
            (provenance.own_path(e) or ("",))[0] in payments.AMOUNTS_PAID
            for e in sources(test.value)
        )
        and any(column not in own for _, column in provenance.stored_columns(test.value))
        and any(paid.decides(test, step) for step in paid.work)
        for paid in integration.deliveries
        if paid.is_payment_success
        for test in paid.of(Test)
    )


def _buys_in_proportion(integration: Integration, flow: Flow, call: StripeCall, field: str) -> bool:
    """Whether the amount decides a credit, and the client names no goods beside it."""
    tags = call.params.get("metadata")
    tagged = tags.fields if isinstance(tags, Record) else ()
    others = (key for key, value in tagged if {*returns.client_names(value)} - {field})
    if not all(guesses.is_owner_id(str(key)) for key in others):
        return False
    own = {key: value for key, value in tagged if field in returns.client_names(value)}
    # It may wait in a row of its own until the payment comes.
    rows = (each for each in flow.of(Effect) if each.kind is Kind.INSERT)
    stored = ((c, v) for row in rows for c, v in row.values.items() if not guesses.is_amount(c))
    noted = [*own.items(), *((c, v) for c, v in stored if returns.client_names(v) == [field])]
    if any(_is_converted(value) or guesses.is_balance(str(key)) for key, value in noted):
        return True
    return any(
        path[-1] in own or path[0] in payments.AMOUNTS_PAID for path in _credited(integration)
    )


def _names_its_own_credit(
    integration: Integration, flow: Flow, call: StripeCall, field: str
) -> bool:
    """Whether the client says, apart from the amount, how much is credited. That is no top-up."""
    tags, credited = call.params.get("metadata"), _credited(integration)
    if not isinstance(tags, Record) or any(path[0] in payments.AMOUNTS_PAID for path in credited):
        return False
    priced = {name for each in amounts(call.params) for name in returns.client_names(each)}
    tested = [returns.client_names(each.value) for each in flow.of(Test)]
    return any(
        name not in priced and not any({name, field} <= {*each} for each in tested)
        for key, value in tags.fields
        if ("metadata", key) in credited
        for name in returns.client_names(value)
    )


def _credited(integration: Integration) -> list[Path]:
    """The fields of a payment that decide what a handler credits for it."""
    paid = (each for each in integration.deliveries if each.is_payment_success)
    credits = (value for each in paid for effect in each.of(Effect) for value in _credits(effect))
    paths = (provenance.own_path(atom) for each in credits for atom in sources(each))
    return [path for path in paths if path]


def _credits(effect: Effect) -> Iterator[Value]:
    """What is added to a balance, or is the worth of a new voucher or lot of credits."""
    for column in work.incremented(effect):
        # A sum of takings is no credit to the payer.
        if guesses.is_balance(column) or _is_at_a_rate(work.overwritten(effect)[column]):
            yield work.overwritten(effect)[column]
    if effect.kind is Kind.INSERT and guesses.is_stored_value(effect.resource.label):
        yield from effect.values.values()


def _is_at_a_rate(value: Value) -> bool:
    is_scaled = isinstance(value, Term) and value.op in ("*", "/", "//")
    args = getattr(value, "args", ())
    return (is_scaled and Const(100) not in args) or any(map(_is_at_a_rate, args))


def _is_converted(value: Value) -> bool:
    """Whether it is worked out at some rate, and is not just the amount in cents or in dollars."""
    if isinstance(value, Term) and value.op in ("*", "/", "//"):
        rates = [each for each in value.args if not returns.client_names(each)]
        if any(each != Const(100) for each in rates):
            return True
    return any(map(_is_converted, (*getattr(value, "args", ()), *getattr(value, "options", ()))))


def _buys_nothing(flow: Flow, call: StripeCall) -> bool:
    """Whether no sign ties a payment to goods, so that any amount may be as good as another."""
    params, tags = call.params, call.params.get("metadata")
    if isinstance(tags, Record):
        is_tagged = bool(tags.rest) or not all(guesses.is_owner_id(str(k)) for k, _ in tags.fields)
    else:
        is_tagged = bool(sources(tags))
    is_looked_up = any(
        each.kind in (Kind.READ, Kind.SET) and not guesses.is_owner(each.resource.label)
        for each in flow.of(Effect)
    )
    is_described = params.rest or any(map(params.get, ("line_items", "description")))
    return not (is_tagged or is_looked_up or is_described)


def _checks(test: Test, field: str) -> bool:
    """Whether a test holds the client's amount against a stored one, or a list of prices."""
    value = test.value
    is_listed = (
        isinstance(value, Term)
        and value.op in ("in", "not in", "==", "!=")
        and any(each.value for each in literals(value.args[1]))
    )
    return field in returns.client_names(value) and (
        is_listed or bool(provenance.stored_columns(value))
    )


def _is_voluntary(flow: Flow, call: StripeCall) -> bool:
    spelled = [each.name for each in call.context.calls]
    spelled += [text for function in flow.run.entered for text in function.strings]
    return guesses.is_about_voluntary(flow.entry.path) or any(map(guesses.is_voluntary, spelled))


def truncations(
    integration: Integration, flow: Flow
) -> Iterator[tuple[Truncated, StripeCall | None]]:
    meant = {cut for call in flow.of(StripeCall) for cut in _meant_cuts(call)}
    for call in flow.of(StripeCall):
        cuts = (each for each in sources_of(amounts(call.params)) if each not in meant)
        yield from ((cut, call) for cut in cuts if isinstance(cut, Truncated))
    # An amount in cents that is stored, or handed to the client to pay, is as wrong.
    for cut, name in flow.run.truncations:
        site = cut.site
        is_service = site.path in integration.stripe_files and (
            flow.entry.is_certain or not guesses.is_tooling(site.path)
        )
        if guesses.is_charged_amount(name) and is_service and cut not in meant:
            yield cut, None


def _meant_cuts(call: StripeCall) -> Iterator[Value]:
    """Each `int(x) * 100` whose currency allows no cents, or to which the cents are added."""
    currencies = (each.get("currency") for each in parts(call.params) if isinstance(each, Record))
    is_whole = any((text_of(each) or "").lower() in payments.WHOLE_HUNDREDS for each in currencies)
    for amount in amounts(call.params):
        is_mended = any(isinstance(each, Term) and each.op == "%" for each in parts(amount))
        if is_whole or is_mended:
            yield from (e for e in sources(amount) if isinstance(e, Truncated) and e.is_early)
