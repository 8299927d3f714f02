"""Which calls are followed. Depth does not count, and a call that is refused leaves a gap."""

from __future__ import annotations

from stripelint.cache.memos import memoised
from stripelint.graph.steps import StripeCall
from stripelint.graph.values import (
    NONE,
    Atom,
    Body,
    Func,
    Object,
    Partial,
    Payload,
    Request,
    Result,
    is_code,
    text_of,
)
from stripelint.interpreter import classes
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State, carried
from stripelint.syntax import ir

MAX_DEPTH = 200
"""Keeps the interpreter within Python's own stack."""
MAX_ACTIVATIONS = 6
FIRST_CALL = 25
MAX_FUNCTIONS = 120
"""A run that enters this many has left the handler for the rest of a large system."""
LAST_RESERVE = 3_000
_MAX_LAYER_WORDS = 16
_FORWARDING = (ir.Import, ir.Call, ir.Return)


def allows(m: Machine, state: State, func: Func, arguments: Arguments) -> bool:
    run, function = m.run, func.function
    if len(m.active) >= MAX_DEPTH or run.fuel <= 0:
        return False
    if (
        sum(each.func.function is function for each in m.active if each.func.scope is func.scope)
        >= MAX_ACTIVATIONS
    ):
        return False
    if run.fuel > run.reserve or not m.active or function in run.focus or is_layer(function):
        return True
    return any(map(_is_from_outside, carried(state, (*arguments.all(), func.receiver or NONE))))


def _is_from_outside(atom: Atom) -> bool:
    return isinstance(atom, Payload | Body | Request) or (
        isinstance(atom, Result) and isinstance(atom.step, StripeCall)
    )


def is_layer(function: ir.Function) -> bool:
    """Whether a function only passes a call on."""
    if function.note_read:
        function.note_read()
    return _is_layer(function)


@memoised
def _is_layer(function: ir.Function) -> bool:
    # Looking at a body means parsing it, so its size is asked first.
    if len(function.words) > _MAX_LAYER_WORDS + 3 * len(function.params):
        return False
    body = function.body
    is_short = len(body) <= 3 and all(isinstance(each, _FORWARDING) for each in body)
    return is_short and sum(type(each) is ir.Call for each in body) == 1


def charge(m: Machine, func: Func) -> None:
    """A function costs more the first time, when it is parsed. Layers are free, so as to change
    no result."""
    function, run = func.function, m.run
    if function not in run.entered and not (run.is_scratch or is_layer(function)):
        run.fuel -= FIRST_CALL
        run.functions += 1
        if run.functions == MAX_FUNCTIONS:
            run.fuel = run.reserve = min(run.fuel, run.reserve, LAST_RESERVE)


def is_recursion(m: Machine, func: Func, arguments: Arguments) -> bool:
    """Whether a call would only do again what a call that is under way does.

    A bus that publishes another kind of event from within a subscriber is no recursion.
    """
    places = [
        place
        for place, each in enumerate(m.active)
        if each.func.function is func.function
        and each.func.scope is func.scope
        and _shape(each.func, each.arguments) == _shape(func, arguments)
    ]
    return bool(places) and not _is_next_stage(m, places)


def _is_next_stage(m: Machine, places: list[int]) -> bool:
    """Whether each call so far has handed a continuation to another stage of a pipeline."""
    stages = [each for place in places for each in m.active[place + 1 : place + 2]]
    distinct = {(each.func.function, each.func.receiver) for each in stages}
    return len(distinct) == len(places) and all(
        any(isinstance(given, Func | Partial) for given in each.arguments.all()) for each in stages
    )


def _shape(func: Func, arguments: Arguments) -> list[object]:
    """What can steer a call to other code."""
    return [
        classes.class_of(each) if isinstance(each, Object) else getattr(each, "function", each)
        for each in (func.receiver or NONE, *arguments.all())
        if is_code(each) or (text_of(each) and "." in str(text_of(each)))
    ]
