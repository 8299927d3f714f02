"""Lists from Stripe of which only the first page is read."""

import re
from collections.abc import Iterator

from stripelint.delivery import provenance
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Step, StripeCall, Test, Use
from stripelint.graph.values import Const, Result, Value, sources
from stripelint.libraries import urls
from stripelint.libraries.stripe import payments


def first_pages(flow: Flow) -> Iterator[tuple[StripeCall, Use]]:
    """Lists with no natural end, of which one page is walked and acted on."""
    about = [(use.subject.step, use) for use in flow.run.uses if isinstance(use.subject, Result)]
    for call in flow.of(StripeCall):
        if not (call.method.is_list and _is_open_ended(call)):
            continue
        uses = [use for step, use in about if step is call]
        walk = next(
            (
                use
                for use in uses
                if use.how == "walk" and getattr(use.subject, "path", ()) in ((), ("data",))
            ),
            None,
        )
        kinds = {use.how for use in uses}
        if (
            walk
            and "page" not in kinds
            and (kinds & {"total", "index"} or _is_acted_on(flow, call))
        ):
            yield call, walk


def _is_open_ended(call: StripeCall) -> bool:
    given = {str(key) for key, _ in call.params.fields}
    limit = call.params.get("limit")
    is_paged_by_hand = given & {"starting_after", "page"} and bool(call.context.loops)
    return not (
        call.method.ids
        or call.method.name in payments.SHORT_LISTS
        or call.params.rest
        or given & payments.NARROW_FILTERS
        or _is_narrow(call.params.get("query"))
        or is_paged_by_hand
        or (isinstance(limit, Const) and limit.value == 1)
    )


def _is_narrow(query: Value | None) -> bool:
    """Whether a search is for one customer's or one payment's objects, or may be."""
    if query is None:
        return False
    # A part that varies picks something out, unless it is only a bound, as in `created>{}`.
    text = re.sub(r"[<>]=?\s*\{\}", "", urls.outline(query))
    return "{}" in text or not payments.NARROW_FILTERS.isdisjoint(re.findall(r"(\w+):", text))


def _is_acted_on(flow: Flow, call: StripeCall) -> bool:
    """A page that is only shown is what a "latest ten" list wants."""

    def from_list(atoms: tuple[object, ...]) -> bool:
        return any(
            "$item" in each.path if each.step is call else fetched_for_item(each.step)
            for each in atoms
            if isinstance(each, Result)
        )

    def fetched_for_item(step: Step) -> bool:
        return isinstance(step, StripeCall) and from_list(provenance.inputs(step))

    scans = any(
        from_list(sources(test.value)) and len(sources(test.value)) > 1 for test in flow.of(Test)
    )
    return scans or any(from_list(provenance.inputs(step)) for step in flow.work)
