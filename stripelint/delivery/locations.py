"""Where a finding points: at the line to edit, which need not be the one that has the effect."""

import re
from collections.abc import Collection, Iterable
from itertools import takewhile

from stripelint.delivery import work
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Effect, Resource, Step, StripeCall, Use
from stripelint.graph.values import Payload, Result, Site, Value
from stripelint.libraries.stores import tables
from stripelint.libraries.stripe.stripe_objects import SNAPSHOT
from stripelint.syntax import ir


def of_step(step: Step, *subjects: str) -> Site:
    """The line to edit for a step: its own or, in a generic helper, the nearest that is specific.

    `session.add(obj)` in a base repository is no place to report one model's duplicate rows.
    """
    if mail := work.mail_site(step):
        return mail
    if isinstance(step, StripeCall):
        resource = step.method.name.split(".")[-2]
        subjects = (
            resource,
            step.method.name.rpartition(".")[2].removeprefix("create") or resource,
        )
        if step.style == "http":
            return _quoting(step, resource, "/")
        # A wrapper that passes `**params` on leaves the parameters, and the key, to its caller.
        choosing = {f for f, _ in _way(step) if not any(p.kind == "**" for p in f.params)}
        return _within(step, naming(step, subjects), choosing)
    if isinstance(step, Effect) and step.store == tables.SQL.name:
        return _quoting(step, step.resource.name, " ")
    if isinstance(step, Effect) and step.kind in work.WRITES:
        subjects = subjects or (*work.incremented(step), *step.values)
        subjects = (*subjects, step.resource.label) if step.row is None else subjects
    return naming(step, subjects)


def naming(step: Step | Use, subjects: Iterable[str]) -> Site:
    """The innermost place on the way to a step whose function spells one of these names."""
    wanted = {Resource(each).key for each in subjects if each.isidentifier()}
    if not wanted:
        return step.site
    for function, site in reversed(_way(step)):
        if any(Resource(word).key in wanted for word in (*function.words, *function.strings)):
            return site
    return step.site


def _quoting(step: Step, name: str, separator: str) -> Site:
    """The innermost place whose function has the statement, or the URL, that names a resource."""
    for function, site in reversed(_way(step)):
        texts = (text for text in function.strings if separator in text)
        words = (word for text in texts for word in re.findall(r"\w+", text))
        if any(Resource(word).key == Resource(name).key for word in words):
            return site
    return step.site


def with_object(flow: Flow, step: Step, *subjects: str, spared: Iterable[Step] = ()) -> Site:
    """The line to edit when the fix needs Stripe's object, to test it or to fetch it again.

    `set_plan(user, "pro")` never sees the object, so the call to it is what has to change. So it
    is when a helper also serves `spared` steps, which the fix must not touch.
    """
    holders = _functions(use for use in flow.run.uses if _is_stripe_object(use.subject))
    for other in spared:
        if other.site == step.site and other.context.calls != step.context.calls:
            holders -= _functions([other]) - _leading_to_both(step, other)
    return _within(step, of_step(step, *subjects), holders)


def _is_stripe_object(value: Value) -> bool:
    if isinstance(value, Result):
        return isinstance(value.step, StripeCall) and not value.path
    return isinstance(value, Payload) and value.path == SNAPSHOT


def with_input(flow: Flow, call: StripeCall, field: str) -> Site:
    """The line that hands a field of the request on, towards a call to Stripe."""
    readers = _functions(
        use for use in flow.run.uses if isinstance(use.subject, Payload) and use.name == field
    )
    route = {flow.entry.definition.function} if flow.entry.definition else set()
    return _within(call, of_step(call), readers | route)


def in_route(flow: Flow, step: Step, flows: Iterable[Flow]) -> Site:
    """The line to edit when one route misuses a helper that other entry points share."""
    shared = {
        function
        for other in flows
        if other.entry.is_certain and other.entry is not flow.entry
        for function in other.run.entered
    }
    return _within(step, of_step(step), flow.run.entered - shared)


def before(step: Step, later: Step) -> Site:
    """The line that leads to a step, in the innermost function that also leads to a later one."""
    return _within(step, step.site, _leading_to_both(step, later))


def _functions(steps: Iterable[Step | Use]) -> set[ir.Function]:
    """The functions on the way to any of these."""
    return {call.function for step in steps for call in step.context.calls}


def _leading_to_both(one: Step, other: Step) -> set[ir.Function]:
    pairs = zip(one.context.calls, other.context.calls, strict=False)
    return {call.function for call, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)}


def _within(step: Step, nearest: Site, functions: Collection[ir.Function]) -> Site:
    """The innermost place on the way to a step, from `nearest` out, in one of these functions."""
    way = _way(step)
    inside = [site for function, site in way if function in functions]
    sites = [site for _, site in way]
    outside = sites[: sites.index(nearest) + 1] if nearest in sites else []
    return next((site for site in reversed(outside) if site in inside), nearest)


def _way(step: Step | Use) -> list[tuple[ir.Function, Site]]:
    return [(call.function, site) for call, site in step.context.way_to(step.site)]
