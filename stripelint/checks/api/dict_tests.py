"""Code that asks whether an object is a dict, which a Stripe object is not from SDK 15 on."""

from stripelint.checks.api.conditions import Setting, called, words
from stripelint.checks.api.objects import Code, Frame
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Use
from stripelint.interpreter.program import nodes
from stripelint.libraries.stripe import payments
from stripelint.syntax import ir


def protects(frame: Frame, setting: Setting) -> bool:
    """Whether a method is called on a variable that has been found to be a dict."""
    callees = (each.callee for each in frame.nodes if isinstance(each, ir.Call))
    owners = words(each.value for each in callees if isinstance(each, ir.Attr))
    tests = (each for node in setting.present for each in _calls_behind(frame, node))
    return any(_variable(each) in owners for each in tests)


def is_only_way(code: Code, flow: Flow, use: Use) -> bool:
    """Whether what is read behind a test, as in `tags.get("a")`, is read in no other way."""
    for frame in code.frames(use)[:1]:
        body = frame.body
        for test in (each for each in frame.nodes if isinstance(each, ir.Call) and _variable(each)):
            names = {n for n in body.settings if isinstance(n, ir.Name) and n.id == _variable(test)}
            # Looking for the object itself, as in `if tags:`, reads nothing from it.
            names -= {test.args[0], *body.settings[test].tested}
            guarded = {n for n in names if test in body.sources(body.settings[n].present)}
            if not guarded or any(test in body.sources(body.settings[n].absent) for n in names):
                continue
            reads = [each for each in body.settings if _reads_key(each, guarded)]
            keys, own = (
                words(reads),
                {(n.line, n.column) for n in nodes(reads) if isinstance(n, ir.Placed)},
            )
            later = [
                each
                for each in flow.run.uses[flow.run.uses.index(use) :]
                if each.subject == use.subject and each.how != "type" and each.site[1:3] not in own
            ]
            if keys:
                return not any(each.how == "method" or each.name in keys for each in later)
            return guarded == names and not later
    return False


def _calls_behind(frame: Frame, node: ir.Node) -> list[ir.Call]:
    given = frame.body.definitions(node) if isinstance(node, ir.Name) else ()
    return [each for each in given if isinstance(each, ir.Call)]


def _reads_key(node: ir.Node, owners: set[ir.Name]) -> bool:
    match node:
        case ir.Index(value=owner) | ir.Call(callee=ir.Attr(value=owner, name="get")):
            return owner in owners
    return False


def _variable(test: ir.Call) -> str:
    """The one that a call tests for being a dict, if it does."""
    match called(test), test.args:
        case "isinstance", [ir.Name(id=name), ir.Name(id="dict" | "Mapping")]:
            return name
        case "hasattr", [ir.Name(id=name), ir.Const(value=asked)] if asked in payments.DICT_METHODS:
            return name
    return ""
