"""Runs code that the survey had no reason to run, for the one rule that asks about it.

These flows join no list of the integration's, so they change no other rule's verdict.
"""

import re
from collections.abc import Collection, Iterable

from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.entrypoints import callers
from stripelint.entrypoints.entries import classify
from stripelint.entrypoints.launch import launch
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import Step
from stripelint.interpreter.program import Definition
from stripelint.syntax import ir

MAX_LAYERS = 4
MAX_CLIMBED = 24
"""How many callers are looked at for each function, in all layers."""
_SUBSCRIPTIONS = ("Subscription", "SubscriptionItem", "subscriptions", "subscription_items")
_CHANGES = ("modify", "update", "cancel", "delete")
_CHANGING = re.compile(rf"\.(?:{'|'.join(_SUBSCRIPTIONS)})\.(?:{'|'.join(_CHANGES)})".encode())


def flows_of(integration: Integration, entry: Entry, way: Iterable[ir.Function] = ()) -> list[Flow]:
    """The survey's flows from an entry point, or else new ones that favour the functions given."""
    if known := next((each for each in integration.flows_of if each.site == entry.site), None):
        return integration.flows_of[known]
    if entry.site not in integration.on_demand:
        launch(integration.machine, entry, frozenset(way))
        flows = [Flow(entry, types, run) for types, run in entry.runs if run.steps]
        integration.on_demand[entry.site] = flows
    return integration.on_demand[entry.site]


def about_subscriptions(integration: Integration) -> list[Flow]:
    """The survey's flows, and those of the other functions that change or end a subscription."""
    program = integration.program
    entered = {function for flow in integration.flows for function in flow.run.entered}
    others = (
        each
        for path in integration.project.matching(_CHANGING)
        for each in program.definitions(path)
        if each.function not in entered and _spells_change(each.function)
    )
    flows = (flow for each in others for flow in flows_of(integration, classify(program, each)))
    return [*integration.flows, *flows]


def _spells_change(function: ir.Function) -> bool:
    names = {word.removesuffix("_async") for word in function.words}
    return not (names.isdisjoint(_SUBSCRIPTIONS) or names.isdisjoint(_CHANGES))


def homes(integration: Integration, steps: Iterable[Step]) -> list[Definition]:
    """The functions in which some steps are written."""
    places = dict.fromkeys((step.site.path, step.site.function) for step in steps)
    return [
        each
        for path, name in places
        for each in integration.program.definitions(path)
        if each.function.qualname == name
    ]


def entering(
    integration: Integration, targets: list[Definition], roles: Collection[Role] = (Role.ROUTE,)
) -> list[Flow]:
    """The outermost flows of these roles that enter one of the functions, webhooks aside."""
    entries: dict[ir.Function, Entry] = {}
    for target in targets:
        layer, room = [target], MAX_CLIMBED
        for _ in range(MAX_LAYERS):
            unseen = [each for each in layer if each.function not in entries][:room]
            entries |= {each.function: classify(integration.program, each) for each in unseen}
            room -= len(unseen)
            inner = (each for each in unseen if not entries[each.function].is_certain)
            layer = [found for each in inner for found in callers.of(integration.program, each)]
    hooks = {each.site for each in integration.webhooks}
    flows = [
        (function, flow)
        for function, entry in entries.items()
        if entry.role in roles and entry.site not in hooks
        for flow in flows_of(integration, entry, entries)
        if any(each.function in flow.run.entered for each in targets)
    ]
    return [
        flow
        for function, flow in flows
        if flow.entry.is_certain
        or not any(
            other is not function and function in outer.run.entered for other, outer in flows
        )
    ]
