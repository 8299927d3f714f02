"""Signs, from the words in a function, that it is worth running."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from stripelint import guesses
from stripelint.entrypoints import entries
from stripelint.entrypoints.entries import classify
from stripelint.graph.entries import Entry, Role
from stripelint.interpreter.program import Definition, Program, instructions, nodes, spellings
from stripelint.libraries import http
from stripelint.libraries.stripe import mentions, payments, thin
from stripelint.libraries.stripe.stripe_api import is_stripe_type
from stripelint.libraries.web import frameworks
from stripelint.libraries.web.framework import Passing
from stripelint.syntax import ir

_HOOK_ROUTE = re.compile(rb"""(?:def |class |["']/)[\w/-]{0,80}[Hh]ook""")
_RELEVANT = re.compile(r"stripe|hook|signature|\bevent(_type)?\b")
_DJSTRIPE_METHODS = frozenset(name.partition(".")[2] for name in payments.DJSTRIPE_CALLS)


def is_relevant(entry: Entry) -> bool:
    """Whether a route could handle deliveries or payments, judging by what it mentions."""
    assert entry.definition
    function = entry.definition.function
    text = " ".join((function.qualname, *function.words, *function.strings)).lower()
    return (
        (may_be_posted_to(entry) and bool(_RELEVANT.search(text)))
        or ("query_params" in function.words and guesses.is_about_payment(text))
        or guesses.is_return_route(" ".join((function.name, *spellings(function.decorators))))
        or handles_events(function)
    )


def may_be_posted_to(entry: Entry) -> bool:
    assert entry.definition
    function = entry.definition.function
    verbs = {entries.called(thunk) for thunk in function.decorators} | {function.name}
    return verbs.isdisjoint(("get", "delete", "put", "patch")) or "post" in verbs


def may_take_events(entry: Entry) -> bool:
    """Whether a route that may lead to a mention of an event could be handed one."""
    assert entry.definition
    is_injected = entry.framework is not None and entry.framework.passing is Passing.INJECTED
    is_raw = not (
        is_injected and frameworks.REQUEST_NAMES.isdisjoint(entry.definition.function.words)
    )
    return may_be_posted_to(entry) and (
        is_raw or is_relevant(entry) or guesses.is_webhook(entry.path)
    )


def is_stripe_file(program: Program, path: str) -> bool:
    module = program.module(path)
    code = (*(module.body if module else ()), *(d.function for d in program.definitions(path)))
    return "stripe" in entries.packages(program, path) or any(map(mentions.is_about_stripe, code))


def hook_routes(program: Program) -> Iterator[Definition]:
    """Routes that are called webhooks, in any file."""
    for path in program.project.matching(_HOOK_ROUTE):
        for each in program.definitions(path):
            spelled = " ".join((path, each.function.qualname, *spellings(each.function.decorators)))
            entry = classify(program, each) if guesses.is_webhook(spelled) else None
            if entry and entry.role is Role.ROUTE and may_take_events(entry):
                yield each


def calls_stripe(program: Program, definition: Definition, is_in_stripe_file: bool) -> bool:
    function, path = definition.function, definition.path
    words = set(function.words)
    if not words.isdisjoint(("idempotency_key", "raw_request", "raw_request_async")) or any(
        "api.stripe.com" in s for s in function.strings
    ):
        return True
    has_method, has_resource = bool(words & mentions.methods()), bool(words & mentions.resources())
    if has_method and has_resource and _has_sdk_shape(function, mentions.resources()):
        return True
    if has_method and _calls_held_service(program, definition):
        return True
    if not is_in_stripe_file:
        return False
    if "djstripe" in entries.packages(program, path) and words & _DJSTRIPE_METHODS:
        return True
    if "int" in words and any(map(guesses.is_charged_amount, words)) and _scales(function):
        return True
    if not words.isdisjoint(
        (*http.VERBS, "request", "urlopen")
    ) and path in program.project.containing("api.stripe.com"):
        return True
    imported = (node for node in program.imports(path) if _is_sdk(node))
    names_sdk = not words.isdisjoint({"stripe", "v1", "v2", *(node.target for node in imported)})
    # The resource may be handed to a wrapper that calls the method.
    return names_sdk and (has_method or (has_resource and "stripe" in words))


def _has_sdk_shape(function: ir.Function, resources: frozenset[str]) -> bool:
    """Whether it spells `x.refunds.create` or the like, whatever `x` is."""
    return any(
        method in mentions.methods() and resource in resources
        for method, resource in pairwise(spellings(function.body))
    )


def _calls_held_service(program: Program, definition: Definition) -> bool:
    held = mentions.held_services(program.project.bare(definition.path))
    function = definition.function
    return not held.isdisjoint(function.words) and _has_sdk_shape(function, held)


def callers_of_held(program: Program, seeds: list[str]) -> Iterator[Definition]:
    """The functions that call one of the SDK's methods under a name that the project gave it."""
    project = program.project
    for home in seeds:
        module = project.dotted(home).rpartition(".")[2]
        for name in sorted(mentions.held_methods(project.bare(home))):
            near = {home, *project.containing(module)}
            for path in (each for each in project.containing(name) if each in near):
                for each in program.definitions(path):
                    if name in each.function.words and name in _callees(each.function):
                        yield each


def _callees(function: ir.Function) -> Iterator[str]:
    calls = (each for each in instructions(function.body) if isinstance(each, ir.Call))
    return (next(spellings(each.callee), "") for each in calls)


def is_script(program: Program, path: str) -> bool:
    module = program.module(path)
    return module is not None and any(
        not isinstance(unit.code[-1], ir.Function | ir.Class)
        and (
            (set(unit.words) & mentions.methods() and "stripe" in unit.words)
            or "query_params" in unit.words
        )
        for unit in module.body
        if unit.code
    )


def handles_events(function: ir.Function) -> bool:
    return (
        not payments.VERIFIERS.isdisjoint(function.words)
        or ("Event" in function.words and "construct_from" in function.words)
        or any(
            frameworks.SIGNATURE_HEADER.search(text)
            for text in (*function.strings, *function.words)
        )
        or any(is_stripe_type(text) for text in function.strings)
        or any(word.startswith(("V1", "V2")) and thin.type_named(word) for word in function.words)
        or any(entries.event_type_in(text) for text in function.strings if function.decorators)
    )


def _is_sdk(node: ir.Import) -> bool:
    return node.level == 0 and node.module.partition(".")[0] == "stripe"


def _scales(function: ir.Function) -> bool:
    return any(isinstance(node, ir.Const) and node.value == 100 for node in nodes(function.body))
