"""Calls a route as its framework would: through its gates and dependencies."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from stripelint import guesses
from stripelint.graph.entries import Entry
from stripelint.graph.steps import Verify
from stripelint.graph.values import Bound, Func, Request, Site, Unknown
from stripelint.interpreter import branches, calls, classes, scopes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine, Run
from stripelint.interpreter.state import State
from stripelint.libraries import injectors, unresolved
from stripelint.libraries.stores import transactions
from stripelint.libraries.stripe.stripe_api import is_stripe_type
from stripelint.libraries.web import (
    exchange,
    gates,
    injection,
    layers,
    parameters,
    policies,
    trials,
    views,
)
from stripelint.libraries.web.framework import Passing, Stage
from stripelint.libraries.web.frameworks import django, drf, pyramid
from stripelint.libraries.web.layers import Gate, Layer, Onward
from stripelint.libraries.web.views import View

_ATOMIC_REQUESTS = re.compile(rb"""ATOMIC_REQUESTS["']?\]?\s*[:=]\s*True""")


def serve(m: Machine, state: State, entry: Entry, view: View) -> Outcomes:
    entry.framework, site = view.framework, entry.site
    request = Request(view.framework)
    m.run.files |= view.files
    is_atomic = (
        entry.runs_on(django.FRAMEWORK)
        and m.memo("atomic", lambda: _is_atomic(m), False)
        and not view.func.mark("non_atomic_requests")
    )
    stack = list(_gates(m, entry, view, request))
    plan = (
        injection.Plan(m, entry, view, request)
        if view.framework.passing is Passing.INJECTED
        else None
    )
    stack += plan.layers if plan else []
    if view.framework is drf.FRAMEWORK:
        stack.append(partial(policies.apply, m, view, request, site))
    for name in view.framework.preludes:
        if view.instance and view.cls and classes.method(m, view.cls, name):
            stack.append(
                layers.of(
                    m, Gate(Stage.BEFORE, Bound(view.instance, name), site), request, view.func
                )
            )
    scope, _ = scopes.enclosing_scope(m, view.definition)
    callee, has_own_parameters = views.callee(m, view)
    is_wrapped = not (isinstance(callee, Func) and callee.function is view.definition.function)

    def call_view(states: list[State]) -> Outcomes:
        outcomes: Outcomes = []
        for each in states:
            if stack:
                trials.forget(m, each, request, view)
            if not has_own_parameters:
                given = Arguments([request])
            elif view.framework is pyramid.FRAMEWORK and views.listed_wrappers(view):
                given = Arguments([Unknown("context"), request])
            elif plan:
                given = plan.arguments(each)
            else:
                given = parameters.by_position(m, entry, view, request, is_wrapped)
                given.keywords |= policies.passed_on(each, view)
            given.keywords |= injectors.wired(m, each, Func(view.definition.function, scope))
            run = partial(calls.invoke, m, callee=callee, arguments=given, site=site)
            outcomes += transactions.around(m, each, site, run) if is_atomic else run(each)
        return outcomes

    views.prepare(m, state, view, request)
    if stack:
        trials.introduce(m, state, request, view)
    with m.collecting() as exits:
        outcomes = layers.through(stack, call_view, [state])
    return outcomes + [(e.state, sent) for e in exits if (sent := exchange.as_success(e.value))]


def _is_atomic(m: Machine) -> bool:
    """Whether Django runs each request in one transaction."""
    m.run.files.update(m.project.containing("ATOMIC_REQUESTS"), m.project.containing("DATABASES"))
    return bool(m.project.matching(_ATOMIC_REQUESTS))


def _gates(m: Machine, entry: Entry, view: View, request: Request) -> Iterator[Layer]:
    found = gates.of(m, view)
    bearing = [each for each in found if trials.anywhere(m, each, view.framework).matters]
    if any(each.stage is Stage.ERROR for each in bearing):
        # One that answers with an error takes its exceptions from one that does not.
        yield partial(
            layers.handling, m, [each for each in found if each.stage is Stage.ERROR], request
        )
    for gate in (each for each in bearing if each.stage is not Stage.ERROR):
        layer = layers.of(m, gate, request, view.target)
        trial = trials.anywhere(m, gate, view.framework)
        if not trial.verifies or trial.always_verifies:
            yield partial(_if_set, m, gate, layer) if gate.switch and trial.verifies else layer
            continue
        here = trials.at(m, (gate,), view)
        # Otherwise every route behind a gate that may verify would pass for a webhook.
        if here.verifies and (here.always_verifies or _may_be_for_stripe(entry, view)):
            is_unsure = trial.is_selective and not here.always_verifies
            yield partial(_perhaps, m, layer, request, gate.site) if is_unsure else layer


def _may_be_for_stripe(entry: Entry, view: View) -> bool:
    function = view.definition.function
    spelled = " ".join((entry.path, view.name, *function.words, *function.strings))
    return (
        guesses.is_webhook(spelled)
        or "event" in guesses.words(spelled)
        or any(map(is_stripe_type, function.strings))
    )


def _if_set(m: Machine, gate: Gate, layer: Layer, states: list[State], onward: Onward) -> Outcomes:
    """A gate that only some settings install."""
    assert gate.switch
    value, site = gate.switch
    splits = [branches.on_value(m, state, value, site) for state in states]
    on, off = ([state for each in splits for state in each[side]] for side in (0, 1))
    return layer(on, onward) + onward(off)


def _perhaps(
    m: Machine, layer: Layer, request: Request, site: Site, states: list[State], onward: Onward
) -> Outcomes:
    """A gate that verifies at some addresses, when it is not known whether this is one."""

    def past(states: list[State]) -> Outcomes:
        for state in states:
            if not state.verified:
                unresolved.record(m, state, site.function, Arguments([request]), site)
        return onward(states)

    return layer(states, past)


def for_stripe(runs: dict[View, list[tuple[tuple[str, ...], Run]]]) -> list[View]:
    """The subclasses of one base may serve several providers."""

    def is_stripes(run: Run) -> bool:
        verifies = any(isinstance(step, Verify) and step.how != "hmac" for step in run.steps)
        return verifies or run.reads_signature or any(map(is_stripe_type, run.scenarios.named))

    return [view for view, its in runs.items() if any(is_stripes(run) for _, run in its)] or list(
        runs
    )
