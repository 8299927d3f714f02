"""Runs an entry point as its framework would, once for each class of event types."""

from __future__ import annotations

from collections.abc import Container

from stripelint.entrypoints import serving
from stripelint.entrypoints.consumers import Consumers
from stripelint.entrypoints.strays import Strays
from stripelint.graph.entries import Entry, Role
from stripelint.graph.pruning import without_idle_tests
from stripelint.graph.steps import Cause, Respond, Start, is_sdk_object
from stripelint.graph.values import (
    Class,
    Object,
    Unknown,
    Value,
    options,
)
from stripelint.interpreter import calls, classes, functions, scopes, statements
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Frame, Machine, Run
from stripelint.interpreter.program import code_of
from stripelint.interpreter.scenario import Scenarios
from stripelint.interpreter.state import State, carried
from stripelint.libraries.stores import hindsight, models, rows
from stripelint.libraries.stripe import djstripe, stripe_objects, thin, verification
from stripelint.libraries.web import exchange, frameworks, views
from stripelint.libraries.web.views import View
from stripelint.syntax import ir

# Fuel counts instructions, once for each state that runs them.
FUEL = 3_000
RESERVE = 2_000
WEBHOOK_FUEL = 48_000
"""What a run may be given on top, once it turns out to handle deliveries."""
ENTRY_FUEL = 130_000
"""What the runs of one entry point share."""
LAST_FUEL = 24_000
"""What they share once one has run out, since the handler is then undecided anyway."""
WORKER_FUEL = 6_000
"""The share of a function that handles one kind of event, apart from its route."""


def launch(m: Machine, entry: Entry, focus: Container[ir.Function]) -> None:
    if entry.role is not Role.ROUTE or entry.definition is None:
        entry.runs = _runs(m, entry, None, focus)
        return
    runs = {
        view: _runs(m, entry, view, focus)
        for view in views.of(m, entry.definition, entry.framework)
    }
    entry.views = serving.for_stripe(runs)
    entry.runs = [each for view in entry.views for each in runs[view]]


def _runs(
    m: Machine, entry: Entry, view: View | None, focus: Container[ir.Function]
) -> list[tuple[tuple[str, ...], Run]]:
    runs = []
    consumers, strays = Consumers(m, entry), Strays(m, entry)
    scenarios = Scenarios(
        entry.event_types or m.memo("types", lambda: thin.possible_types(m.project), ())
    )
    left = WORKER_FUEL if entry.event_types else ENTRY_FUEL
    while True:
        # Most kinds of event need little, so one may take more than an equal share.
        share = max(0, min(left, WEBHOOK_FUEL, 3 * left // (1 + len(scenarios.waiting))))
        run = Run(scenarios, FUEL, RESERVE, share, focus=focus)
        with m.running(run, Frame(entry.path, scopes.namespace_of(m, entry.path))):
            run.files.add(entry.path)
            _run(m, entry, view, strays)
            consumers.follow()
            hindsight.settle(m)
        runs.append((scenarios.types, run))
        left -= FUEL + run.is_webhook * run.allowance - run.fuel
        if run.is_webhook and any(getattr(s, "cause", None) is Cause.BUDGET for s in run.steps):
            left = min(left, LAST_FUEL)
        run.end()
        if not scenarios.advance():
            break
    consumers.finish([run for _, run in runs])
    strays.finish([run for _, run in runs])
    entry.named_types |= dict.fromkeys(entry.event_types) | scenarios.named
    runs = _arriving(runs, scenarios.named)
    for _, run in runs:
        run.steps = without_idle_tests(run.steps)
    return runs


def _arriving(
    runs: list[tuple[tuple[str, ...], Run]], named: Container[str]
) -> list[tuple[tuple[str, ...], Run]]:
    """Leave out the types that the parser refuses, but for those that have code of their own."""
    parsers = [name for _, run in runs for name in run.parsers]
    sifted = [(thin.arriving(types, parsers), types, run) for types, run in runs]
    seen = {step.site for kept, _, run in sifted if kept for step in run.steps}
    return [
        (kept or types, run)
        for kept, types, run in sifted
        if kept
        or any(each in named for each in types)
        or any(s.site not in seen for s in run.steps)
    ]


def _run(m: Machine, entry: Entry, view: View | None, strays: Strays) -> None:
    state = State((), asked=[])
    site = entry.site
    m.emit(state, Start(site=site))
    if entry.definition is None:
        module = m.program.module(entry.path)
        assert module
        if m.declarations.is_upgrade:
            state.variables["__name__"] = Unknown("__name__")
        statements.block(m, code_of(module), [state])
        return
    func = functions.resolve(m, entry.definition)
    entry.marks = func.marks
    _, owner = scopes.enclosing_scope(m, entry.definition)
    if view:
        outcomes = serving.serve(m, state, entry, view)
    else:
        bound = (
            classes.bind(m, state, func, _instance(m, owner), site)
            if owner and not func.mark("property")
            else func
        )
        outcomes = _start(m, state, entry, bound)
    for after, value in outcomes:
        strays.notice(after, value)
        if entry.role is Role.ROUTE:
            m.show(after, "response", _as_sent(after, value), "return", site)
        elif func.function.name == frameworks.TEMPLATE_CONTEXT:
            m.show(after, "response", value, "context", site)
        entry.returns_fetched |= any(
            map(stripe_objects.is_whole_response, options(after.freeze(value, 2)))
        )
        held = [*carried(after, [value])]
        entry.returns_fetched |= any(map(stripe_objects.is_for_caller_to_judge, held))
        entry.returns_from_stripe |= any(map(is_sdk_object, held))
        if entry.role is not Role.ROUTE:
            m.emit(after.fork(), Respond(site=site, status=None))
            continue
        for each, status in exchange.answers(m, after, value, entry.framework, site):
            m.emit(each, Respond(site=site, status=status))


def _as_sent(state: State, value: Value) -> Value:
    """A framework sends the fields of a model that a route returns."""
    return state.record(value) if isinstance(value, Object) and value.kind == "instance" else value


def _instance(m: Machine, owner: Class) -> Value:
    if store := models.store_of(m, owner):
        return rows.somewhere(
            m, store.name, models.resource_of(m, owner), Unknown("self", is_parameter=True)
        )
    return classes.unbuilt(owner)


def _start(m: Machine, state: State, entry: Entry, func: Value) -> Outcomes:
    site, arguments = entry.site, Arguments()
    assert entry.definition
    if entry.role is Role.TASK:
        m.context = m.context._replace(attempt=site)
    if entry.role is Role.RECEIVER:
        return djstripe.send(m, state, entry.definition, func, site)
    if entry.role is Role.WORKER:
        m.run.event = event = verification.trust(m, state, site)
        params = [
            p.name
            for p in entry.definition.function.params
            if p.name not in ("self", "cls", "sender")
        ]
        name = next((each for each in params if each.endswith("event")), None)
        if name:
            arguments.keywords[name] = event
    return calls.invoke(m, state, func, arguments, site)
