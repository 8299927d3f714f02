"""A call that only computes a value is run once, and its answer is reused.

A summary holds for the same arguments, on any path that answers the call's questions alike. So it
never changes a result, and it keeps the branches of such a call out of the graph.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from stripelint.graph.steps import Call, Test, Use
from stripelint.graph.values import (
    Bound,
    Fresh,
    Func,
    Object,
    Partial,
    Seq,
    Site,
    Union,
    Value,
    sources,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import ALL_FIELDS, ASSUMED, STORED, Question, State

MAX_QUESTIONS = 60


class Summary(NamedTuple):
    value: Value
    questions: list[Question]
    answers: list[object]
    uses: list[tuple[Use, tuple[Call, ...]]]
    """Each with the calls that lead to it from the function."""


def call(
    m: Machine,
    state: State,
    func: Func,
    arguments: Arguments,
    site: Site,
    run_it: Callable[[], Outcomes],
) -> Outcomes:
    run, asked = m.run, state.asked
    if asked is None:
        return run_it()
    key = (func, *arguments.all(), *arguments.keywords, state.faulted or state.diverted)
    known = run.summaries.get(key)
    if known and _answers(state, known.questions) == known.answers:
        asked += known.questions
        way = (*m.context.calls, Call(site, func.function))
        for use, calls in known.uses:
            run.uses.append(use._replace(context=m.context._replace(calls=(*way, *calls))))
        return [(state, known.value)]

    before = State(state.last, heap=state.heap, known=state.known)
    steps, uses, exits, questions = len(run.steps), len(run.uses), len(m.exits), len(asked)
    outcomes = run_it()
    if len(outcomes) != 1 or len(m.exits) > exits or len(asked) - questions > MAX_QUESTIONS:
        return outcomes
    [(after, value)] = outcomes
    own = list(dict.fromkeys(asked[questions:]))
    only_branches = all(type(step) is Test for step in run.steps[steps:])
    if only_branches and STORED not in own and _is_reusable(m, value):
        del run.steps[steps:]
        after.last, after.known = before.last, before.known
        depth = len(m.context.calls) + 1
        made = [(use, use.context.calls[depth:]) for use in run.uses[uses:]]
        run.summaries[key] = Summary(value, own, _answers(before, own), made)
    return outcomes


def _answers(state: State, questions: list[Question]) -> list[object]:
    quiet = State((), heap=state.heap, known=state.known)
    return [
        quiet.assumed(subject)
        if key == ASSUMED
        else dict(quiet.fields(subject))
        if key == ALL_FIELDS
        else quiet.load(subject, key)
        for subject, key in questions
    ]


def _is_reusable(m: Machine, value: Value) -> bool:
    """Each call makes its own objects, closures and random values."""
    if isinstance(value, Seq | Union):
        parts = value.items if isinstance(value, Seq) else value.options
        return all(_is_reusable(m, each) for each in parts)
    if isinstance(value, Object):
        return value in m.homes
    return not isinstance(value, Func | Partial | Bound) and not any(
        isinstance(each, Fresh) for each in sources(value)
    )
