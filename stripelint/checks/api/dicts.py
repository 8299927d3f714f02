"""The uses of Stripe's objects that worked while they were dicts, and fail from SDK 15 on."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache

from stripelint import guesses
from stripelint.checks.api import dict_tests, objects
from stripelint.checks.api.conditions import called, spelled, words
from stripelint.checks.api.objects import Code, Expansion
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Use, is_sdk_object
from stripelint.graph.values import Payload, Result
from stripelint.interpreter.program import Program, code_of, instructions, nodes, spellings
from stripelint.libraries.stripe import annotated, payments, stripe_api
from stripelint.libraries.stripe.stripe_objects import SNAPSHOT, Typed, type_of
from stripelint.syntax import ir

_PATCH = re.compile(rb"setattr\(\s*[\w.]*StripeObject\b|StripeObject\.\w+\s*=[^=]")
# What each use calls on the object, where that is not the method that it names.
_NEEDS = {"dict()": "keys", "**": "keys", "dict.update()": "keys", "len()": "__len__"}
_NEEDS |= {"": "__iter__", "|": "__or__"}
_RESTORABLE = frozenset((*payments.DICT_METHODS, *_NEEDS.values()))
_CONVERTS = frozenset(("to_dict", "_to_dict_recursive", "getattr", "_data"))
_FAILURES = ("AttributeError", "TypeError", "KeyError", "Exception")


class Misuse(Enum):
    AS_DICT = auto()
    DECIMAL = auto()
    """What `to_dict()` gave goes to an encoder that knows no `Decimal`."""
    ATTRIBUTE = auto()
    """What `to_dict()` gave is read as an object."""
    SKIPPED = auto()
    """It is used only if it is a dict, so nothing raises and its data is dropped."""


def misuses(code: Code) -> Iterator[tuple[Flow, Use, Misuse]]:
    patches = cache(lambda: _patches(code.integration.program))
    for flow, use, typed in code.uses("dict", "json", "walk", "field"):
        if not is_sdk_object(use.subject):
            if misuse := _of_copy(code, flow, use, typed):
                yield flow, use, misuse
        elif use.how != "field" and _fails(flow, use, typed):
            needed = _NEEDS.get(use.name, use.name.strip(".()"))
            # A script that patches the SDK does so for itself.
            restored = (
                names
                for path, names in patches().items()
                if path in flow.files or not guesses.is_tooling(path)
            )
            if not any(needed in each for each in restored) and not _is_expected(code, flow, use):
                yield flow, use, Misuse.AS_DICT
    # Only there is it known that the code was written for objects that were dicts.
    if code.integration.declarations.is_upgrade:
        for flow, use, typed in code.uses("type"):
            if (
                is_sdk_object(use.subject)
                and not typed.is_link
                and dict_tests.is_only_way(code, flow, use)
            ):
                is_restored = any(use.name in each for each in patches().values())
                if typed.kind in ("object", "mapping") and not is_restored:
                    yield flow, use, Misuse.SKIPPED


def _fails(flow: Flow, use: Use, typed: Typed) -> bool:
    is_sized = use.how == "walk" or use.name == "len()"
    if typed.kind == "list_object":
        return not is_sized
    if typed.kind not in ("object", "mapping"):
        return False
    if not typed.is_link:
        # A call whose result has no type may give an iterator.
        call = objects.fetch_of(use.subject)
        return not (is_sized and call and call.method.returns is None)
    # An id has a length and is JSON. PAY705 speaks where it is taken for an object.
    expansion = objects.expansion(flow, use.subject)
    fails_on_id = use.name.startswith(".")
    return expansion is Expansion.EXPANDED or (expansion is Expansion.UNKNOWN and fails_on_id)


def _is_expected(code: Code, flow: Flow, use: Use) -> bool:
    """Whether the code has looked for the method, or has another way for when it fails."""
    method = use.name.strip(".()")
    for other in flow.run.uses:
        is_same = other.subject == use.subject and other.context.calls == use.context.calls
        if is_same and other.how == "field" and other.name == method != "items":
            return True
    for frame in code.frames(use)[:1]:
        for setting in (frame.body.settings[each] for each in frame.nodes):
            if dict_tests.protects(frame, setting):
                return True
            tries = (each for each in setting.catching(*_FAILURES) if isinstance(each, ir.Try))
            other_ways = {*spellings([each.handlers for each in tries]), *words(setting.absent)}
            if setting.absent and "to_dict" in words(frame.body.sources(setting.absent)):
                return True
            if not _CONVERTS.isdisjoint(other_ways - words(setting.absent)):
                return True
    return False


def _of_copy(code: Code, flow: Flow, use: Use, typed: Typed) -> Misuse | None:
    if use.how == "json" and use.name.startswith("json.") and _holds_decimal(flow, use, typed):
        misuse = Misuse.DECIMAL
    elif use.how == "field" and typed.kind in ("object", "mapping", "list_object"):
        misuse = Misuse.ATTRIBUTE
    else:
        return None
    copies = [each for each in flow.run.uses if each.name == "to_dict" and _leads_to(each, use)]
    frames = code.frames(use) if copies else []
    if not frames or not all(_is_bare(code, each) for each in copies):
        return None
    if misuse is Misuse.DECIMAL:
        # Parsed JSON is plain too, and has no decimals.
        made = words(node for frame in frames for node in frame.body.sources(frame.nodes))
        return misuse if "loads" not in made and _follows(copies, use) else None
    callees = {each.callee for each in frames[0].nodes if isinstance(each, ir.Call)}
    reads = (each for each in frames[0].nodes if use.name in spelled(each) and each not in callees)
    is_attribute = any(isinstance(each, ir.Attr) for each in reads)
    is_tested = any(each.how == "type" and each.subject == use.subject for each in flow.run.uses)
    is_modelled = isinstance(use.subject, Payload) and use.subject.schema is not None
    return misuse if is_attribute and not (is_tested or is_modelled) else None


def _leads_to(copy: Use, use: Use) -> bool:
    whole, part = copy.subject, use.subject
    return (
        copy.how == "method"
        and isinstance(whole, Payload | Result)
        and isinstance(part, Payload | Result)
        and is_sdk_object(whole)
        and annotated.origin(whole) is annotated.origin(part)
        and part.path[: len(whole.path)] == whole.path
    )


def _follows(copies: list[Use], use: Use) -> bool:
    return any(each.context.detached is use.context.detached for each in copies)


def _is_bare(code: Code, copy: Use) -> bool:
    """Without `for_json` or `recursive`."""
    calls = (node for frame in code.frames(copy)[:1] for node in frame.nodes)
    return any(
        isinstance(each, ir.Call) and called(each) == "to_dict" and not (each.args or each.keywords)
        for each in calls
    )


def _holds_decimal(flow: Flow, use: Use, typed: Typed) -> bool:
    subject = use.subject
    if isinstance(subject, Payload) and len(subject.path) <= len(SNAPSHOT):
        snapshots = (type_of(Payload(subject.origin, SNAPSHOT), (each,)) for each in flow.types)
        return bool(flow.types) and all(each and _has_decimal(each.object) for each in snapshots)
    is_id = typed.is_link and objects.expansion(flow, subject) is not Expansion.EXPANDED
    return typed.kind == "decimal" or (not is_id and _has_decimal(typed.object))


@cache
def _has_decimal(name: str | None) -> bool:
    """In what is always sent: a price's amount, which is also in what bills by it."""
    if name is None:
        return False
    for field, held in stripe_api.fields_of(name).items():
        is_gone = stripe_api.removed_field(name, field)
        if held.is_link or is_gone or stripe_api.only_on_request(name, field):
            continue
        if held.kind == "decimal" and field.endswith("amount_decimal"):
            return True
        if field in ("items", "lines", "price", "pricing") and _has_decimal(held.object):
            return True
    return False


def _patches(program: Program) -> dict[str, frozenset[str]]:
    """The methods of a dict that each file puts back onto the SDK's objects."""
    project, found = program.project, {}
    for path in project.containing("StripeObject"):
        module = program.module(path) if _PATCH.search(project.bare(path)) else None
        if module:
            bodies = [each.function.body for each in program.definitions(path)]
            code = [*code_of(module), *(each for body in bodies for each in body)]
            names = {name for node in instructions(code) for name in _patched(node)}
            texts = {each.value for each in nodes(code) if isinstance(each, ir.Const)}
            # A name that is computed, or a `__getattr__`, may be any that the file spells.
            listed = (_RESTORABLE & texts) or _RESTORABLE
            found[path] = frozenset(names | (listed if names & {"", "__getattr__"} else set()))
    return found


def _patched(node: ir.Instruction) -> list[str]:
    match node:
        case ir.Assign(target=ir.Attr(value=owner, name=name)) if "StripeObject" in spelled(owner):
            return [name]
        case ir.Call(args=[owner, *_]) if called(node) == "setattr":
            return (spelled(node)[:1] or [""]) if "StripeObject" in spelled(owner) else []
    return []
