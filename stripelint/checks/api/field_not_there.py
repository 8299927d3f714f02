"""Something is read from a field that holds only an id, or from the dict method `items`."""

from collections.abc import Iterator

from msgspec.structs import replace

from stripelint.checks.api import fallbacks, objects
from stripelint.checks.api.conditions import called, spelled
from stripelint.checks.api.objects import Code, Expansion, Frame
from stripelint.checks.rule import Rule
from stripelint.delivery import locations
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import Use, is_sdk_object
from stripelint.graph.values import ELEMENT, Payload, Result, options
from stripelint.libraries.stripe import annotated, payments, stripe_api
from stripelint.libraries.stripe.stripe_objects import Typed
from stripelint.syntax import ir

RULE = Rule("PAY705", "field-not-there", Severity.ERROR)

_FAILURES = ("AttributeError", "TypeError")


def check(integration: Integration) -> Iterator[Finding]:
    code = objects.of(integration)
    for flow, use, typed in code.uses("field", "method", "walk"):
        if typed.is_link and typed.kind == "object":
            finding = _only_an_id(code, flow, use, typed)
        elif typed.kind == "list_object" and getattr(use.subject, "path", ())[-1:] == ("items",):
            finding = _dict_method(code, flow, use)
        else:
            continue
        if finding and not _is_expected(code, flow, use):
            yield finding


def _only_an_id(code: Code, flow: Flow, use: Use, typed: Typed) -> Finding | None:
    subject = use.subject
    assert isinstance(subject, Payload | Result)
    is_own = use.how == "field" or (
        use.how == "method" and typed.object and stripe_api.instance_method(typed.object, use.name)
    )
    if not is_own or objects.expansion(flow, subject) is not Expansion.NOT_EXPANDED:
        return None
    if _is_never_fetched(code, flow, subject):
        return None
    # The first fault on the way is the one to mend: another id, or a field that is gone.
    for size, name in enumerate(subject.path):
        part = replace(subject, path=subject.path[:size])
        owner = code.type(flow, part)
        if owner and owner.object and owner.kind == "object":
            is_id = owner.is_link and objects.expansion(flow, part) is Expansion.NOT_EXPANDED
            removal = stripe_api.removed_field(owner.object, name)
            fetch = objects.fetch_of(subject)
            if is_id or (removal and code.lacks(removal, fetch, use.site.path) is not False):
                return None
    frames = code.frames(use)
    field = next(name for name in reversed(subject.path) if name not in (ELEMENT, "0"))
    if any(frame.body.assigns(field, frame.nodes) for frame in frames):
        return None
    reads = fallbacks.reads_in(frames[0], use.name) if frames else []
    has_default = bool(reads) and all(
        called(each) == "getattr" and not fallbacks.raises(each) for each in reads
    )
    if has_default and use.name == "id":
        return None
    expand = f'`"{objects.expand_path(subject)}"`'
    fetch = objects.fetch_of(subject)
    site = locations.naming(use, [use.name])
    return RULE.finding(
        site,
        f"`{field}` is only an id here, so it has no `{use.name}`.",
        flow=flow,
        through=use,
        evidence=[(fetch.site, f"does not expand `{field}`")] if fetch else [],
        sequence=[
            f"Stripe sends `{field}` as a string, since nothing asked to expand it.",
            f"Reading `{use.name}` from it " + ("gives the default." if has_default else "raises."),
        ],
        fix=f"Use `{field}` itself, which is the id."
        if use.name == "id"
        else f"Add {expand} to the `expand` list of the call that gives the object."
        if fetch
        else f"An event cannot be expanded. Retrieve the object by the id in `{field}`.",
        doubt="The read has a default, so it may be meant for both forms." if has_default else "",
        is_guess=annotated.is_annotated(subject),
        cause=code.cause(RULE, site.path, site.function, field),
    )


def _is_never_fetched(code: Code, flow: Flow, subject: Payload | Result) -> bool:
    """In `if type(x) is str: x = retrieve(x)`, the run fetches even where `x` is an object."""
    fetch = objects.fetch_of(subject)
    given = [each for key in (fetch.ids[:1] if fetch else ()) for each in options(key)]
    types = ((each, code.type(flow, each)) for each in given)
    return bool(given) and all(
        typed
        and typed.kind == "object"
        and (not typed.is_link or objects.expansion(flow, each) is Expansion.EXPANDED)
        for each, typed in types
    )


def _dict_method(code: Code, flow: Flow, use: Use) -> Finding | None:
    """Below SDK 15 an object is a dict, whose methods hide fields of the same name."""
    subject, sdk = use.subject, code.integration.sdk(use.site.path)
    assert isinstance(subject, Payload | Result)
    if not is_sdk_object(subject) or sdk.at_least(payments.OBJECTS_ARE_NOT_DICTS) is not False:
        return None
    owner = replace(subject, path=subject.path[:-1])
    for frame in code.frames(use):
        made = frame.body.sources(frame.nodes)
        dotted = [each for each in made if isinstance(each, ir.Attr) and each.name == "items"]
        is_keyed = any("items" in spelled(each) for each in made if isinstance(each, ir.Index))
        places_read = {(each.line, each.column) for each in dotted if not is_keyed}
        for read in flow.run.uses:
            is_here = read.site.path == frame.site.path and read.site[1:3] in places_read
            if is_here and (read.how, read.subject, read.name) == ("field", owner, "items"):
                return RULE.finding(
                    read.site,
                    "`.items` is the dict method here: below SDK 15, it hides the field.",
                    flow=flow,
                    through=read,
                    sequence=[
                        "The code reads `.items`, and gets a method in place of the list.",
                        "Using that as a list raises every time.",
                    ],
                    fix='Read `["items"]`, which is the field in every version of the SDK.',
                    is_guess=annotated.is_annotated(subject),
                    files=sdk.files,
                )
    return None


def _is_expected(code: Code, flow: Flow, use: Use) -> bool:
    """Whether the code tests what it holds, or catches just this failure."""
    frames = code.frames(use)
    if any(f.body.settings[n].catching(*_FAILURES) for f in frames[:1] for n in f.nodes):
        return True
    is_tested = any(each.how == "type" and each.subject == use.subject for each in flow.run.uses)
    return is_tested and not _is_bare_chain(frames, use)


def _is_bare_chain(frames: list[Frame], use: Use) -> bool:
    """As `found.customer.email` under no condition, which a test elsewhere does not protect."""
    assert isinstance(use.subject, Payload | Result)
    field = use.subject.path[-1]
    if any(f.body.settings[n].tested for f in frames for n in f.nodes):
        return False
    reads = (each for frame in frames[:1] for each in fallbacks.reads_in(frame, use.name))
    owners = (each.value for each in reads if isinstance(each, ir.Attr | ir.Index))
    return any(isinstance(each, ir.Attr | ir.Index) and field in spelled(each) for each in owners)
