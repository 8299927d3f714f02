"""Signs, from the words in a function, that it is worth running."""

from __future__ import annotations

import re
from collections.abc import Iterator

from stripelint import guesses
from stripelint.entrypoints import entries
from stripelint.entrypoints.entries import classify
from stripelint.graph.entries import Entry, Role
from stripelint.interpreter import scopes
from stripelint.interpreter.program import Definition, Program, spellings
from stripelint.libraries import http
from stripelint.libraries.stripe import payments
from stripelint.libraries.stripe.stripe_api import is_stripe_type
from stripelint.libraries.web import frameworks
from stripelint.syntax import ir

_RETURN_ROUTE = re.compile(
    rb"(?:def |class |[\"']/)\S{0,80}(?:[Ss]uccess|[Cc]onfirm|[Tt]hank|[Cc]omplete)"
)
_PAYMENT_REFERENCE = re.compile(
    rb"payment_intent|checkout[-_/]s|payment[-_/]success|session_id[\"']"
)
_RELEVANT = re.compile(r"stripe|hook|checkout|session_id|payment|paid|signature|\bevent(_type)?\b")
_RESOURCES = frozenset(
    "Charge PaymentIntent Refund Transfer Payout Topup InvoiceItem Subscription Session Customer "
    "charges payment_intents refunds transfers payouts invoice_items subscriptions sessions "
    "customers".split()
)
_DJSTRIPE_METHODS = frozenset(name.partition(".")[2] for name in payments.DJSTRIPE_CALLS)
_METHODS = frozenset(
    "create create_async create_reversal create_balance_transaction retrieve retrieve_async "
    "list list_async search modify confirm capture pay".split()
)


def is_relevant(entry: Entry) -> bool:
    """Whether a route could handle deliveries or payments, judging by what it mentions."""
    assert entry.definition
    function = entry.definition.function
    text = " ".join((function.qualname, *function.words, *function.strings)).lower()
    return (
        bool(_RELEVANT.search(text))
        or guesses.is_return_route(" ".join((function.name, *spellings(function.decorators))))
        or handles_events(function)
    )


def return_routes(program: Program) -> Iterator[Definition]:
    """Routes that the browser may call after paying. A trusting one never mentions Stripe."""
    about_payments = set(program.project.matching(_PAYMENT_REFERENCE))
    for path in program.project.matching(_RETURN_ROUTE):
        for each in program.definitions(path) if path in about_payments else ():
            spelled = " ".join((each.function.qualname, *spellings(each.function.decorators)))
            if guesses.is_return_route(spelled) and classify(program, each).role is Role.ROUTE:
                yield each


def calls_stripe(program: Program, definition: Definition) -> bool:
    function, path = definition.function, definition.path
    words = set(function.words)
    if not words.isdisjoint(("idempotency_key", "raw_request", "raw_request_async")) or any(
        "api.stripe.com" in s for s in function.strings
    ):
        return True
    if path not in program.stripe_files:
        return False
    if "djstripe" in entries.packages(program, path) and words & _DJSTRIPE_METHODS:
        return True
    if (
        "int" in words
        and any(map(guesses.is_charged_amount, words))
        and _scales(program, definition)
    ):
        return True
    if not words.isdisjoint(
        (*http.VERBS, "request", "urlopen")
    ) and path in program.project.containing("api.stripe.com"):
        return True
    imported = (node for node in program.imports(path) if _is_sdk(node))
    names_sdk = not words.isdisjoint({"stripe", "v1", *(node.target for node in imported)})
    has_method, has_resource = bool(words & _METHODS), bool(words & _RESOURCES)
    # The resource may be handed to a wrapper that calls the method, or the SDK held anywhere.
    return names_sdk + has_method + has_resource >= 2 and (has_method or "stripe" in words)


def is_script(program: Program, path: str) -> bool:
    module = program.module(path)
    return module is not None and any(
        not isinstance(unit.code[-1], ir.Function | ir.Class)
        and (
            (set(unit.words) & _METHODS and "stripe" in unit.words) or "query_params" in unit.words
        )
        for unit in module.body
        if unit.code
    )


def handles_events(function: ir.Function) -> bool:
    return (
        not payments.VERIFIERS.isdisjoint(function.words)
        or ("Event" in function.words and "construct_from" in function.words)
        or any(
            frameworks.SIGNATURE_HEADER.search(text)
            for text in (*function.strings, *function.words)
        )
        or any(is_stripe_type(text) for text in function.strings)
        or any(_ends_with_type(text) for text in function.strings if function.decorators)
    )


def _ends_with_type(text: str) -> bool:
    return entries.event_type_in(text) is not None


def is_registration(module: scopes.Namespace, unit: ir.Unit) -> bool:
    node = unit.code[-1] if unit.code else None
    if isinstance(node, ir.Function):
        named = {word for word in unit.words if word in module.binders}
        is_route = not frameworks.ROUTE_DECORATORS.isdisjoint(unit.words)
        return (
            bool(node.decorators)
            and not is_route
            and (bool(named) or any(map(is_stripe_type, unit.strings)))
        )
    return isinstance(node, ir.Call) and any(map(is_stripe_type, unit.strings))


def _is_sdk(node: ir.Import) -> bool:
    return node.level == 0 and node.module.partition(".")[0] == "stripe"


def _scales(program: Program, definition: Definition) -> bool:
    """Whether the number 100 is written in a function."""
    function = definition.function
    lines = program.project.text(definition.path).split("\n")
    return any("100" in line for line in lines[function.line - 1 : function.end_line])
