"""Amounts that are worked out in one place, kept in a column, and sent to Stripe from another."""

import re
from collections.abc import Iterator

from stripelint import guesses
from stripelint.checks import on_demand
from stripelint.checks.amounts import pricing
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.entrypoints.entries import classify
from stripelint.graph.steps import Effect, StripeCall
from stripelint.graph.values import Truncated, sources

_CUT = re.compile(rb"\b(?:int|floor|trunc)\([^\n]*\b100\b")


def truncations(integration: Integration) -> Iterator[tuple[Flow, Truncated, StripeCall]]:
    """Each cut on the way into such a column, with a call that sends the column."""
    sent = {
        (resource.key, column): call
        for _, call in integration.calls
        for amount in pricing.amounts(call.params)
        for resource, column in provenance.stored_columns(amount)
    }
    for flow in _cutting(integration, {column for _, column in sent}):
        for write in filter(work.is_write, flow.of(Effect)):
            for column, value in write.values.items():
                if call := sent.get((write.resource.key, column)):
                    cuts = (each for each in sources(value) if isinstance(each, Truncated))
                    yield from ((flow, cut, call) for cut in cuts)


def _cutting(integration: Integration, columns: set[str]) -> Iterator[Flow]:
    """The flows of the functions that name one of these columns, and may cut a product."""
    project, program = integration.project, integration.program
    for path in project.matching(_CUT) if columns else ():
        code = project.bare(path)
        is_near = any(each.encode() in code for each in columns)
        if not is_near or guesses.is_migration(path) or guesses.is_tooling(path):
            continue
        lines = [code.count(b"\n", 0, each.start()) + 1 for each in _CUT.finditer(code)]
        definitions = sorted(program.definitions(path), key=lambda each: each.function.line)
        for line in lines:
            for each in [d for d in definitions if d.function.line <= line][-1:]:
                spelled = " ".join((*each.function.words, *each.function.strings))
                if any(column in spelled for column in columns):
                    yield from on_demand.flows_of(integration, classify(program, each))
