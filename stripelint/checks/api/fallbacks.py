"""Whether a read of a field that may be missing has another to fall back on, or is one itself."""

import re
from collections.abc import Collection

from stripelint.checks.api.conditions import Body, called, spelled
from stripelint.checks.api.objects import Code, Frame
from stripelint.delivery import locations
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Use
from stripelint.graph.values import Site
from stripelint.syntax import ir

_MISSING = ("AttributeError", "KeyError", "LookupError")
_READS = (ir.Attr, ir.Index, ir.Call)


def raises(node: ir.Node) -> bool:
    """Whether a read has no default."""
    is_bare_getattr = isinstance(node, ir.Call) and called(node) == "getattr" and len(node.args) < 3
    return is_bare_getattr or isinstance(node, ir.Attr | ir.Index)


def reads_in(frame: Frame, name: str) -> list[ir.Node]:
    """The nodes at a frame's place that read a field, also by a key that is a variable."""
    reads = [each for each in frame.nodes if isinstance(each, _READS)]
    keyed = (each for each in reads if not isinstance(each, ir.Attr))
    return [each for each in reads if name in spelled(each)] or list(keyed)


def has_fallback(code: Code, flow: Flow, use: Use, instead: Collection[str]) -> bool:
    """`instead` holds the words that tell the other place.

    Reading that place is not enough. One read must run when the other finds nothing, or both must
    go to the same place, and a read that raises must not run unless the field is there.
    """
    frames = code.frames(use)
    site = locations.naming(use, [use.name])
    start = next((n for n, frame in enumerate(frames) if frame.site == site), 0)
    if not frames or frames[start].body.assigns(use.name, frames[start].nodes):
        return bool(frames)
    # A helper that is given the name takes care of a field that is missing.
    is_survived = start > 0 or _is_survived(frames[0], use)
    others = _Others(code, flow, use, instead)
    if is_survived and site in others.sites:
        return True
    for frame in frames[start:]:
        body, own = frame.body, set(reads_in(frame, use.name))
        other = others.within(frame) - own
        if any(_runs_without(body, each, other) for each in own):
            return True
        if is_survived and (
            any(_runs_without(body, each, own) for each in other) or _are_pooled(body, own, other)
        ):
            return True
        is_survived = is_survived and not own.isdisjoint(body.returned)
    return False


def first_words(instead: str) -> list[str]:
    """Of a place such as "`parent.subscription_details`", and of the others that serve as well."""
    first = re.findall(r'`\[?"?(\w+)', instead)[:1]
    if first in (["payments"], ["InvoicePayment"]):
        return ["payments", "InvoicePayment", "invoice_payments", "confirmation_secret"]
    return first


class _Others:
    """The reads of the other place, in a run."""

    def __init__(self, code: Code, flow: Flow, use: Use, instead: Collection[str]) -> None:
        # A period keeps its name on an item, which is also read for its price.
        self._name = use.name if "items" in instead else ""
        self._words = {self._name} if self._name else set(instead)
        reads = [each for each in flow.run.uses if each.how == "field" and each.name in self._words]
        types = ((each, code.type(flow, each.subject)) for each in reads)
        old = [each for each, typed in types if typed and typed == code.type(flow, use.subject)]
        new = [each for each in reads if each not in old] if self._name else old
        self.sites = {locations.naming(each, [each.name]) for each in new}
        self._old: set[Site] = {locations.naming(each, [each.name]) for each in old if self._name}
        self._helpers = self._helpers_among(code, flow, use)

    def within(self, frame: Frame) -> set[ir.Node]:
        found: set[ir.Node] = set()
        for node in frame.body.settings:
            if isinstance(node, (*_READS, ir.Compare)):
                site = frame.site._replace(line=node.line, column=node.column)
                is_spelled = not self._words.isdisjoint(spelled(node)) and site not in self._old
                if is_spelled or site in self.sites or called(node) in self._helpers:
                    found.add(node)
        return found

    def _helpers_among(self, code: Code, flow: Flow, use: Use) -> set[str]:
        """The names of the functions that read it. One in an `except` clause has not been run."""
        near = code.integration.program.definitions(use.site.path)
        functions = {*flow.run.entered, *(each.function for each in near)}
        functions -= {call.function for call in use.context.calls}
        spelling = {each: {*each.words, *each.strings} for each in functions}
        found = {
            each.name
            for each, names in spelling.items()
            if names & self._words and (not self._name or any("item" in name for name in names))
        }
        while more := {each.name for each, names in spelling.items() if names & found} - found:
            found |= more
        return found


def _is_survived(frame: Frame, use: Use) -> bool:
    """Whether the code goes on when the field is missing."""
    for node in filter(raises, reads_in(frame, use.name)):
        setting = frame.body.settings[node]
        tests = frame.body.sources(setting.present) - {node}
        is_tested = any(use.name in spelled(each) and not raises(each) for each in tests)
        if not (is_tested or setting.catching(*_MISSING, "Exception")):
            return not use.context.catches.isdisjoint(_MISSING)
    return True


def _runs_without(body: Body, node: ir.Node, others: set[ir.Node]) -> bool:
    return not others.isdisjoint(body.sources(body.settings[node].absent))


def _are_pooled(body: Body, own: set[ir.Node], others: set[ir.Node]) -> bool:
    for group in body.alternatives() if others else ():
        made = [body.sources([each]) for each in group] if len(group) > 1 else []
        mine = {n for n, each in enumerate(made) if not own.isdisjoint(each)}
        theirs = {n for n, each in enumerate(made) if not others.isdisjoint(each)}
        if mine and theirs and len(mine | theirs) > 1:
            return True
    return False
