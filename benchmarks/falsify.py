"""Takes out each guard that a safe verdict cites, and sees whether the verdict goes."""

import ast
from collections.abc import Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from benchmarks.rewrites.source import Place
from stripelint.declarations import Declarations
from stripelint.delivery import judging
from stripelint.delivery.verdicts import Guard, Hazard, Status
from stripelint.engine.analysis import examine
from stripelint.engine.stack import deep_recursion
from stripelint.libraries.stripe import payments
from stripelint.project import Project

MAX_GUARDS = 4
"""How many are taken out, one behind the other, before a verdict is left standing."""
_LOCKING = ("select_for_update", "with_for_update", "for_update")


class Result(StrEnum):
    ENDED = "ended"
    BACKED = "ended with other guards"
    STANDS = "stands"
    MOOT = "moot"
    """The work went with the line, or has turned out to be harmless without any guard."""
    UNTRIED = "untried"
    """The file has syntax that this Python cannot read."""


class Subject(NamedTuple):
    handler: Place
    events: tuple[str, ...]
    hazard: Hazard


class Safe(NamedTuple):
    guards: frozenset[Place]
    effects: int


class Trial(NamedTuple):
    guard: Place
    subject: Subject
    result: Result


def falsify(root: Path, cache: Path) -> Iterator[Trial]:
    """One trial for each cited line and hazard, on the first verdict that cites it."""
    tried = set()
    for subject, safe in _verdicts(root, {}, cache).items():
        for guard in sorted(safe.guards):
            if (guard, subject.hazard) not in tried:
                tried.add((guard, subject.hazard))
                yield Trial(guard, subject, _without(root, {}, [guard], subject, safe, cache))


def _without(
    root: Path,
    edits: Mapping[str, str],
    guards: list[Place],
    subject: Subject,
    before: Safe,
    cache: Path,
) -> Result:
    path, line = guards[-1]
    results = []
    try:
        removals = [*_removals(edits.get(path) or Project(root).text(path), line)]
    except SyntaxError:
        return Result.UNTRIED
    for text in removals:
        edited = {**edits, path: text}
        after = _verdicts(root, edited, cache).get(subject)
        if after is None:
            return Result.BACKED if edits else Result.ENDED
        others = sorted(after.guards - {*guards}, key=lambda each: each in before.guards)
        is_exposed = subject.hazard is Hazard.FORGED and after.effects
        if after.effects < before.effects or not (after.guards or is_exposed):
            results.append(Result.MOOT)
        elif others and guards[-1] not in after.guards and len(guards) < MAX_GUARDS:
            results.append(_without(root, edited, [*guards, others[0]], subject, after, cache))
        else:
            results.append(Result.STANDS)
    return min(results, key=list(Result).index, default=Result.STANDS)


def _verdicts(root: Path, edits: Mapping[str, str], cache: Path) -> dict[Subject, Safe]:
    project = Project(root, overlay={root / path: text for path, text in edits.items()})
    found = {}
    for _, integration in examine(project, Declarations(), cache=cache).services:
        for flow in integration.deliveries:
            for hazard in Hazard:
                with deep_recursion():
                    verdict = judging.verdict(integration, flow, hazard)
                    if verdict.status is not Status.SAFE:
                        continue
                sites = (each.site for each in verdict.reasons if isinstance(each, Guard))
                handler = Place(flow.entry.path, flow.entry.site.line)
                found[Subject(handler, flow.names, hazard)] = Safe(
                    frozenset(Place(each.path, each.line) for each in sites),
                    len({each.site for each in flow.effects}),
                )
    return found


def _removals(text: str, line: int) -> Iterator[str]:
    """The ways to take out what a line does, and leave the rest working and on its lines."""
    around = (
        node
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
    )
    statement = max(around, key=lambda each: (each.lineno, each.col_offset))
    head: ast.stmt | ast.expr = statement
    if isinstance(statement, ast.If | ast.While):
        head = statement.test
    elif isinstance(statement, ast.For | ast.AsyncFor):
        head = statement.iter
    elif isinstance(statement, ast.With | ast.AsyncWith):
        held = (each.context_expr for each in statement.items)
        head = min(held, key=lambda each: abs(each.lineno - line))
    for call in (each for each in ast.walk(head) if isinstance(each, ast.Call)):
        if (bare := _disarmed(call)) is not None:
            yield _replaced(text, call, bare)
    if isinstance(statement, ast.Return | ast.Assign | ast.AnnAssign) and statement.value:
        head = statement.value
    if isinstance(head, ast.expr):
        yield from (_replaced(text, head, each) for each in ("False", "True"))
    elif not hasattr(statement, "body"):
        yield _replaced(text, statement, "pass")


def _disarmed(call: ast.Call) -> str | None:
    """A call that gives the same as this one, but checks, locks or deduplicates nothing."""
    name = ast.unparse(call.func).rpartition(".")[2]
    if name in payments.VERIFIERS:
        body = next(iter([*call.args, *(each.value for each in call.keywords)]), call.func)
        return f"__import__('json').loads({ast.unparse(body)})"
    if name in _LOCKING and isinstance(call.func, ast.Attribute):
        return ast.unparse(call.func.value)
    source = ast.unparse(call)
    bare = source.replace("idempotency_key", "description").replace("FOR UPDATE", "")
    return bare if bare != source else None


def _replaced(text: str, node: ast.stmt | ast.expr, new: str) -> str:
    lines = [each.encode() for each in text.split("\n")]
    first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
    padding = "\n" * (last - first)
    middle = f"({new}{padding})" if isinstance(node, ast.expr) else new + padding
    joined = lines[first][: node.col_offset] + middle.encode() + lines[last][node.end_col_offset :]
    return b"\n".join((*lines[:first], joined, *lines[last + 1 :])).decode()
