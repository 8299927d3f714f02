"""An amount is multiplied by 100 for a currency that has no cents."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.checks.rule import Rule
from stripelint.delivery import suppositions
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import StripeCall, Test
from stripelint.graph.values import (
    ClientInput,
    Const,
    Record,
    Ref,
    Seq,
    Setting,
    Term,
    Union,
    Unknown,
    Value,
    derived,
    options,
    parts,
    sources,
    text_of,
)
from stripelint.interpreter.floats import is_hundred
from stripelint.libraries.stripe import payments

RULE = Rule("PAY605", "zero-decimal-amount", Severity.ERROR)
_IN_PAYMENTS_CURRENCY = ("Refund.create", "PaymentIntent.capture")
_KEEPS_SCALE = ("int", "round", "float", "abs", "max", "min", "+", "-")


def check(integration: Integration) -> Iterator[Finding]:
    priced = [each for _, call in integration.calls for each, _ in _priced(call)]
    codes = {(text_of(each) or "").lower() for each in priced}
    sole = priced[0] if len(codes) == 1 and all(codes) else None
    for flow, call in integration.calls:
        for currency, amount in _priced(call, sole):
            product = _hundredfold(amount)
            # Paths that were kept apart each make the call, one of them with the plain amount.
            alike = (a for c in flow.of(StripeCall) if c.site == call.site for _, a in _priced(c))
            if product is None or (sources(currency) and not all(map(_hundredfold, alike))):
                continue
            known = [
                c for c in _codes(integration, flow, currency) if _gets(flow, call, currency, c)
            ]
            if not (known or (sources(currency) and _gets(flow, call, currency, "jpy"))):
                continue
            code = next(iter(known), "jpy").upper()
            made = (u.site for u in flow.run.uses if u.how == "scale" and u.subject == product)
            yield RULE.finding(
                next(made, call.site),
                f"An amount in {code} is sent a hundred times too large: it has no cents.",
                flow=flow,
                through=call,
                sequence=[
                    f"The price is 500 {code}, and the code multiplies it by 100.",
                    f"Stripe counts {code} in whole units, so it takes 50,000.",
                ],
                fix=(
                    f"Send {code} as whole units. Where the currency varies, multiply by 1 for "
                    f"{', '.join(sorted(payments.ZERO_DECIMAL)).upper()}, and by 100 for the rest. "
                    "Convert amounts that come back from Stripe by the same factor."
                ),
                doubt="" if known else "The currency is not known, and may always have cents.",
                is_guess=bool(sources(currency)),
            )


def _priced(call: StripeCall, sole: Value | None = None) -> Iterator[tuple[Value, Value]]:
    """Each amount, with the currency that stands beside it or else the project's `sole` one."""
    amount = call.params.get("amount") or call.params.get("amount_to_capture")
    if sole and amount and call.method.name in _IN_PAYMENTS_CURRENCY:
        yield sole, amount
    sent = Seq(tuple(value for key, value in call.params.fields if key != "metadata"))
    for each in (call.params, *parts(sent)):
        if isinstance(each, Record) and (currency := each.get("currency")):
            yield from ((currency, value) for key, value in each.fields if key in payments.AMOUNTS)


def _hundredfold(value: Value) -> Term | None:
    """The multiplication by 100 that a value has been through, on every path."""
    match value:
        case Union():
            products = [_hundredfold(each) for each in value.options]
            return products[0] if all(products) else None
        case Term(op="*") if any(map(is_hundred, value.args)):
            return None if any(map(_is_in_hundreds, value.args)) else value
        case Term() if value.op in (*_KEEPS_SCALE, "*"):
            return next(filter(None, map(_hundredfold, value.args)), None)
        case Ref(args=(first, *_)) if value.package in ("decimal", "math"):
            return _hundredfold(first)
    return None


def _is_in_hundreds(value: Value) -> bool:
    """`round(price / 100) * 100` only rounds, and `quantity * 100` is a price of 100."""
    if isinstance(value, Term | Ref) and value.args:
        if isinstance(value, Ref) or value.op in ("int", "round"):
            return _is_in_hundreds(value.args[0])
        return value.op in ("/", "//") and is_hundred(value.args[1])
    names = (value.name,) if isinstance(value, ClientInput | Unknown) else ()
    return any(map(guesses.counts_goods, (*names, *getattr(value, "path", ()))[-1:]))


def _codes(integration: Integration, flow: Flow, currency: Value) -> list[str]:
    """The currencies without cents that a value may be, as the project spells them."""
    values = [
        each.default or each if isinstance(each, Setting) else each for each in options(currency)
    ]
    texts = [text_of(part) or "" for each in values for part in parts(each)]
    if any(not isinstance(each, Setting) for each in sources(currency)):
        # Choices, enums and tables of prices, in the files that the flow rests on.
        for path in sorted(flow.files):
            if module := integration.program.module(path):
                texts += (text for unit in module.body for text in unit.strings)
        texts += sorted(text for function in flow.run.entered for text in function.strings)
    return [text for text in dict.fromkeys(texts) if text.lower() in payments.ZERO_DECIMAL]


def _gets(flow: Flow, call: StripeCall, currency: Value, code: str) -> bool:
    """Whether the tests on the currency let this one through to the call."""

    def reaches(spelling: str) -> bool:
        # A change of case keeps only the sources.
        forms = (*sources(currency), derived(currency)) if sources(currency) else ()
        return call in suppositions.reached(flow, dict.fromkeys(forms, Const(spelling)).get)

    tested = {text_of(part) for test in flow.of(Test) for part in parts(test.value)}
    return all(map(reaches, [e for e in (code.lower(), code.upper()) if e in tested] or [code]))
