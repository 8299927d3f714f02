"""A method, a parameter or an import is used that the pinned SDK or its API version lacks."""

from collections.abc import Iterator

from stripelint.checks.api import names, objects
from stripelint.checks.api.conditions import called, words
from stripelint.checks.api.objects import Code, Frame
from stripelint.checks.rule import Rule
from stripelint.delivery import locations
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import StripeCall, Use, is_sdk_object
from stripelint.graph.values import Record, Seq, Union, Value, is_none, literals, text_of
from stripelint.interpreter.machine import Run
from stripelint.interpreter.program import nodes, spellings
from stripelint.interpreter.scenario import Scenarios
from stripelint.libraries.stripe import payments, sdk_history, stripe_api
from stripelint.libraries.stripe.sdk_history import CLIENT, Span
from stripelint.syntax import ir

RULE = Rule("PAY704", "removed-api", Severity.ERROR)

_IMPORT_FAILURES = ("ImportError", "ModuleNotFoundError")


def check(integration: Integration) -> Iterator[Finding]:
    code = objects.of(integration)
    for mention in names.mentions_in(code):
        site = mention.frame.site
        entry = Entry(site.path, mention.definition, Role.FUNCTION)
        flow = Flow(entry, (), Run(Scenarios(()), fuel=0))
        yield from _name(code, flow, mention.names, mention.frame, mention.node, None)
    for flow, use, typed in code.uses("method"):
        owner = stripe_api.class_name(typed.object or "")
        # PAY703 speaks of what a dict has.
        if owner and typed.kind == "object" and is_sdk_object(use.subject):
            for frame in code.frames(use)[:1]:
                for node in (each for each in frame.nodes if called(each) == use.name):
                    yield from _name(code, flow, [f"stripe.{owner}.{use.name}"], frame, node, use)
    for flow in code.flows:
        for call in flow.of(StripeCall):
            # A plain request follows the account's version, and dj-stripe sets its own.
            if call.style in ("legacy", "service"):
                yield from _parameters(code, flow, call)


def _name(
    code: Code, flow: Flow, needed: list[str], frame: Frame, node: ir.Node, use: Use | None
) -> Iterator[Finding]:
    site, sdk = frame.site, code.integration.sdk(frame.site.path)
    # A name that only came later is there unless the pin rules it out.
    lacked = [
        (name, span, is_sure)
        for name in needed
        for span in sdk_history.absences(name)
        if (is_sure := span.covers(sdk)) or (is_sure is None and not span.last)
    ]
    if not lacked or needed[-1].rpartition(".")[2] in payments.DICT_METHODS:
        return
    name, span, is_sure = max(lacked, key=lambda each: bool(each[2]))
    if _is_expected(frame, node, name):
        return
    is_behind = code.tests_version(frame, frame.body.settings[node])
    yield RULE.finding(
        site,
        f"{_subject(name)} {_when(span)}.",
        flow=flow,
        through=use,
        sequence=[
            "The pinned SDK is installed.",
            "This line raises each time it runs."
            if frame.function
            else "This line raises, so the module cannot be imported.",
        ],
        fix=_fix(name, needed, span),
        doubt=objects.UNPINNED if not is_sure else objects.BEHIND_VERSION if is_behind else "",
        files=sdk.files,
        cause=code.cause(RULE, site.path, name),
        detail=name,
    )


def _subject(name: str) -> str:
    if name.startswith("import "):
        return f"The module `{name.removeprefix('import ')}`"
    method, _, argument = name.replace(CLIENT, "StripeClient").removesuffix(")").partition("(")
    if argument.endswith("="):
        return f"The keyword `{argument[:-1]}` of `{method}`"
    return f"Positional argument {argument} of `{method}`" if argument else f"`{method}`"


def _when(span: Span) -> str:
    first, last = (".".join(map(str, end)) for end in span)
    if first and last:
        return f"is missing from SDK {first} to {last}"
    return f"is gone from SDK {first} on" if first else f"is not in SDK {last} or before"


