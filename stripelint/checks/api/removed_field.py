"""A field is read that the API version in use no longer has."""

from collections.abc import Iterator

from stripelint.checks.api import objects
from stripelint.checks.rule import Rule
from stripelint.delivery import places
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity

RULE = Rule("PAY702", "removed-field", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.flows:
        for read in objects.removed_reads(flow):
            site, removal = places.naming(read.use, [read.use.name]), read.removal
            sdk = integration.sdk(site.path)
            is_gone = objects.is_gone(integration, read, sdk)
            if is_gone is False:
                continue
            field = f"`{read.object}.{read.use.name}`"
            # A snapshot follows the endpoint's version, which the code does not show.
            is_assumed = read.fetch is None and not integration.declarations.api_version
            unless = (
                " If the endpoint is on an older one, say so with `api-version`."
                if is_assumed
                else ""
            )
            doubt = (
                "" if is_gone else "The SDK's version is not pinned. Pin it, or set `sdk-version`."
            )
            if is_assumed and objects.hints_at_older_account(integration, read):
                doubt = "Some calls ask for an older version. Set `api-version` to the endpoint's."
            yield RULE.finding(
                site,
                f"{field} is gone from API version {removal.api_version} on.{unless}",
                flow=flow,
                through=read.use,
                sequence=[
                    f"Stripe sends the object without {field}.",
                    "Reading it raises, or `.get()` quietly gives `None`.",
                ],
                fix=_fix(read),
                doubt=doubt,
                severity=Severity.WARNING if is_assumed else None,
                files=sdk.files,
                # One edit cures a function's reads of a field.
                cause=RULE.cause(site.path, site.function, read.use.name),
            )


def _fix(read: objects.RemovedRead) -> str:
    instead = read.removal.instead
    if not instead:
        return "Stop reading it; Stripe's API changelog says what replaces it."
    place = f"the {read.object}'s {instead}"
    if instead.startswith("`InvoicePayment"):
        return f"Call {instead}, instead."
    if not instead.startswith("`payments"):
        return f"Read {place} instead. It may be `None`, and a resource comes as its id."
    fetch = (
        "Fetch the invoice"
        if read.fetch
        else "An event never holds `payments`, and cannot be expanded. Retrieve the invoice"
    )
    return f"{fetch} with `payments` in `expand`, and read {place}. The list may be empty."
