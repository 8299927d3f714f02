"""PAY702 for a thin event, which is read as if it held its object."""

from collections.abc import Iterator

from stripelint.checks.api.removed_field import RULE
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding
from stripelint.graph.steps import StripeCall, Use
from stripelint.graph.values import Payload
from stripelint.libraries.stripe import thin
from stripelint.libraries.stripe.stripe_objects import SNAPSHOT


def check(integration: Integration) -> Iterator[Finding]:
    # Code that serves both forms may try one place and then the other.
    snapshots = (f for f in integration.deliveries if thin.Form.SNAPSHOT in _forms(f))
    shared = {use.site for flow in snapshots for use in flow.run.uses}
    for flow in integration.deliveries:
        if not (flow.is_thin and _forms(flow) == {thin.Form.THIN}):
            continue
        if use := next((each for each in _reads(flow) if each.site not in shared), None):
            field = "data.object" if use.name == "object" else f"related_object.{use.name}"
            yield RULE.finding(
                use.site,
                f"A thin event has no `{field}`: it only names its object.",
                flow=flow,
                through=use,
                sequence=[
                    f"Stripe delivers `{flow.names[0]}`, with the id, type and URL of its object.",
                    f"Reading `{field}` raises, or gives the default, on every retry.",
                ],
                fix="Call the event's `fetch_related_object()`, and read what that gives.",
                cause=RULE.cause(use.site),
            )


def _forms(flow: Flow) -> set[thin.Form]:
    return thin.forms_taken(flow.run.parsers)


def _reads(flow: Flow) -> Iterator[Use]:
    """Those of what only a snapshot holds. A worker may have been sent the fetched object."""
    for use in flow.run.uses:
        if use.how != "field" or not isinstance(use.subject, Payload) or use.context.detached:
            continue
        is_snapshot = (*use.subject.path, use.name) == SNAPSHOT
        is_in_it = use.subject.path == SNAPSHOT and use.name not in thin.REFERENCE_FIELDS
        if (is_snapshot or is_in_it) and not _has_fallback(flow, use):
            yield use


def _has_fallback(flow: Flow, use: Use) -> bool:
    """Whether the function that reads it also asks Stripe for an object."""
    fetches = (each for each in flow.of(StripeCall) if each.method.verb == "get")
    return use.name == "object" and any(e.context.calls == use.context.calls for e in fetches)
