"""What a delivery does."""

from stripelint.delivery import work
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Effect, Step, StripeCall
from stripelint.graph.values import Site
from stripelint.graph.vocabulary import Kind
from stripelint.report.map.data import Note
from stripelint.report.map.marks import note


def notes(flow: Flow) -> tuple[Note, ...]:
    """A note for each effect. What one function assigns to one kind of row is one effect."""
    groups: dict[tuple[object, ...], list[Effect | StripeCall]] = {}
    for step in flow.effects:
        is_assignment = _is_assignment(step)
        place = (step.site.path, step.site.function) if is_assignment else _site(step)
        what = step.resource if is_assignment and isinstance(step, Effect) else work.describe(step)
        groups.setdefault((place, what), []).append(step)
    return tuple(note(_site(steps[0]), _describe(steps)) for steps in groups.values())


def _site(step: Step) -> Site:
    return work.mail_site(step) or step.site


def _is_assignment(step: Step) -> bool:
    return isinstance(step, Effect) and step.kind is Kind.SET and not work.incremented(step)


def _describe(steps: list[Effect | StripeCall]) -> str:
    columns = dict.fromkeys(
        f"`{work.column_label(step, column)}`"
        for step in steps
        if isinstance(step, Effect) and _is_assignment(step)
        for column in step.values
    )
    return f"writes {', '.join(columns)}" if columns else work.describe(steps[0])
