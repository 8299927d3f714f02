"""django-fsm, whose `@transition` tests a field before a method and sets it after."""

from __future__ import annotations

from msgspec.structs import replace

from stripelint.graph.values import TRUE, Const, Func, Ref, Seq, Site, Value, text_of
from stripelint.interpreter import assignments, attributes, branches, calls, operators
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Hooks, Outcomes
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.state import State

_ANY = ("*", "+")


def _transitions(func: Func) -> list[Ref]:
    return [each for each in func.marks if each.name == "django_fsm.transition()"]


def _column(func: Func, mark: Ref) -> str | None:
    """The field is given by its name, or as the class's own variable."""
    given = mark.argument(0, "field")
    line = given.site.line if isinstance(given, Ref) and given.site else None
    binders = func.owner.members.binders if func.owner else {}
    declared = (name for name, units in binders.items() if units[-1].code[-1].line == line)
    return text_of(given) or next(declared, None)


def _is_allowed(m: Machine, state: State, func: Func, mark: Ref, site: Site) -> Value:
    source, column = state.freeze(mark.argument(1, "source") or Const("*")), _column(func, mark)
    if text_of(source) in _ANY or not (column and func.receiver):
        return TRUE
    current = attributes.get(m, state, func.receiver, column, site)
    return operators.compare(
        m, state, "in" if isinstance(source, Seq) else "==", current, source, site
    )


def _call(
    m: Machine, state: State, func: Func, arguments: Arguments, site: Site
) -> Outcomes | None:
    if not (func.marks and func.receiver and len(marks := _transitions(func)) == 1):
        return None
    [mark] = marks
    allowed, refused = branches.on_value(m, state, _is_allowed(m, state, func, mark, site), site)
    for each in refused:
        m.throw(each, Ref("django_fsm.TransitionNotAllowed"))
    plain = replace(func, marks=tuple(each for each in func.marks if each is not mark))
    outcomes = [each for s in allowed for each in calls.invoke(m, s, plain, arguments, site)]
    column, target = _column(func, mark), mark.argument(2, "target")
    for after, _ in outcomes:
        if column and target:
            assignments.set_attribute(m, after, func.receiver, column, target, site)
    return outcomes


def _can_proceed(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Value | None:
    method = arguments.get(0)
    if callee.name != "django_fsm.can_proceed" or not isinstance(method, Func):
        return None
    marks = _transitions(method)
    return _is_allowed(m, state, method, marks[0], site) if len(marks) == 1 else None


def register(hooks: Hooks) -> None:
    hooks.call.add(_call, Func)
    hooks.call.add(_can_proceed, Ref)
