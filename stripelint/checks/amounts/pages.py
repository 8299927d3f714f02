"""Lists from Stripe of which only the first page is read."""

from collections.abc import Iterator

from stripelint.delivery import provenance
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import StripeCall, Test, Use
from stripelint.graph.values import Const, Result, sources
from stripelint.libraries.stripe import payments


def first_pages(flow: Flow) -> Iterator[tuple[StripeCall, Use]]:
    """Lists with no natural end, of which one page is walked and acted on."""
    about = [(use.subject.step, use) for use in flow.run.uses if isinstance(use.subject, Result)]
    for call in flow.of(StripeCall):
        # A search is narrowed by its query, in ways that are not read.
        if (
            not call.method.is_list
            or call.method.name.endswith(".search")
            or not _is_open_ended(call)
        ):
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
        if walk and "page" not in kinds and ("total" in kinds or _is_acted_on(flow, call)):
            yield call, walk


def _is_open_ended(call: StripeCall) -> bool:
    given = {str(key) for key, _ in call.params.fields}
    limit = call.params.get("limit")
    is_paged_by_hand = "starting_after" in given and bool(call.context.loops)
    return not (
        call.method.ids
        or call.params.rest
        or given & payments.NARROW_FILTERS
        or is_paged_by_hand
        or (isinstance(limit, Const) and limit.value == 1)
    )


def _is_acted_on(flow: Flow, call: StripeCall) -> bool:
    """A page that is only shown is what a "latest ten" list wants."""

    def from_list(atoms: tuple[object, ...]) -> bool:
        return any(isinstance(a, Result) and a.step is call and "$item" in a.path for a in atoms)

    scans = any(
        from_list(sources(test.value)) and len(sources(test.value)) > 1 for test in flow.of(Test)
    )
    return scans or any(from_list(provenance.inputs(step)) for step in flow.work)
