"""A signature check that accepts old deliveries, or leaks through its timing."""

import math
from collections.abc import Iterator

from stripelint.checks import advice
from stripelint.checks.forgery import windows
from stripelint.checks.rule import Rule
from stripelint.delivery import authenticity
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.entries import Role
from stripelint.graph.steps import Verify

RULE = Rule("PAY105", "weak-signature-check", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        for verify in flow.of(Verify):
            # Another sender's scheme may have no timestamp. And what the SDK checks afterwards, no
            # earlier check of the project's own can weaken.
            if verify.other_header or (verify.how == "hmac" and _is_checked_again(flow, verify)):
                continue
            seconds = windows.window(flow, verify)
            lacks = {
                "age": seconds == math.inf,
                "window": windows.LONGEST < seconds < math.inf,
                "timing": not verify.constant_time,
            }
            fix = (
                "Pass `tolerance=300`, the SDK's usual five minutes."
                if verify.how == "sdk"
                else (
                    "Replace this check with `stripe.Webhook.construct_event`, which compares in "
                    "constant time and refuses timestamps over five minutes old. "
                    + advice.NOT_A_DICT
                )
            )
            if verify.context.detached or flow.entry.role is not Role.ROUTE:
                fix += " Check as the request arrives: an event that waited in a queue is too old."
            doubt = "" if authenticity.has_effects(flow) else "The handler changes nothing yet."
            for weakness in filter(lacks.get, lacks):
                message, *sequence = _ACCOUNTS[weakness]
                yield RULE.finding(
                    verify.site,
                    message.format(hours=seconds / 3600),
                    flow=flow,
                    through=verify,
                    sequence=sequence,
                    fix=fix,
                    doubt=doubt,
                    detail=weakness,
                )


def _is_checked_again(flow: Flow, verify: Verify) -> bool:
    by_sdk = {each for each in flow.of(Verify) if each.how == "sdk" and flow.precedes(verify, each)}
    return bool(by_sdk) and not flow.path(flow.possible_work, by_sdk, verify)


_ACCOUNTS = {
    "window": (
        "A captured delivery can be replayed for {hours:.0f} hours, where five minutes would do.",
        "Someone copies a signed delivery, from a log or a proxy.",
        "Hours later they post it again, and the signature still passes.",
        "Stripe signs each retry afresh, so no real delivery needs that long.",
    ),
    "age": (
        "A captured delivery can be replayed for ever: its timestamp is not checked.",
        "Someone copies a signed delivery, from a log or a proxy.",
        "Weeks later they post it again, and the signature still passes.",
    ),
    "timing": (
        "The signature is compared in a way whose timing gives it away.",
        "Someone posts guesses and times the refusals.",
        "A longer matching prefix takes longer, which reveals the signature piece by piece.",
    ),
}
