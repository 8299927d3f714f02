"""How the objects that come from Stripe are read: their fields and their methods."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.graph.steps import StripeCall, Use
from stripelint.graph.values import Payload, Result, Site, text_of
from stripelint.interpreter.program import instructions, spellings
from stripelint.libraries.stripe import stripe_api
from stripelint.libraries.stripe.stripe_objects import type_of
from stripelint.project import SdkVersion
from stripelint.syntax import ir


@dataclass(frozen=True, slots=True)
class RemovedRead:
    use: Use
    object: str
    removal: stripe_api.Removal
    fetch: StripeCall | None
    """The call that returned the object; `None` for an event's snapshot."""


def removed_reads(flow: Flow) -> Iterator[RemovedRead]:
    reads = [use for use in flow.run.uses if use.how == "field"]
    for use in reads:
        typed = type_of(use.subject, flow.types)
        if not (typed and typed.kind == "object" and typed.object):
            continue
        removal = stripe_api.removed_field(typed.object, use.name)
        if removal and not _has_fallback(use, removal, reads):
            step = use.subject.step if isinstance(use.subject, Result) else None
            yield RemovedRead(
                use, typed.object, removal, step if isinstance(step, StripeCall) else None
            )


def _has_fallback(use: Use, removal: stripe_api.Removal, reads: list[Use]) -> bool:
    """Whether the new place is read too, in this run or in the function that names the old one."""
    first = "".join(re.findall(r"`([^`]*)`", removal.instead)[:1])
    place = re.findall(r"[a-z_]{4,}", first or removal.instead)
    naming = (c.function for c in reversed(use.context.calls))
    function = next((f for f in naming if use.name in (*f.words, *f.strings)), None)
    # Asking for a field with `expand` is not reading it.
    spelled = list(spellings(function.body)) if function else []
    for node in instructions(function.body) if function else ():
        for keyword in node.keywords if isinstance(node, ir.Call) else ():
            for text in spellings(keyword.value) if keyword.name == "expand" else ():
                spelled.remove(text)
    if use.name.startswith("current_period"):
        on_item = any(
            o.name.startswith("current_period") and "items" in getattr(o.subject, "path", ())
            for o in reads
        )
        return on_item or (spelled.count(use.name) > 1 and any("item" in each for each in spelled))
    new = set(place[:1]) - {use.name}
    return not new.isdisjoint(
        (*spelled, *(other.name for other in reads if other.subject == use.subject))
    )


def is_gone(integration: Integration, read: RemovedRead, sdk: SdkVersion) -> bool | None:
    """Whether the object comes in an API version that lacks the field."""
    if read.fetch is None:
        version = integration.declarations.api_version
    else:
        version = text_of(read.fetch.params.get("stripe_version"))
    version = version or integration.pinned_api_version
    if version == "?":
        return False
    return (
        version[:10] >= read.removal.api_version[:10] if version else sdk.at_least(read.removal.sdk)
    )


def hints_at_older_account(integration: Integration, read: RemovedRead) -> bool:
    """Whether some call asks for a version that has the field, as the account's events may."""
    asked = (text_of(call.params.get("stripe_version")) for _, call in integration.calls)
    return any(each and each[:10] < read.removal.api_version[:10] for each in asked)


def dict_uses(flows: list[Flow]) -> Iterator[tuple[Flow, Use, Site]]:
    """Each use of an object as a dict, with the place where the SDK hands that object out."""
    for flow in flows:
        for use in flow.run.uses:
            typed = type_of(use.subject, flow.types) if use.how == "dict" else None
            if typed and typed.kind in ("object", "mapping", "list_object"):
                assert isinstance(use.subject, Payload | Result)
                origin = (
                    use.subject.origin if isinstance(use.subject, Payload) else use.subject.step
                )
                yield flow, use, origin.site


def restores_dict_methods(integration: Integration) -> bool:
    """Whether the project patches the methods of a dict back onto the SDK's objects."""
    patch = re.compile(rb"setattr\(\s*[\w.]*StripeObject\b|StripeObject\.get\s*=[^=]")
    project = integration.project
    return not set(project.containing("StripeObject")).isdisjoint(project.matching(patch))
