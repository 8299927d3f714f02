"""A route deletes a subscriber, and leaves the subscription running."""

import re
from collections.abc import Iterator

from stripelint import guesses
from stripelint.checks.rule import Rule
from stripelint.delivery import on_demand, places, provenance, subscribers
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.entrypoints.entries import classify
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Effect, Resource
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.program import Definition

RULE = Rule("PAY609", "deleted-account-still-billed", Severity.WARNING)
_SIGNAL = re.compile(rb"(?:pre|post|before|after)_delete")
_DELETING = re.compile(r"(?i)a?delete(_one|_many|_item|_instance|_user)?$|\s*delete\s+from")


def check(integration: Integration) -> Iterator[Finding]:
    held = subscribers.holders(integration)
    tables = {
        name: place
        for place in subscribers.places(integration, held)
        for name in _names(integration, place[0])
    }
    deleters = [each for name in tables for each in _deleters(integration, name)]
    for flow in on_demand.entering(integration, deleters):
        for step in _deletions(flow):
            name = step.resource.key
            if (
                name not in tables
                or subscribers.ends_one(flow)
                or subscribers.is_asked(flow, step, held)
            ):
                continue
            resource, column = tables[name]
            if _is_passed_on(flow, column) or _is_cancelled_by_signal(integration):
                continue
            label = f"{resource.label}.{column}"
            yield RULE.finding(
                places.in_route(flow, step, integration.flows),
                f"A deleted customer is still billed: nothing cancels `{label}`.",
                flow=flow,
                through=step,
                sequence=[
                    "A subscriber's account is deleted through this route.",
                    "Stripe is not told, and charges them at each renewal.",
                    "They can no longer sign in to cancel, and the events match no row.",
                ],
                fix=(
                    "If the subscription has not ended, call `Subscription.cancel` before the "
                    "deletion, and keep the row if that call fails. The handler of "
                    "`customer.subscription.deleted` must then accept that the row is gone."
                ),
                doubt=subscribers.unseen(flow, step),
                is_guess=True,
                cause=RULE.cause(flow),
            )


def _names(integration: Integration, holder: Resource) -> list[str]:
    """The table that holds the id and, if that is no account itself, the one that owns its rows."""
    if holder.model:
        fields = [
            name for unit in holder.model.definition.body for name in (*unit.binds, *unit.words)
        ]
    else:
        effects = (e for f in integration.flows for e in f.of(Effect) if e.resource == holder)
        fields = [name for e in effects for name in (*e.values, *(w.column for w in e.where))]
    fields = ["user" if name == "AUTH_USER_MODEL" else name.removesuffix("_id") for name in fields]
    owners = {Resource(name).key for name in fields if guesses.is_tenant(name)}
    # The row of a team goes on without any one of its users.
    is_owned = len(owners) == 1 and not guesses.is_group(holder.label)
    return [holder.key, *(owners if is_owned else ())]


def _deleters(integration: Integration, table: str) -> Iterator[Definition]:
    """The functions that name a table near a deletion. Only running them tells what they delete."""
    name = "_?".join(table.removesuffix("y")) + r"(?:y|ies|s)?\b"
    near = re.compile(
        rf"(?is)(?:{name}(?!\s*[=:]|\.id).{{0,400}}?delete|delete.{{0,40}}?{name})".encode()
    )
    project = integration.project
    for path in project.containing("delete", ignore_case=True):
        if (
            guesses.is_migration(path)
            or guesses.is_tooling(path)
            or not near.search(project.bare(path))
        ):
            continue
        for each in integration.program.definitions(path):
            spelled = (*each.function.words, *each.function.strings)
            is_named = re.search(name, " ".join((each.function.qualname, *spelled)), re.IGNORECASE)
            if is_named and any(map(_DELETING.match, spelled)):
                yield each


def _deletions(flow: Flow) -> Iterator[Effect]:
    """Those of rows that were there before the request."""
    for each in flow.of(Effect):
        is_new = any(map(provenance.varies, provenance.keys(each)))
        if each.kind is Kind.DELETE and each in flow.ordinary and not is_new:
            yield each


def _is_passed_on(flow: Flow, column: str) -> bool:
    """Whether the id, or the customer's, is left in a queue or a table for something to cancel."""
    given = (
        v
        for e in flow.of(Effect)
        if e.kind in (Kind.INSERT, Kind.ENQUEUE, Kind.BACKGROUND, Kind.HTTP)
        for v in e.values.values()
    )
    return any(
        name == column or "customer" in guesses.words(name)
        for v in given
        for _, name in provenance.stored_columns(v)
    )


def _is_cancelled_by_signal(integration: Integration) -> bool:
    program = integration.program
    return any(
        subscribers.ends_one(flow)
        for path in integration.project.matching(_SIGNAL)
        for each in program.definitions(path)
        if {"instance", "target"} & {param.name for param in each.function.params}
        for flow in on_demand.flows_of(integration, classify(program, each))
    )
