"""What the rest of the project does, as far as its text shows without running it."""

import re
from collections.abc import Iterator

from stripelint import guesses
from stripelint.delivery.integration import Integration
from stripelint.graph.steps import Effect, Resource, Step
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.program import Definition, instructions, spellings
from stripelint.syntax import ir

_INSERTS = frozenset(
    "create acreate get_or_create update_or_create insert insert_one upsert".split()
)
_UPDATES = frozenset("update aupdate values update_one".split())
MAX_FILES = 60


def _outside_webhooks(integration: Integration, word: str) -> Iterator[Definition]:
    entered = {function for flow in integration.deliveries for function in flow.run.entered}
    shared = {
        f
        for flow in integration.routes
        if flow.entry.is_certain and not guesses.is_development(flow.entry.path)
        for f in flow.run.entered
    }
    for path in integration.project.containing(word)[:MAX_FILES]:
        if (
            not guesses.is_migration(path)
            and not guesses.is_development(path)
            and not guesses.is_tooling(path)
        ):
            yield from (
                d
                for d in integration.program.definitions(path)
                if d.function not in entered - shared
            )


def writes_column(integration: Integration, resource: Resource, column: str) -> bool:
    """Whether code that no webhook runs can give this column of this table a value."""
    afterwards = integration.copying_from_stripe
    for definition in _outside_webhooks(integration, column):
        function = definition.function
        # What mends the data afterwards does not put a row there before the event.
        if function in afterwards or guesses.is_repair(definition.path, function.qualname):
            continue
        for node in instructions(function.body):
            if isinstance(node, ir.Assign) and _may_be_id(node.value):
                if next(spellings(node.target), "") == column and isinstance(node.target, ir.Attr):
                    return True
                if (
                    isinstance(node.value, ir.Dict)
                    and _gives(node.value, column)
                    and _stores(function, resource)
                ):
                    return True
            if isinstance(node, ir.Call) and _call_writes(node, function, resource, column):
                return True
    return False


def _stores(function: ir.Function, resource: Resource) -> bool:
    mentioned = any(
        Resource(word).key == resource.key for word in (*function.words, *function.strings)
    )
    return mentioned and not (_INSERTS | _UPDATES).isdisjoint(function.words)


def _call_writes(call: ir.Call, function: ir.Function, resource: Resource, column: str) -> bool:
    callee = next(spellings(call.callee), "")
    if any(k.name == column and _may_be_id(k.value) for k in call.keywords):
        return callee == resource.label or (
            callee in _INSERTS | _UPDATES and _stores(function, resource)
        )
    arguments = (*call.args, *(keyword.value for keyword in call.keywords))
    if any(isinstance(each, ir.Dict) and _gives(each, column) for each in arguments):
        return callee in _INSERTS | _UPDATES and _stores(function, resource)
    statement = re.compile(
        rf"(?is)(insert\s+into|update)\s+\W?{re.escape(resource.name)}\b((?!where).)*{re.escape(column)}"
    )
    return any(statement.search(text) for text in spellings(call.args))


def _gives(mapping: ir.Dict, column: str) -> bool:
    pairs = zip(mapping.keys, mapping.values, strict=True)
    return any(
        (isinstance(key, ir.Const) and key.value == column and _may_be_id(value))
        or (isinstance(value, ir.Dict) and _gives(value, column))
        for key, value in pairs
    )


def _may_be_id(value: ir.Expr | None) -> bool:
    """Stripe chooses its ids, so one that the code makes up matches no event."""
    match value:
        case ir.Text(parts=parts):
            return not any(isinstance(each, ir.Const) and each.value for each in parts)
        case ir.BinOp(op="+" | "%", left=ir.Const()):
            return False
        case ir.Attr(name="hex"):
            return _may_be_id(value.value)
        case ir.Call(callee=ir.Name(id="str"), args=[inner]):
            return _may_be_id(inner)
        case ir.Call():
            return not next(spellings(value.callee), "").startswith(("uuid", "token_"))
    return not (value is None or isinstance(value, ir.Const))


def replays(integration: Integration, resource: Resource, lost: Step) -> bool:
    """Whether something goes through stored events again, or queues the task that was lost."""
    task = lost.resource.name if isinstance(lost, Effect) and lost.kind is Kind.ENQUEUE else None
    return any(
        task in each.function.words
        or guesses.is_replay(f"{each.function.qualname} {each.path.rpartition('/')[2]}")
        for each in _outside_webhooks(integration, resource.label)
    )
