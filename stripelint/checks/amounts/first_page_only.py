"""Code that needs a whole list reads one page of it."""

from collections.abc import Iterator

from stripelint.checks.amounts import pages
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Effect, Step, StripeCall
from stripelint.graph.values import ClientInput, Const, Result, Unknown, sources
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.interpreter.program import nodes, spellings
from stripelint.libraries.stripe import payments
from stripelint.syntax import ir

RULE = Rule("PAY603", "first-page-only", Severity.WARNING)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.flows:
        for call, walk in pages.first_pages(integration, flow):
            yield RULE.finding(
                locations.of_step(call) if call.style == "http" else call.site,
                (
                    f"Only the first page of `{call.method.name}` is read, so the rest of the "
                    "list is missed."
                ),
                flow=flow,
                through=call,
                evidence=[(walk.site, f"{walk.how}s that page")],
                sequence=[
                    "The list grows past one page: 10 objects by default, 100 at most.",
                    "Stripe returns one page, with `has_more` set.",
                    "The code goes on without an error, and the rest are never seen.",
                ],
                fix=_fix(flow, call),
                doubt=_doubt(flow, call),
            )
        yield from _first_lines(integration, flow)


def _first_lines(integration: Integration, flow: Flow) -> Iterator[Finding]:
    for walk, step in pages.embedded_lines(flow):
        adds_lines = any(c.method.name in payments.ADDS_TO_INVOICE for _, c in integration.calls)
        yield RULE.finding(
            walk.site,
            "An invoice holds only the first page of its `lines`, so the rest are missed.",
            flow=flow,
            through=walk,
            evidence=[(step.site, f"{work.describe(step)} for each")],
            sequence=[
                "An invoice gets more lines than Stripe embeds in it.",
                "Its `lines` hold the first few, with `has_more` set.",
                "The loop ends without an error, and the rest are never seen.",
            ],
            fix="Loop over `Invoice.list_lines(invoice.id).auto_paging_iter()`.",
            doubt="" if adds_lines else "Nothing was seen to add lines, so there may be few.",
            is_guess=True,
        )


def _doubt(flow: Flow, call: StripeCall) -> str:
    if any(sources(call.params.get(each)) for each in pages.CURSORS):
        return "It takes a cursor, so its caller may go through the pages."
    if pages.is_drained(flow, call):
        return "It asks again after it has changed these, so the loop may empty the list."
    if any(_copies_from(call, step) for step in flow.work):
        return ""
    if _is_limited_by_caller(call):
        return "Its caller says how many it wants, so one page may be meant."
    size = pages.limit(call) or payments.DEFAULT_PAGE
    if size == payments.FULL_PAGE and call.method.name in payments.CATALOGUE:
        return "Few catalogues outgrow a full page."
    return (
        "With so small a `limit`, a few may be all it wants."
        if size < payments.DEFAULT_PAGE
        else ""
    )


def _is_limited_by_caller(call: StripeCall) -> bool:
    """A caller that asks for a full page wants all that it can get."""
    given = call.params.get("limit")
    if isinstance(given, Const) and call.context.calls:
        function = call.context.calls[-1].function
        keywords = (each for each in nodes(function.body) if isinstance(each, ir.Keyword))
        passed = {*spellings([each.value for each in keywords if each.name == "limit"])}
        is_passed = any(each.name in passed - {"self", "cls"} for each in function.params)
        return is_passed and given.value != payments.FULL_PAGE
    return any(
        isinstance(each, ClientInput)
        or (isinstance(each, Unknown) and each.is_parameter and not each.path)
        for each in sources(given)
    )


def _copies_from(call: StripeCall, step: Step) -> bool:
    given = provenance.inputs(step) if work.is_write(step) and step.context.loops else ()
    return any(isinstance(atom, Result) and atom.step is call for atom in given)


def _fix(flow: Flow, call: StripeCall) -> str:
    if call.method.name == pages.LINE_ITEMS:
        return (
            f"Pass `limit={payments.FULL_PAGE}`, which holds all the lines that a session can have."
        )
    cursor = "page" if call.method.name.endswith(".search") else "starting_after"
    how = (
        f"Repeat the request with `{cursor}` while `has_more` is true"
        if call.style == "http"
        else "Loop over the result's `.auto_paging_iter()`, with `async for` after `list_async`"
    )
    # A look-up or a copy wants all the objects, and may have them.
    later = (s for s in flow.possible_work if flow.precedes(call, s) and not _only_copies(s))
    acts = (s for s in (*later, *filter(work.mail_site, flow.steps)) if s.context.loops)
    worst = min(acts, key=lambda each: not isinstance(each, StripeCall), default=None)
    if not worst or call.params.get("created"):
        return f"{how}."
    return (
        f"With every page, the code {work.describe(worst)} for the account's whole history. First "
        f"narrow the list to the objects that are meant, as with `created`. {how}."
    )


def _only_copies(step: Step) -> bool:
    if not (isinstance(step, Effect) and work.is_write(step)):
        return False
    is_keyed = step.kind is Kind.INSERT and step.conflict is not Conflict.ERROR
    is_mirror = any(map(provenance.fetched_fields, step.values.values()))
    return (is_keyed or (step.kind is Kind.SET and is_mirror)) and not work.incremented(step)
