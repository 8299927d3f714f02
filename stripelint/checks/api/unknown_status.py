"""A status is compared with a value that it never takes, or a list is filtered by one."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from typing import NamedTuple

from msgspec.structs import replace

from stripelint.checks.api import objects
from stripelint.checks.api.conditions import Body, spelled
from stripelint.checks.api.objects import Code
from stripelint.checks.rule import Rule
from stripelint.delivery import locations
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, Severity
from stripelint.graph.steps import StripeCall, Use
from stripelint.graph.values import Const, Payload, Result, Site, options, text_of
from stripelint.interpreter.program import nodes
from stripelint.libraries.stripe import annotated, stripe_api
from stripelint.syntax import ir

RULE = Rule("PAY706", "unknown-status", Severity.ERROR)


class _Field(NamedTuple):
    name: str
    """As in `subscription.status`."""
    values: list[str]


def check(integration: Integration) -> Iterator[Finding]:
    code = objects.of(integration)
    yield from _comparisons(code)
    for flow in code.flows:
        for call in (each for each in flow.of(StripeCall) if each.method.is_list):
            yield from _filters(flow, call)


def _filters(flow: Flow, call: StripeCall) -> Iterator[Finding]:
    """A filter has values of its own, such as `all`, so only a near miss is known to be wrong."""
    for name, given in call.params.fields:
        values = stripe_api.field_values(call.method.returns or "", str(name))
        for text in filter(None, map(text_of, options(given))):
            nearest = _nearest(text, values)
            if nearest and text not in values:
                yield RULE.finding(
                    locations.naming(call, [text]),
                    f'`{call.method.returns}.{name}` is never `"{text}"`. '
                    f'Did you mean `"{nearest[0]}"`?',
                    flow=flow,
                    through=call,
                    sequence=[
                        f"`{call.method.name}` asks for the objects that have that `{name}`.",
                        "Stripe knows no such value, so the code never gets them.",
                    ],
                    fix=f'Pass `"{nearest[0]}"`.',
                    detail=text,
                )


def _nearest(text: str, values: list[str]) -> list[str]:
    return get_close_matches(text.lower(), values, n=1, cutoff=0.8)


def _comparisons(code: Code) -> Iterator[Finding]:
    # One line may test several kinds of object, or a value of the project's own as well.
    meant: set[tuple[Site, str]] = set()
    right: defaultdict[tuple[str, str, str], list[Use]] = defaultdict(list)
    wrong: dict[tuple[Site, str], tuple[Flow, Use, _Field]] = {}
    for flow in code.flows:
        for use in (each for each in flow.run.uses if each.how in ("equals", "key")):
            field = _field(code, flow, use)
            if field and use.name not in field.values:
                wrong.setdefault((use.site, use.name), (flow, use, field))
            elif field or not isinstance(use.subject, Const) or use.subject.value == use.name:
                meant.add((use.site, use.name))
            if field and use.name in field.values:
                right[use.site.path, use.site.function, field.name].append(use)
    for key, (flow, use, field) in wrong.items():
        beside = right[use.site.path, use.site.function, field.name]
        nearest = _nearest(use.name, field.values)
        if key in meant or any(each.name in nearest for each in beside) or _is_own(code, use):
            continue
        if use.how == "key" and not nearest:
            continue
        is_spare = not nearest and any(_is_same_test(code, use, each) for each in beside)
        *others, last = (f'`"{each}"`' for each in field.values)
        yield RULE.finding(
            use.site,
            f'`{field.name}` is never `"{use.name}"`.'
            + (f' Did you mean `"{nearest[0]}"`?' if nearest else ""),
            flow=flow,
            through=use,
            sequence=[
                f"Stripe sends the object, with one of its own values in `{field.name}`.",
                f'None of them is `"{use.name}"`, so the code never sees that case.',
            ],
            fix=f"Compare it with what Stripe sends: {', '.join(others)} or {last}.",
            doubt="The test also names a real value, so this may be a spare." if is_spare else "",
            is_guess=annotated.is_annotated(use.subject),
        )


def _field(code: Code, flow: Flow, use: Use) -> _Field | None:
    subject = use.subject
    if not isinstance(subject, Payload | Result) or not subject.path:
        return None
    call, name = objects.fetch_of(subject), subject.path[-1]
    owner = code.type(flow, replace(subject, path=subject.path[:-1]))
    if not (owner and owner.kind == "object" and owner.object) or (
        call and call.style == "djstripe"
    ):
        return None
    values = stripe_api.field_values(owner.object, name)
    return _Field(f"{owner.object}.{name}", values) if len(values) > 1 else None


def _is_own(code: Code, use: Use) -> bool:
    """Whether what is compared can also be a default, or a column that was set from the status."""
    for frame in code.frames(use)[:1]:
        for node in frame.nodes:
            if isinstance(node, ir.Compare):
                left = node.right if isinstance(node.left, ir.Const) else node.left
                made = frame.body.sources([left])
                if any(isinstance(each, ir.Const) and each.value == use.name for each in made):
                    return True
                if isinstance(left, ir.Attr) and _is_assigned(frame.body, left):
                    return True
    return False


def _is_assigned(body: Body, read: ir.Attr) -> bool:
    targets = (each.target for each in body.settings if isinstance(each, ir.Assign))
    return any(
        isinstance(each, ir.Attr)
        and (each.name, spelled(each.value)) == (read.name, spelled(read.value))
        for each in targets
    )


def _is_same_test(code: Code, use: Use, other: Use) -> bool:
    """Whether both stand in one condition, which an `elif` is not."""
    for frame in code.frames(use)[:1]:
        conditions = [
            each.condition
            for node in frame.body.settings
            if isinstance(node, ir.If)
            for each in node.arms
        ]
        for test in (*conditions, *(n for n in frame.body.settings if isinstance(n, ir.BoolOp))):
            placed = {(n.line, n.column) for n in nodes(test) if isinstance(n, ir.Compare)}
            if {use.site[1:3], other.site[1:3]} <= placed:
                return True
    return use.site == other.site
