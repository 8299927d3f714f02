"""The evidence that a delivery which fails halfway is sent again."""

from collections.abc import Iterator

from stripelint.delivery import work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.graph.steps import Catch, Effect, Failure, Respond
from stripelint.graph.vocabulary import Kind
from stripelint.report.map import effects
from stripelint.report.map.data import Mark
from stripelint.report.map.marks import safe, unknown


def evidence(_integration: Integration, flow: Flow) -> Iterator[Mark]:
    working = [step for step in effects.of(flow) if step in flow.work]
    if not working:
        yield from (safe(step.site, "Only a message is at stake.") for step in effects.of(flow))
        return
    for step in working:
        if (start := step.context.detached) and start.kind is Kind.ENQUEUE:
            yield unknown(start.site, "Stripe never hears of a failure in this task.")
        elif start:
            yield unknown(start.site, "The work goes on in this process after the response.")
    yield from _caught(flow)
    yield safe(flow.entry.site, "Errors propagate, so Stripe retries.")


def _caught(flow: Flow) -> Iterator[Mark]:
    accepting = [step for step in flow.of(Respond) if step.status is None or step.status < 300]
    for failure in flow.of(Failure):
        step = failure.step
        is_aside = work.is_side_work(step) or (isinstance(step, Effect) and work.mail_site(step))
        if failure.reason != "fault" or is_aside or step.context.detached:
            continue
        if path := flow.path(accepting, (), failure):
            catch = next((each for each in reversed(path) if isinstance(each, Catch)), failure)
            yield unknown(catch.site, "A failure caught here may still end in a 2xx response.")
