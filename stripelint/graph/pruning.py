"""Leaves out of a finished graph what no rule can tell from its absence."""

from stripelint.graph.steps import Step, Test


def without_idle_tests(steps: list[Step]) -> list[Step]:
    """Remove each branch whose arms meet again before anything happens. Most do."""
    after: dict[Step, set[Step]] = {step: set() for step in steps}
    for step in steps:
        for earlier in step.before:
            after[earlier].add(step)
    for step in reversed(steps):
        twin = step.twin if isinstance(step, Test) and step.outcome else None
        if twin and after[step] and after[step] == after[twin]:
            del after[twin]
            for later in (successors := after.pop(step)):
                kept = (each for each in later.before if each is not step and each is not twin)
                later.before = tuple(dict.fromkeys((*kept, *step.before)))
            for earlier in step.before:
                after[earlier] = after[earlier] - {step, twin} | successors
    remaining = list(after)
    for order, step in enumerate(remaining):
        step.order = order
    return remaining
