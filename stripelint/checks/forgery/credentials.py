"""Whether the project's own gates demand a token or a session, of which Stripe has neither."""

import re
from collections.abc import Iterator

from stripelint import guesses
from stripelint.delivery import provenance
from stripelint.delivery.integration import Integration
from stripelint.graph import logic
from stripelint.graph.entries import Entry
from stripelint.graph.steps import Effect, Failure, Step, Test, Unresolved, Verify
from stripelint.graph.values import (
    NONE,
    TRUE,
    Body,
    ClientInput,
    Const,
    Header,
    Payload,
    Ref,
    Request,
    Result,
    Site,
    Term,
    Unknown,
    Value,
    sources,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.machine import Machine
from stripelint.libraries.web import gates, trials
from stripelint.libraries.web.framework import Stage


def demanded(integration: Integration, entry: Entry) -> Site | None:
    """A test that no delivery can pass, where there is no way round it."""
    m = integration.machine
    flows = [flow for flow in integration.flows_of[entry] if flow.of(Verify)]
    # A route that checks no signature may be meant for someone who does log in.
    if not flows:
        return None
    flow, closed = flows[0], list(_closed(flows[0].steps))
    if closed and flow.reachable({*closed, *flow.faults}).isdisjoint(flow.of(Verify)):
        return None if _has_open_list(m, closed) else closed[0].site
    for view in entry.views:
        stack = tuple(
            gate
            for gate in gates.of(m, view)
            if gate.is_certain
            and gate.stage is not Stage.ERROR
            and trials.anywhere(m, gate, view.framework).arrivals
        )
        if not stack:
            continue
        trial = trials.at(m, stack, view)
        closed = list(_closed(trial.run.steps))
        faults = (each for each in trial.run.steps if isinstance(each, Failure))
        is_shut = trial.reached({*closed, *faults}).isdisjoint(trial.arrivals)
        if closed and trial.arrivals and is_shut and not _has_open_list(m, closed):
            return closed[-1].site
    return None


def _has_open_list(m: Machine, tests: list[Step]) -> bool:
    """Whether other code adds to a list of names that a gate reads, as it may to its exemptions."""
    words = {word for test in tests for call in test.context.calls for word in call.function.words}
    for path in dict.fromkeys(test.site.path for test in tests):
        for name in sorted(words):
            spelled = re.escape(name).encode()
            starts = re.compile(
                rb"""(?m)(?:^|self\.)%b\b[^=\n]*=\s*(?:\w+\()?[\[{(]\s*["']""" % spelled
            )
            grows = re.compile(
                rb"\b%b\s*(?:\.(?:add|append|extend|update|insert)\(|[|+]=)" % spelled
            )
            homes = (path, *(m.project.containing(name) if name.isupper() else ()))
            if any(starts.search(m.project.data(each)) for each in homes) and m.project.matching(
                grows
            ):
                return True
    return False


def _closed(steps: list[Step]) -> Iterator[Step]:
    """The arms that a request without credentials does not take."""
    return (
        each
        for each in steps
        if isinstance(each, Test) and _answer(each.value) is (not each.outcome)
    )


def _answer(value: Value) -> bool | None:
    if isinstance(value, Term) and value.op in ("==", "!=") and len(value.args) == 2:
        absent = [each for each in value.args if _without_credentials(each)]
        other = next((each for each in value.args if each not in absent), NONE)
        if absent and isinstance(other, Const) and other.value in ("", 0):
            return None
        if absent and not isinstance(other, Const):
            return value.op == "!="
    is_search = isinstance(value, Term) and value.op in ("in", "not in") and len(value.args) == 2
    if isinstance(value, Term) and is_search and _without_credentials(value.args[1]):
        return value.op == "not in"
    return logic.truth(value, _without_credentials)


def _without_credentials(value: Value) -> Value | None:
    """A credential is missing, and so is whatever is cut out of it or looked up by it."""
    if isinstance(value, Result) and value.path[-1:] == ("is_anonymous",):
        return TRUE if _is_user(value) else None
    if isinstance(value, Term) and value.op not in ("derived", "startswith", "endswith"):
        return None
    if isinstance(value, Ref) and value.site and not guesses.checks_credential(value.last):
        return None
    return NONE if _origins(value, 4) == {True} else None


def _is_user(value: Result) -> bool:
    step = value.step
    return isinstance(step, Effect) and [each.value for each in step.where] == [Unknown("user")]


def _origins(value: Value, depth: int) -> set[bool]:
    """For each part of the request that a value comes from, whether that is a credential."""
    found: set[bool] = set()
    for atom in sources(value):
        match atom:
            case Header():
                found.add(guesses.is_credential(atom.name))
            case ClientInput():
                found.add(atom.is_cookie)
            case Unknown(name="request", path=(part, *_)):
                found.add(part in ("session", "authorization", "auth", "token", "credentials"))
            case Body() | Payload() | Request():
                found.add(False)
            case Result() if _is_user(atom):
                # An anonymous user is an object too.
                found.add(bool(atom.path))
            case Result(step=step) if depth:
                is_read = isinstance(step, Effect) and step.kind is Kind.READ
                if is_read or (
                    isinstance(step, Unresolved) and guesses.checks_credential(step.name)
                ):
                    found.update(*(_origins(each, depth - 1) for each in provenance.inputs(step)))
                else:
                    found.add(False)
    return found
