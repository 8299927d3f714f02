"""Lists from Stripe of which only the first page is read."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.graph.steps import Effect, Step, StripeCall, Test, Use, is_sdk_object
from stripelint.graph.values import (
    ELEMENT,
    Payload,
    Result,
    Seq,
    Term,
    Value,
    numbers,
    sources,
    term,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import containers
from stripelint.interpreter.program import instructions, nodes
from stripelint.libraries import urls
from stripelint.libraries.stripe import payments
from stripelint.libraries.stripe.stripe_objects import type_of
from stripelint.syntax import ir

LINE_ITEMS = "checkout.Session.list_line_items"
CURSORS = ("starting_after", "ending_before")


def first_pages(integration: Integration, flow: Flow) -> Iterator[tuple[StripeCall, Use]]:
    """Lists with no natural end, of which one page is acted on or is taken for the whole."""
    about = [(use.subject.step, use) for use in flow.run.uses if isinstance(use.subject, Result)]
    for call in flow.of(StripeCall):
        if not (call.method.is_list and _is_open_ended(integration, call)):
            continue
        uses = [use for step, use in about if step is call]
        whole = [use for use in uses if getattr(use.subject, "path", ()) in ((), ("data",))]
        walk, count = (next((u for u in whole if u.how == how), None) for how in ("walk", "count"))
        kinds = {use.how for use in uses}
        if "page" in kinds or _is_seen_full(flow, call):
            continue
        if walk and (kinds & {"total", "index"} or _is_acted_on(flow, call)):
            yield call, walk
        # Otherwise it may be the count of what is shown, or only say whether there are any.
        elif count and not walk and whole == uses and limit(call) == payments.FULL_PAGE:
            yield call, count


def _is_seen_full(flow: Flow, call: StripeCall) -> bool:
    """`len(page.data) == 100` is as good as `has_more`."""
    lengths = (term("len", Result(call, path)) for path in ((), ("data",)))
    tests = [each.value.args for each in flow.of(Test) if isinstance(each.value, Term)]
    return any(
        length in compared and limit(call) in numbers(Seq(compared))
        for length in lengths
        for compared in tests
    )


def is_drained(flow: Flow, call: StripeCall) -> bool:
    """Whether a `while` asks again after each object is changed, which may take it off the list."""
    loops = (
        (loop, site)
        for caller, site in call.context.way_to(call.site)
        for loop in instructions(caller.function.body)
        if isinstance(loop, ir.While)
    )
    is_repeated = any(
        isinstance(node, ir.Call) and node.line == site.line
        for loop, site in loops
        for node in nodes(loop)
    )
    changes = (each for each in flow.of(StripeCall) if each.method.verb != "get")
    given = (atom for each in changes for atom in sources(Seq(each.ids)))
    return is_repeated and any(isinstance(each, Result) and each.step is call for each in given)


def embedded_lines(flow: Flow) -> Iterator[tuple[Use, Step]]:
    """Each walk over the lines that come inside an invoice, with what is done for every one."""
    paged = {use.subject for use in flow.run.uses if use.how == "page"}
    for use in flow.run.uses:
        if use.how != "walk" or not isinstance(use.subject, Payload | Result):
            continue
        path = use.subject.path
        path = path[:-1] if path[-1:] == ("data",) else path
        lines, owner = replace(use.subject, path=path), replace(use.subject, path=path[:-1])
        typed = type_of(owner, flow.types) if path[-1:] == ("lines",) else None
        if not typed or typed.object != "invoice" or lines in paged:
            continue
        for step in flow.work:
            adds = isinstance(step, Effect) and (step.kind is Kind.INSERT or work.incremented(step))
            paths = (getattr(atom, "path", ()) for atom in provenance.inputs(step))
            if adds and any(each[: len(path)] == path and ELEMENT in each for each in paths):
                yield use, step
                break


def limit(call: StripeCall) -> int | None:
    """The size of a page, if it is known."""
    given = call.params.get("limit")
    return max(numbers(given), default=None) if given else payments.DEFAULT_PAGE


def _is_open_ended(integration: Integration, call: StripeCall) -> bool:
    given = {str(key) for key, _ in call.params.fields}
    cursor = next(filter(None, map(call.params.get, (*CURSORS, "page"))), None)
    follows_page = any(map(is_sdk_object, sources(cursor)))
    is_paged_by_hand = cursor and (call.context.loops or follows_page)
    if call.params.rest or is_paged_by_hand or limit(call) == 1:
        return False
    if call.method.name == LINE_ITEMS:
        # A session has no more lines than a full page holds.
        return "limit" not in given and any(_is_cart(e.call) for e in integration.checkouts)
    return not (
        call.method.ids
        or call.method.name in payments.SHORT_LISTS
        or given & payments.NARROW_FILTERS
        or _is_narrow(call.params.get("query"))
    )


def _is_cart(checkout: StripeCall) -> bool:
    """Whether a session gets as many lines as there are in some data."""
    return any(map(containers.varies, sources(checkout.params.get("line_items"))))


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
