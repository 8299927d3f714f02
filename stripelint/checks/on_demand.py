"""Runs code that the survey had no reason to run, for the one rule that asks about it.

These flows join no list of the integration's, so they change no other rule's verdict.
"""

import re
from collections import deque
from collections.abc import Collection, Iterable
from itertools import pairwise

from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.entrypoints import callers
from stripelint.entrypoints.entries import classify
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import Step
from stripelint.interpreter import budget
from stripelint.interpreter.program import Definition, Program, spellings
from stripelint.libraries.stripe import stripe_api
from stripelint.syntax import ir

MAX_DISTANCE = 4
MAX_CLIMBED = 24
"""How many callers are looked at for each function, at all distances."""
MAX_NAMESAKES = 4


def flows_of(integration: Integration, entry: Entry, way: Iterable[ir.Function] = ()) -> list[Flow]:
    """The survey's flows from an entry point, or else new ones that favour the functions given."""
    if known := next((each for each in integration.flows_of if each.site == entry.site), None):
        return integration.flows_of[known]
    if entry.site not in integration.on_demand:
        integration.launch(entry, frozenset(way))
        flows = [Flow(entry, types, run) for types, run in entry.runs if run.steps]
        integration.on_demand[entry.site] = flows
    return integration.on_demand[entry.site]


def about(integration: Integration, resources: Collection[str]) -> list[Flow]:
    """The survey's flows, and those of the other functions that call a method of these classes.

    The survey leaves out a function that only cancels or voids, since that moves no money.
    """
    program = integration.program
    calls = stripe_api.methods_of(tuple(resources))
    shape = re.compile(rf"\b(?:{'|'.join(sorted({owner for owner, _ in calls}))})\.\w+\(".encode())
    entered = {function for flow in integration.flows for function in flow.run.entered}
    others = (
        each
        for path in integration.project.matching(shape)
        if path in integration.stripe_files
        for each in program.definitions(path)
        if each.function not in entered and _spells(each.function, calls)
    )
    flows = (flow for each in others for flow in flows_of(integration, classify(program, each)))
    return [*integration.flows, *flows]


def about_subscriptions(integration: Integration) -> list[Flow]:
    return about(integration, ("Subscription", "SubscriptionItem"))


def _spells(function: ir.Function, calls: Collection[tuple[str, str]]) -> bool:
    words = {word.removesuffix("_async") for word in function.words}
    return any(owner in words and method in words for owner, method in calls) and any(
        (owner, method.removesuffix("_async")) in calls
        for method, owner in pairwise(spellings(function.body))
    )


def homes(integration: Integration, steps: Iterable[Step]) -> list[Definition]:
    """The functions in which some steps are written."""
    places = dict.fromkeys((step.site.path, step.site.function) for step in steps)
    return [
        each
        for path, name in places
        for each in integration.program.definitions(path)
        if each.function.qualname == name
    ]


def _leads_on(program: Program, each: Definition, entries: dict[ir.Function, Entry]) -> bool:
    """The callers of a method that many classes have, as plug-ins do, mostly mean another's."""
    name = each.function.name
    is_common = bool(each.within) and len(program.project.defining(name)) > MAX_NAMESAKES
    # A name such as `delete` or `execute` is common anyway, and is looked for beside its class.
    is_plain = "_" not in name.strip("_")
    return not entries[each.function].is_certain and (is_plain or not is_common)


def _climb(program: Program, target: Definition, entries: dict[ir.Function, Entry]) -> None:
    """Adds a function and its callers, the nearest first. One that only passes a call on is free,
    as in the interpreter's budget, so that a layer more changes no result."""
    waiting, room = deque([(target, MAX_DISTANCE)]), MAX_CLIMBED
    for _ in range(callers.MAX_CLIMBED):
        while waiting and waiting[0][0].function in entries:
            waiting.popleft()
        if not (waiting and room):
            return
        each, left = waiting.popleft()
        entries[each.function] = classify(program, each)
        if not budget.is_layer(each.function):
            left, room = left - 1, room - 1
        if left and room and _leads_on(program, each, entries):
            waiting += ((caller, left) for caller in callers.of(program, each))


def entering(
    integration: Integration, targets: list[Definition], roles: Collection[Role] = (Role.ROUTE,)
) -> list[Flow]:
    """The outermost flows of these roles that enter one of the functions, webhooks aside."""
    program = integration.program
    entries: dict[ir.Function, Entry] = {}
    for target in targets:
        _climb(program, target, entries)
    hooks = {each.site for each in integration.webhooks}
    # A function that takes a request is no route if a handler calls it.
    inner = {function for flow in integration.deliveries for function in flow.run.entered}
    flows = [
        (function, flow)
        for function, entry in entries.items()
        if entry.role in roles and entry.site not in hooks
        if entry.is_certain or entry.role is not Role.ROUTE or function not in inner
        for flow in flows_of(integration, entry, entries)
        if not flow.run.is_webhook and any(each.function in flow.run.entered for each in targets)
    ]
    return [
        flow
        for function, flow in flows
        if flow.entry.is_certain
        or not any(
            other is not function and function in outer.run.entered for other, outer in flows
        )
    ]
