"""A live API key is written in the code, or a secret reaches a log or a response."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from stripelint import guesses
from stripelint.checks import on_demand
from stripelint.checks.forgery import secret_mentions
from stripelint.checks.rule import Rule
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.entrypoints import callers
from stripelint.findings import Finding, Severity
from stripelint.graph import environment, logic
from stripelint.graph.steps import Step, StripeCall, Test, Use, Verify
from stripelint.graph.values import (
    FALSE,
    Record,
    Ref,
    Seq,
    Setting,
    Site,
    Term,
    Union,
    Value,
    literals,
    parts,
    sources_of,
    text_of,
)
from stripelint.interpreter.program import Program, code_of, instructions, nodes, spellings
from stripelint.syntax import ir

RULE = Rule("PAY107", "exposed-secret", Severity.ERROR)
_LIVE_KEY = re.compile(rb"\b[rs]k_live_([A-Za-z0-9]{20,})\b")
_PLACEHOLDER = re.compile(r"(?i)(.)\1{4}|abcde|12345|your|example|secret|here")
_READERS = {"log": "the log", "response": "the response"}
_WRAPPERS = ("SecretStr", "Secret")
_HARMLESS = ("sk_test", "rk_test", "pk_")
_API_KEY = "stripe.api_key"


def check(integration: Integration) -> Iterator[Finding]:
    yield from _literals(integration.program)
    spelled = secret_mentions.shown(integration, _secrets(integration.flows))
    extra = [flow for entry in spelled for flow in on_demand.flows_of(integration, entry)]
    flows = list(dict.fromkeys((*integration.flows, *extra)))
    secrets = _secrets(flows)
    for flow in flows:
        for use in (each for each in flow.run.uses if each.how in _READERS):
            yield from (
                _finding(flow, use, name)
                for name in _shown(integration.program, flow, use, secrets)
            )


def _finding(flow: Flow, use: Use, name: str) -> Finding:
    where = _READERS[use.how]
    return RULE.finding(
        use.site,
        f"`{name}` is written whole to {where}, so its readers can use it.",
        flow=flow,
        through=use,
        sequence=[
            f"This line runs in production, and {where} holds the secret.",
            "Whoever reads it can forge events, or move money with an API key.",
        ],
        fix="Leave the secret out, or show only whether it is set. If this has run with a live "
        "secret, roll that in the Dashboard.",
        doubt=_doubt(use),
        cause=RULE.cause(flow.entry.site if use.how == "response" else use.site),
    )


def _doubt(use: Use) -> str:
    if guesses.is_tooling(use.site.path) or guesses.is_development(use.site.path):
        return "By its name, this file is run by hand."
    if _is_ruled_out(use.after, environment.in_production):
        return "Only a debug or test setting leads here."
    return ""


def _is_ruled_out(steps: tuple[Step, ...], truth: Callable[[Value], bool | None]) -> bool:
    """Whether every way to these steps takes an arm that is known not to be taken."""
    waiting, seen = list(steps), set(steps)
    for step in waiting:
        if not (isinstance(step, Test) and truth(step.value) == (not step.outcome)):
            if not step.before:
                return False
            waiting += (each for each in step.before if each not in seen)
            seen.update(step.before)
    return bool(steps)


def _literals(program: Program) -> Iterator[Finding]:
    for path in program.project.matching(_LIVE_KEY):
        module = program.module(path)
        functions = [each.function for each in program.definitions(path)]
        bodies = [
            ("", code_of(module) if module else []),
            *((f.qualname, [f.params, f.body]) for f in functions),
        ]
        for name, body in bodies:
            for node in nodes(body):
                if isinstance(node, ir.Const) and _is_issued(str(node.value)):
                    yield RULE.without_flow(
                        Site(path, node.line, node.column, name),
                        "A live API key is written here, for anyone with the code.",
                        sequence=[
                            "Someone reads the key in the code or its history.",
                            "They refund, pay out or read customers' data as your account.",
                        ],
                        fix="Roll the key in the Dashboard, since history keeps it. Read the new "
                        "one from a required setting, as in `os.environ[...]`.",
                    )


def _is_issued(text: str) -> bool:
    """Whether a text holds a live key that looks drawn at random, as no placeholder does."""
    keys = (each.decode() for each in _LIVE_KEY.findall(text.encode(errors="replace")))
    return any(
        key not in (key.lower(), key.upper()) and not _PLACEHOLDER.search(key[:40]) for key in keys
    )


def _secrets(flows: list[Flow]) -> set[str]:
    used = sources_of(value for flow in flows for value in _used(flow))
    return {each.name for each in used if isinstance(each, Setting) and each.name}


def _used(flow: Flow) -> Iterator[Value]:
    """What a flow uses as a signing secret or as an API key, whatever it is called."""
    yield from (each.secret for each in flow.of(Verify) if each.secret)
    yield from (use.subject for use in flow.run.uses if use.how == "api_key")
    for call in flow.of(StripeCall):
        given = (*call.options.fields, *call.params.fields)
        yield from (value for name, value in given if name in (0, "api_key"))


def _shown(program: Program, flow: Flow, use: Use, secrets: set[str]) -> Iterator[str]:
    for each in _whole(use.subject):
        if isinstance(each, Ref) and each.name == _API_KEY:
            name = _API_KEY
        elif isinstance(each, Setting) and (
            each.name in secrets or guesses.is_stripe_secret(each.name)
        ):
            name = "" if _is_wrapped(program, flow, use, each) else each.name
        else:
            continue
        # `%.8s` shows only the start.
        is_cut = any("%." in (text_of(part) or "") for part in parts(use.subject))
        is_blank = _is_ruled_out(use.after, partial(logic.truth, assume=partial(_if_live, each)))
        if name and not (
            is_cut or is_blank or (use.name == "return" and _is_helper(program, flow))
        ):
            yield name


def _if_live(secret: Value, value: Value) -> Value | None:
    """A secret that is worth having is set, and does not start as a test or publishable key."""
    if isinstance(value, Term) and value.op == "startswith" and value.args[0] == secret:
        starts = [str(each.value) for each in literals(Seq(value.args[1:]))]
        return FALSE if all(each.startswith(_HARMLESS) for each in starts) else None
    return logic.TRUTHY if value == secret else None


def _is_wrapped(program: Program, flow: Flow, use: Use, secret: Setting) -> bool:
    """A wrapper prints as asterisks until it is opened."""
    if not any(node.name in _WRAPPERS for node in program.imports(secret.site.path)):
        return False
    code = use.context.calls[-1].function.body if use.context.calls else []
    sinks = [
        node
        for node in instructions(code)
        if isinstance(node, ir.Call) and node.line == use.site.line
        if next(spellings(node.callee), "") == use.name
    ]
    is_direct = secret.name.lower() in map(str.lower, spellings(sinks))
    return is_direct or not any("get_secret_value" in each.words for each in flow.run.entered)


def _is_helper(program: Program, flow: Flow) -> bool:
    """Whether what was taken for a route by its shape gives its result to other code."""
    entry = flow.entry
    return not entry.is_certain and bool(entry.definition and callers.of(program, entry.definition))


def _whole(value: Value) -> Iterator[Value]:
    """What shows in full when a value is turned into text."""
    match value:
        case Seq(items=inner) | Term(op="text" | "json" | "repr" | "+", args=inner):
            yield from (each for part in inner for each in _whole(part))
        case Record():
            yield from (each for _, part in value.fields for each in _whole(part))
        case Term(op="slice"):
            return
        case Ref(is_outcome=False) if value.last.startswith(("render", "TemplateResponse")):
            yield from _whole(Seq((*value.args, Record(value.keywords))))
        case Union():
            # A masking helper may give back as it is a value that is too short to be a secret.
            if not any(isinstance(each, Term) and each.sources for each in value.options):
                yield from (each for part in value.options for each in _whole(part))
        case _:
            yield value