def _fix(name: str, needed: list[str], span: Span) -> str:
    if new := next(filter(None, map(sdk_history.moved, needed)), None):
        return f"Use `{new}`."
    if name.endswith("=)"):
        return "Pass the id by position."
    if name.endswith(")"):
        return "Pass it by its keyword, as in `api_key=...`."
    if name.endswith("stripe.error"):
        return "Take the exceptions from `stripe` itself, as in `stripe.StripeError`."
    if span.last:
        return "Raise the pin to a release that has it."
    if instead := sdk_history.instead_of(name):
        return f"Use {instead}. Check what it takes and what it gives."
    return "Stop using it; the SDK's changelog says what replaces it."


def _is_expected(frame: Frame, node: ir.Node, name: str) -> bool:
    """Whether the code looks for the name first, or has another way for when it is missing."""
    body, setting = frame.body, frame.body.settings[node]
    tested = body.sources(setting.tested)
    if "TYPE_CHECKING" in words(tested):
        return True
    parts = {*name.removeprefix("import ").replace("()", "").split("."), "v1"}
    looks = (each for each in tested if called(each) in ("hasattr", "getattr"))
    if any(not parts.isdisjoint(spellings(each)) for each in looks):
        return True
    failures = (*_IMPORT_FAILURES, "Exception") if isinstance(node, ir.Import) else ()
    if any(map(_has_other_way, setting.catching("AttributeError", *failures))):
        return True
    # It is itself the other way.
    tries = (each for each in body.settings if isinstance(each, ir.Try))
    return any(
        node in nodes(handler.body) and "stripe" in _modules_and_names(each.body)
        for each in tries
        for handler in each.handlers
        if isinstance(node, ir.Import) or "AttributeError" in spellings(handler.types)
    )


def _has_other_way(guard: ir.Try | ir.With) -> bool:
    """A `try` that takes the whole SDK for missing turns billing off when one name is."""
    imports = (each for each in guard.body if isinstance(each, ir.Import))
    if not any((each.module, each.name) == ("stripe", None) for each in imports):
        return True
    handlers = guard.handlers if isinstance(guard, ir.Try) else []
    return any(isinstance(each, ir.Import) for each in nodes(handlers))


def _modules_and_names(code: list[ir.Instruction]) -> set[str]:
    imports = (each for each in nodes(code) if isinstance(each, ir.Import))
    return {*spellings(code), *(each.module.partition(".")[0] for each in imports)}


def _parameters(code: Code, flow: Flow, call: StripeCall) -> Iterator[Finding]:
    for path in dict.fromkeys(_paths(call.params)):
        removal = sdk_history.removed_parameter(call.method, path)
        is_gone = code.lacks(removal, call, call.site.path) if removal else False
        if removal is None or is_gone is False:
            continue
        # Code that serves both versions spells both values.
        renamed = sdk_history.RENAMED_VALUES.get(path)
        if renamed and any(f.function and f.spells(renamed) for f in code.frames(call)):
            continue
        parameter, _, value = path.partition("=")
        sent = f'{parameter}="{value}"' if value else path
        name = value or path.rpartition(".")[2]
        site = locations.naming(call, [name])
        is_behind = code.is_behind_version(call) or any(
            code.tests_version(frame, setting)
            for frame in code.frames(call)
            for node, setting in frame.body.settings.items()
            if isinstance(node, ir.Const) and node.value == name
        )
        yield RULE.finding(
            site,
            f"`{call.method.name}` takes no `{sent}` from API version {removal.api_version} on.",
            flow=flow,
            through=call,
            sequence=[
                f"The SDK sends `{sent}` as it is given, and asks for its own API version.",
                "Stripe answers 400, and the call raises `InvalidRequestError`.",
            ],
            fix=f"Pass {removal.instead}."
            if removal.instead
            else "Leave it out; Stripe's API changelog says what replaces it.",
            doubt=objects.UNPINNED if not is_gone else objects.BEHIND_VERSION if is_behind else "",
            files=code.integration.sdk(call.site.path).files,
            detail=path,
        )


def _paths(value: Value) -> Iterator[str]:
    """Of the parameters that are sent, and of their values. The SDK leaves out `None`."""
    match value:
        case Record():
            for key, held in value.fields:
                if isinstance(key, str) and not is_none(held):
                    yield key
                    yield from (f"{key}={text}" for text in map(text_of, literals(held)) if text)
                    yield from (f"{key}.{path}" for path in _paths(held))
        case Seq(items=parts) | Union(options=parts):
            yield from (path for part in parts for path in _paths(part))
