"""What the text of one function says about each read in it: when it runs, and what it feeds.

Code that serves two versions of the SDK or the API tests for one and falls back to the other. The
interpreter cannot tell which it gets, so it runs both, and this shows that they are alternatives.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from msgspec.structs import astuple

from stripelint.interpreter.program import instructions, nodes, spellings
from stripelint.syntax import ir

Nodes = frozenset[ir.Node]

_EXITS = (ir.Return, ir.Raise, ir.Jump)
_RETURNED = "return"
_ADDS = frozenset(("append", "extend", "add", "update", "setdefault"))
_WITHOUT_PARTS = frozenset((ir.Name, ir.Const, ir.Lambda, ir.Function, ir.Class))


@dataclass(frozen=True, slots=True)
class Setting:
    """What has to have happened for a node to run."""

    present: Nodes = frozenset()
    """These were found to be true, or to be there."""
    absent: Nodes = frozenset()
    """Some of these were found to be missing, or raised."""
    tested: Nodes = frozenset()
    """All that was tested, with whatever outcome."""
    tries: tuple[ir.Try | ir.With, ...] = ()
    """Those whose body it stands in. A `with` counts if it suppresses exceptions."""
    statement: ir.Node | None = None

    def catching(self, *exceptions: str) -> list[ir.Try | ir.With]:
        return [each for each in self.tries if not _caught(each).isdisjoint(exceptions)]


class Body:
    def __init__(self, code: list[ir.Instruction]) -> None:
        self.settings: dict[ir.Node, Setting] = {}
        """Of every expression that is evaluated, and of every instruction."""
        self._stored: set[tuple[str, ...]] = set()
        self._variables: dict[str, list[ir.Node]] = {}
        self._reaching: dict[ir.Node, tuple[ir.Node, ...]] = {}
        self._block(code, Setting())

    def at(self, line: int, column: int) -> list[ir.Node]:
        """The links of a chain such as `a.b["c"].d()` all stand at its start."""
        placed = (each for each in self.settings if isinstance(each, ir.Placed))
        return [each for each in placed if (each.line, each.column) == (line, column)]

    def sources(self, start: Iterable[ir.Node]) -> set[ir.Node]:
        """These nodes and all that they are made from, through variables.

        A keyword only qualifies a call, as in `filter(id=x)`, so its value is left out.
        """
        found: set[ir.Node] = set()
        pending = list(start)
        while pending:
            if (node := pending.pop()) not in found:
                found.add(node)
                pending += self._reaching.get(node, ())
                pending += (each for each in _parts(node) if not isinstance(each, ir.Keyword))
        return found

    def assigns(self, name: str, start: Iterable[ir.Node]) -> bool:
        """Whether the function itself sets a field that these read, on the very same object."""
        reads = (each for each in self.sources(start) if name in spelled(each))
        return any(_slot(each) in self._stored for each in reads)

    def definitions(self, name: ir.Name) -> tuple[ir.Node, ...]:
        return self._reaching.get(name, ())

    @property
    def returned(self) -> set[ir.Node]:
        return self.sources(self._variables.get(_RETURNED, ()))

    def alternatives(self) -> Iterator[list[ir.Node]]:
        """Groups of values that go to the same place: a variable, a result, a list or a call."""
        yield from self._variables.values()
        for node in self.settings:
            if isinstance(node, ir.Seq | ir.BoolOp | ir.Choice | ir.Call):
                yield [each for each in _parts(node) if not isinstance(each, ir.Keyword)]

    def _block(self, code: list[ir.Instruction], setting: Setting) -> Setting | None:
        """What holds at its end, if that can be reached."""
        for node in code:
            self.settings[node] = setting = replace(setting, statement=node)
            ends = self._instruction(node, setting)
            if not ends:
                return None
            # Paths that all meet again have learnt nothing.
            if any(isinstance(each, _EXITS) for each in instructions([node])):
                setting = replace(_either(ends), tries=setting.tries)
        return setting

    def _instruction(self, node: ir.Instruction, setting: Setting) -> list[Setting]:
        ends: list[Setting | None] = [setting]
        match node:
            case ir.If():
                ends = []
                for arm in node.arms:
                    holds, setting = self._test(arm.condition, setting)
                    ends.append(self._block(arm.body, holds))
                ends.append(self._block(node.otherwise, setting))
            case ir.While():
                self._block(node.body, self._test(node.condition, setting)[0])
                self._block(node.otherwise, setting)
            case ir.For():
                self._read(node.source, setting)
                self._assign(node.target, node.source, setting)
                self._block(node.body, setting)
                self._block(node.otherwise, setting)
            case ir.Try():
                end = self._block(node.body, replace(setting, tries=(*setting.tries, node)))
                ends = [end and self._block(node.otherwise, replace(end, tries=setting.tries))]
                for handler in node.handlers:
                    if handler.types:
                        self._test(handler.types, replace(setting, statement=handler))
                    ends.append(self._block(handler.body, _after_failure(node, setting)))
                self._block(node.final, setting)
            case ir.With():
                self._read(node.manager, setting)
                if node.target:
                    self._assign(node.target, node.manager, setting)
                is_try = "suppress" in words(self.sources([node.manager]))
                inner = replace(setting, tries=(*setting.tries, node)) if is_try else setting
                ends = [self._block(node.body, inner)]
                ends += [_after_failure(node, setting)] if is_try else []
            case ir.Assign():
                if node.value:
                    self._read(node.value, setting)
                    self._assign(node.target, node.value, setting)
            case ir.Function() | ir.Class():
                pass
            case _:
                for part in _parts(node):
                    self._read(part, setting)
                self._define(node)
        return [] if isinstance(node, _EXITS) else [each for each in ends if each]

    def _define(self, node: ir.Instruction) -> None:
        match node:
            case ir.Call(callee=ir.Attr(value=ir.Name(id=name), name=method)) if method in _ADDS:
                self._variables.setdefault(name, []).append(node)
            case ir.Return() | ir.Yield() if node.value:
                self._variables.setdefault(_RETURNED, []).append(node.value)
        if isinstance(node, ir.Call | ir.Collect | ir.Import):
            self._variables.setdefault(node.target, []).append(node)

    def _assign(self, target: ir.Expr, value: ir.Expr, setting: Setting) -> None:
        match target:
            case ir.Name():
                self._variables.setdefault(target.id, []).append(value)
            case ir.Seq() | ir.Starred():
                for each in target.items if isinstance(target, ir.Seq) else [target.value]:
                    self._assign(each, value, setting)
            case ir.Attr() | ir.Index():
                self._read(target.value, setting)
                self._stored.add(_slot(target))
                self._variables.setdefault(".".join(spellings(target)), []).append(value)
                if isinstance(target, ir.Index):
                    self._read(target.index, setting)
                    self._assign(target.value, value, setting)

    def _read(self, node: ir.Node, setting: Setting) -> None:
        self.settings[node] = setting
        match node:
            case ir.Name():
                self._reaching[node] = tuple(self._variables.get(node.id, ()))
            case ir.BoolOp():
                self._test(node, setting)
            case ir.Choice():
                holds, fails = self._test(node.test, setting)
                self._read(node.then, holds)
                self._read(node.otherwise, fails)
            case _:
                for part in _parts(node):
                    self._read(part, setting)

    def _test(self, node: ir.Node, setting: Setting) -> tuple[Setting, Setting]:
        """Read a condition. Gives what holds if it is true, and what if it is false."""
        self.settings[node] = setting
        match node:
            case ir.Thunk():
                self._block(node.code, setting)
                return self._test(node.value, setting)
            case ir.Negation(operand=inner) | ir.Not(value=inner):
                return self._test(inner, setting)[::-1]
            case ir.Junction(operands=operands) | ir.BoolOp(values=operands):
                order = 1 if node.op == "and" else -1
                settled = []
                for operand in operands:
                    setting, end = self._test(operand, setting)[::order]
                    settled.append(end)
                early = _either(settled)
                return (setting, early) if node.op == "and" else (early, setting)
        self._read(node, setting)
        setting = replace(setting, tested=setting.tested | {node})
        found = replace(setting, present=setting.present | {node})
        missing = replace(setting, absent=setting.absent | {node})
        meant = self._reaching[node][-1] if self._reaching.get(node) else node
        if _says_missing(meant):
            return missing, found
        is_about_presence = not isinstance(meant, ir.Compare) or meant.op in ("in", "is not", "!=")
        return (found, missing) if is_about_presence else (found, setting)


def spelled(node: ir.Node) -> list[str]:
    """The names in a read or a call, as in `.name`, `["name"]` and `f(x, "name")`."""
    match node:
        case ir.Attr():
            return [node.name]
        case ir.Name():
            return [node.id]
        case ir.Index():
            return _texts([node.index])
        case ir.Compare():
            return _texts([node.left])
        case ir.Call():
            return _texts(node.args)
    return []


def words(found: Iterable[ir.Node]) -> set[str]:
    return {word for node in found for word in spelled(node)}


def called(node: ir.Node) -> str:
    """The last name of what a call calls."""
    is_named = isinstance(node, ir.Call) and isinstance(node.callee, ir.Name | ir.Attr)
    return spelled(node.callee)[0] if is_named and isinstance(node, ir.Call) else ""


def _slot(node: ir.Node) -> tuple[str, ...]:
    """The same for `a.b`, `a["b"]`, `a.get("b")` and `getattr(a, "b")`."""
    match node:
        case ir.Attr(value=owner) | ir.Index(value=owner):
            return *_slot(owner), *spelled(node)
        case ir.Call(callee=ir.Attr(value=owner, name="get")) | ir.Call(args=[owner, *_]):
            return *_slot(owner), *spelled(node)[:1]
    return tuple(spelled(node))


def _texts(given: list[ir.Expr]) -> list[str]:
    """A helper may take a whole path, as a tuple or with dots."""
    items = (each for e in given for each in (e.items if isinstance(e, ir.Seq) else [e]))
    texts = (each.value for each in items if isinstance(each, ir.Const))
    return [part for text in texts if isinstance(text, str) for part in text.split(".")]


def _parts(node: ir.Node) -> list[ir.Node]:
    parts: list[ir.Node] = []
    for held in () if type(node) in _WITHOUT_PARTS else astuple(node):
        if type(held) is list:
            parts += [each for each in held if isinstance(each, ir.Node)]
        elif isinstance(held, ir.Node):
            parts.append(held)
    return parts


def _says_missing(node: ir.Node) -> bool:
    if not isinstance(node, ir.Compare):
        return isinstance(node, ir.Not)
    is_none = isinstance(node.right, ir.Const) and node.right.value is None
    return node.op == "not in" or (node.op in ("is", "==") and is_none)


def _either(settings: list[Setting]) -> Setting:
    return replace(
        settings[0],
        present=frozenset.intersection(*(each.present for each in settings)),
        absent=frozenset.union(*(each.absent for each in settings)),
        tested=frozenset.union(*(each.tested for each in settings)),
    )


def _after_failure(node: ir.Try | ir.With, setting: Setting) -> Setting:
    tried = (each for each in nodes(node.body) if isinstance(each, ir.Placed))
    reads = {each for each in tried if isinstance(each, ir.Attr | ir.Index | ir.Call | ir.Import)}
    return replace(setting, absent=setting.absent | reads)


def _caught(node: ir.Try | ir.With) -> set[str]:
    if isinstance(node, ir.With):
        return {"Exception", "AttributeError", "KeyError", "ImportError", "TypeError"}
    types = (handler.types for handler in node.handlers)
    return {name for each in types for name in (spellings(each) if each else ["Exception"])}
