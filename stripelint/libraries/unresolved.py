"""Records a call that could not be followed."""

from __future__ import annotations

from stripelint import guesses
from stripelint.graph.steps import Cause, Unresolved
from stripelint.graph.values import (
    CHANGED,
    NONE,
    Result,
    Seq,
    Site,
    Value,
    is_code,
    options,
    sources,
    term,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import calls, classes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State, carried
from stripelint.libraries import effects, exceptions
from stripelint.libraries.web import frameworks

_MARKING = ("exempt", "register_error_handler", "teardown_appcontext")


def record(
    m: Machine,
    state: State,
    name: str,
    arguments: Arguments,
    site: Site,
    *,
    receiver: Value = NONE,
    cause: Cause = Cause.CALLEE,
) -> Result:
    given = (*arguments.frozen(state).all(), receiver)
    # The step must show what its objects hold now, since they have no sources of their own.
    given = tuple(_with_contents(state, each) for each in given)
    label = name.rpartition(".")[2]
    if cause is not Cause.BUDGET and guesses.sends_mail(label):
        return Result(
            effects.external(m, state, Kind.MAIL, label, given, site, guessed=True), (CHANGED,)
        )
    step = Unresolved(site=site, name=name, args=given, cause=cause)
    if any(sources(each) for each in given[:-1]):
        m.may_fail(state, step, "fault", exceptions.STORE_FAULT)
    return Result(m.emit(state, step))


def _with_contents(state: State, value: Value) -> Value:
    if any(map(is_code, value.items if isinstance(value, Seq) else options(value))):
        return term("holds", value, marks=carried(state, [value]))
    return value


def calling_back(
    m: Machine, state: State, name: str, arguments: Arguments, site: Site
) -> Outcomes | None:
    """What is given a function most likely calls it, with the arguments that follow."""
    only_notes_it = name in frameworks.TABLES or name in _MARKING
    for position, given in enumerate(() if only_notes_it else arguments.positional[:2]):
        if classes.is_callable(m, given) and not m.run.is_scratch:
            return calls.invoke(m, state, given, arguments.after(position + 1), site)
    return None
