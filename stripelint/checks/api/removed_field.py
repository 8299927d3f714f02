"""A field is read that the API version in use no longer has, or sends only on request."""

from collections.abc import Iterator

from stripelint.checks.api import fallbacks, objects
from stripelint.checks.api.objects import Code, Expansion
from stripelint.checks.rule import Rule
from stripelint.delivery import locations
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Use
from stripelint.graph.values import text_of
from stripelint.libraries.stripe import annotated, stripe_api
from stripelint.libraries.stripe.stripe_api import Removal

RULE = Rule("PAY702", "removed-field", Severity.ERROR)

_MAY_BE_MISSING = "It may be `None`, and a resource comes as its id."
_FETCHES = [
    f"{name}{suffix}"
    for name in ("retrieve", "list", "list_line_items", "list_sources", "list_tax_ids")
    for suffix in ("", "_async")
]


def check(integration: Integration) -> Iterator[Finding]:
    code = objects.of(integration)
    for flow, use, typed in code.uses("field"):
        if typed.kind != "object" or not typed.object:
            continue
        field = f"`{typed.object}.{use.name}`"
        if removal := stripe_api.removed_field(typed.object, use.name):
            instead = fallbacks.first_words(removal.instead)
            message = f"{field} is gone from API version {removal.api_version} on."
            fix = _read_new_place(use, typed.object, removal.instead)
        elif removal := _not_requested(flow, use, typed.object):
            instead = _FETCHES
            since = f" from API version {removal.api_version} on" if removal.api_version else ""
            where = "is sent only if `expand` names it" if _is_fetched(use) else "is in no event"
            message = f"{field} {where}{since}."
            fix = _request(use)
        else:
            continue
        # PAY705 speaks of an object that is only an id.
        if typed.is_link and objects.expansion(flow, use.subject) is Expansion.NOT_EXPANDED:
            continue
        site = locations.naming(use, [use.name])
        fetch = objects.fetch_of(use.subject)
        is_gone = code.lacks(removal, fetch, site.path) if removal.api_version else True
        if is_gone is False or fallbacks.has_fallback(code, flow, use, instead):
            continue
        # A snapshot follows the endpoint's version, which the code does not show.
        is_assumed = bool(removal.api_version) and not (
            _is_fetched(use) or integration.declarations.api_version
        )
        unless = " If the endpoint is on an older one, say so with `api-version`."
        yield RULE.finding(
            site,
            message + unless if is_assumed else message,
            flow=flow,
            through=use,
            sequence=[
                f"Stripe sends the object without {field}.",
                "Reading it raises, or `.get()` quietly gives `None`.",
            ],
            fix=fix,
            doubt=_doubt(code, use, removal, is_assumed) or ("" if is_gone else objects.UNPINNED),
            is_guess=annotated.is_annotated(use.subject),
            severity=Severity.WARNING if is_assumed else None,
            files=integration.sdk(site.path).files,
            # One edit cures a function's reads of a field.
            cause=code.cause(RULE, site.path, site.function, use.name),
        )


def _is_fetched(use: Use) -> bool:
    return objects.fetch_of(use.subject) is not None and not annotated.is_annotated(use.subject)


def _not_requested(flow: Flow, use: Use, owner: str) -> Removal | None:
    since = stripe_api.only_on_request(owner, use.name)
    is_missing = since and objects.expansion(flow, use.subject, use.name) is Expansion.NOT_EXPANDED
    return since if is_missing else None


def _doubt(code: Code, use: Use, removal: Removal, is_assumed: bool) -> str:
    asked = (text_of(call.params.get("stripe_version")) for _, call in code.integration.calls)
    if is_assumed and any(each and each[:10] < removal.api_version[:10] for each in asked):
        return "Some calls ask for an older version. Set `api-version` to the endpoint's."
    if annotated.is_annotated(use.subject) and code.lacks(removal, None, use.site.path) is False:
        return "The object may come from an event, whose API version still has the field."
    return objects.BEHIND_VERSION if code.is_behind_version(use) else ""


def _request(use: Use) -> str:
    expand = f'`"{objects.expand_path(use.subject, use.name)}"`'
    if _is_fetched(use):
        return f"Add {expand} to the `expand` list of the call that gives the object."
    return f"An event cannot be expanded. Retrieve its object with {expand} in `expand`."


def _read_new_place(use: Use, owner: str, instead: str) -> str:
    if not instead:
        return "Stop reading it; Stripe's API changelog says what replaces it."
    place = f"the {owner}'s {instead}"
    if instead.startswith("`InvoicePayment"):
        return f"Call {instead}, instead."
    if not instead.startswith("`payments"):
        is_item = instead.startswith('`["items"]')
        caveat = "Each item has its own." if is_item else _MAY_BE_MISSING
        return f"Read {place} instead. {caveat}"
    fetch = (
        "Fetch the invoice"
        if _is_fetched(use)
        else "An event never holds `payments`, and cannot be expanded. Retrieve the invoice"
    )
    return f"{fetch} with `payments` in `expand`, and read {place}. The list may be empty."
