"""An event's type is compared with a string that Stripe never sends."""

from collections.abc import Iterator

from stripelint.checks.api import event_names
from stripelint.checks.rule import Rule
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Inspect
from stripelint.graph.values import Site
from stripelint.libraries.stripe import thin
from stripelint.libraries.stripe.stripe_api import is_stripe_type
from stripelint.libraries.stripe.thin import Form

RULE = Rule("PAY701", "unknown-event-type", Severity.ERROR)

_IGNORED = "The comparison fails, and the event is acknowledged but not handled."
_FIRST_RUN = (
    "The branch then runs for the first time, so check that no other event or page already does "
    "its work."
)


def check(integration: Integration) -> Iterator[Finding]:
    for entry in integration.webhooks:
        flows = integration.flows_of[entry]
        parsers = {name: site for flow in flows for name, site in flow.run.parsers.items()}
        forms = thin.forms_taken(parsers)
        for flow in flows:
            yield from _misspelt(
                integration, flow, Form.THIN if forms == {Form.THIN} else Form.SNAPSHOT
            )
            if forms and flow.names and not thin.arriving(flow.names, parsers):
                name = next(each for each in parsers if thin.forms_taken([each]))
                yield from _refused(integration, flow, name, parsers[name])


def _misspelt(integration: Integration, flow: Flow, form: Form) -> Iterator[Finding]:
    named = flow.entry.named_types
    for text in (each for each in flow.names if each in named):
        if not (meant := event_names.nearest(text, form)):
            continue
        is_spare = meant in named
        for site in event_names.spelled_at(integration.project, flow, text):
            yield RULE.finding(
                site,
                f"Stripe never sends `{text}`, so this branch never runs. Did you mean `{meant}`?",
                flow=flow,
                sequence=[f"Stripe delivers `{meant}`.", _IGNORED],
                fix="Remove it." if is_spare else f'Write `"{meant}"`. {_FIRST_RUN}',
                doubt=f"`{meant}` is handled too, so nothing is lost." if is_spare else "",
                cause=RULE.cause(flow),
            )


def _refused(integration: Integration, flow: Flow, parser: str, parsed: Site) -> Iterator[Finding]:
    """A branch for real types, of the form that the handler's parser is not for."""
    real = [each for each in flow.names if is_stripe_type(each)]
    named = [each for each in real if each in flow.entry.named_types]
    sdk = integration.sdk(parsed.path)
    refuses = sdk.at_least(thin.REFUSES_OTHER_FORM)
    # Before that, `construct_event` took a thin event too, and there may have been no other way.
    if not real or (flow.is_thin and refuses is False) or _runs_elsewhere(integration, flow):
        return
    text = (named or real)[0]
    twin = thin.meaning(text) if flow.is_thin else f"v1.{text}"
    has_twin = twin != text and is_stripe_type(twin)
    if flow.is_thin:
        message = f"`{parser}` refuses a thin event such as `{text}`, so this branch never runs."
        sequence = [
            f"Stripe delivers `{text}`.",
            f"`{parser}` raises `ValueError`, on every retry.",
        ]
        fix = "Send thin events to a route that uses `StripeClient.parse_event_notification`."
    else:
        message = f"`{parser}` gives only thin events, never `{text}`, so this branch never runs."
        sequence = ["Stripe delivers a thin event, whose type starts with its version.", _IGNORED]
        fix = "Send snapshot events to a route that uses `construct_event`."
        fix = f'Write `"{twin}"`. {_FIRST_RUN}' if has_twin else fix
    doubt = ""
    if has_twin and twin in flow.entry.named_types:
        doubt = f"`{twin}` is handled too, so nothing is lost."
    elif flow.is_thin and refuses is None:
        doubt = "The SDK's version is not known. Before 15, this parser takes both forms."
    places = event_names.spelled_at(integration.project, flow, text) if named else []
    for site in places or [each.site for each in flow.of(Inspect)[-1:]]:
        yield RULE.finding(
            site,
            message,
            flow=flow,
            evidence=[(parsed, "parses the event")],
            sequence=sequence,
            fix=fix,
            doubt=doubt,
            files=sdk.files,
            cause=RULE.cause(flow),
        )


def _runs_elsewhere(integration: Integration, flow: Flow) -> bool:
    """A dispatcher may serve two endpoints, one for each form."""
    own = {each.site for each in flow.of(Inspect)}
    return any(
        other.entry is not flow.entry
        and not set(flow.names).isdisjoint(thin.arriving(other.names, other.run.parsers))
        and any(each.site in own for each in other.of(Inspect))
        for other in integration.deliveries
    )
