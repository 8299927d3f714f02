"""The names of the SDK that the code spells: imports, classes, methods and services.

They are read from the text, since an `except` clause or a branch that no run takes fails too.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stripelint.checks.api import holders
from stripelint.checks.api.conditions import Body
from stripelint.checks.api.objects import Code, Frame
from stripelint.graph.values import Class, Module, Ref, Site, options
from stripelint.interpreter import scopes
from stripelint.interpreter.machine import Frame as MachineFrame
from stripelint.interpreter.program import Definition, code_of, instructions, nodes
from stripelint.libraries.stripe import mentions, sdk_history
from stripelint.libraries.stripe.sdk_history import CLIENT
from stripelint.syntax import ir

_IMPORTED = re.compile(r"(?:import|,)\s+(stripe(?:\.\w+)+)")
_MAX_ALIASES = 8
_OWN = "project"
_ROOTS = ("stripe", CLIENT)


class Mention(NamedTuple):
    names: list[str]
    """Each name that has to exist for it to work, the outermost first."""
    frame: Frame
    node: ir.Node
    definition: Definition | None


def mentions_in(code: Code) -> Iterator[Mention]:
    integration = code.integration
    is_upgrade, program = integration.declarations.is_upgrade, integration.program
    for path in (mentions.any_user if is_upgrade else mentions.seeds)(integration.project):
        module = program.module(path)
        if module is None or not (is_upgrade or path in integration.stripe_files):
            continue
        wanted = sdk_history.last_words(integration.sdk(path))
        reader = _Reader(code, path)
        yield from reader.read(code.body(path, None), None)
        yield from reader.headers(code_of(module))
        for each in program.definitions(path):
            if not wanted.isdisjoint(each.function.words):
                yield from reader.read(code.body(path, each.function), each)
                yield from reader.headers(each.function.body)


class _Reader:
    def __init__(self, code: Code, path: str) -> None:
        self._code, self._path = code, path
        self._m = code.integration.machine
        self._lines = code.integration.project.code(path).split("\n")
        imports = code.integration.program.imports(path)
        self._globals: dict[str, tuple[str, list[str]]] = {}
        self._known: dict[tuple[ir.Node, int], tuple[str, list[str]]] = {}
        self._defers = any((e.module, e.name) == ("__future__", "annotations") for e in imports)

    def read(self, body: Body, definition: Definition | None) -> Iterator[Mention]:
        function = definition.function if definition else None
        inner = {each.value for each in body.settings if isinstance(each, ir.Attr)}
        calls = {each.callee: each for each in body.settings if isinstance(each, ir.Call)}
        for node in body.settings:
            if isinstance(node, ir.Import):
                found = list(self._imported(node))
            elif isinstance(node, ir.Attr) and node not in inner:
                found = [self._chain(body, definition, node, calls.get(node))]
            else:
                continue
            site = Site(self._path, node.line, node.column, function.qualname if function else "")
            for names in filter(None, found):
                yield Mention(names, Frame(body, site, function), node, definition)

    def headers(self, code: list[ir.Instruction]) -> Iterator[Mention]:
        """What defining a function or a class evaluates."""
        for node in instructions(code):
            thunks: list[ir.Thunk | None] = []
            if isinstance(node, ir.Class):
                thunks = [*node.bases, *node.decorators]
                yield from self.read(Body(code_of(node)), None)
                yield from self.headers(code_of(node))
            elif isinstance(node, ir.Function):
                hints = (node.returns, *(each.annotation for each in node.params))
                thunks = [*node.decorators, *(each.default for each in node.params)]
                thunks += filter(self._is_evaluated, hints)
            spelling = (t for t in thunks if t and any(isinstance(n, ir.Attr) for n in nodes(t)))
            for thunk in spelling:
                result = ir.Return(thunk.line, thunk.column, thunk.value)
                yield from self.read(Body([*thunk.code, result]), None)

    def _is_evaluated(self, hint: ir.Thunk | None) -> bool:
        if hint is None or self._defers:
            return False
        before = self._lines[hint.line - 1][: hint.column - 1]
        return not before.endswith(("'", '"'))

    def _imported(self, node: ir.Import) -> Iterator[list[str]]:
        if node.level or node.module.partition(".")[0] != "stripe" or not self._is_sdk():
            return
        if node.name:
            whole = f"{node.module}.{node.name}"
            yield [*(f"import {each}" for each in _prefixes(node.module)), whole]
        else:
            # The IR keeps only `stripe` of `import stripe.error`.
            line = self._lines[node.line - 1].partition("#")[0]
            for module in _IMPORTED.findall(line):
                yield [f"import {each}" for each in _prefixes(module)]

    def _is_sdk(self) -> bool:
        """A project may have a module of that name."""
        return self._m.project.resolve(self._path, "stripe", 0) is None

    def _chain(
        self, body: Body, definition: Definition | None, node: ir.Attr, call: ir.Call | None
    ) -> list[str]:
        given = [each for each in call.args if not isinstance(each, ir.Starred)] if call else []
        passed: list[int | str] = [
            *range(1, len(given) + 1),
            *(f"{e.name}=" for e in (call.keywords if call else ())),
        ]
        known, rest = self._resolved(body, definition, node, 0)
        if known.partition(".")[0] != "stripe" and (
            held := self._held(body, definition, node, passed)
        ):
            known, rest = held
        known, rest = (known, rest) if known else _by_shape(rest, passed)
        if known.partition(".")[0] != "stripe":
            return []
        return _needed(known, rest, passed)

    def _held(
        self, body: Body, definition: Definition | None, node: ir.Node, passed: list[int | str]
    ) -> tuple[str, list[str]] | None:
        """As `_resolved`, where a function returns the SDK or an object keeps it.

        That takes running some code, so it is done only for what would be a name that is lacked.
        """
        sdk, rest = self._code.integration.sdk(self._path), list[str]()
        while isinstance(node, ir.Attr):
            rest, node = [node.name, *rest], node.value
            # Any object may have a `customer` or an `error`, which were modules of the SDK too.
            roots = [CLIENT] * (len(rest) > 1) if "".join(rest).islower() else _ROOTS
            needed = (name for root in roots for name in _needed(root, rest, passed))
            spans = (span for name in needed for span in sdk_history.absences(name))
            if any(span.covers(sdk) is not False for span in spans):
                for each in options(holders.value(self._m, self._path, definition, body, node)):
                    if isinstance(each, Ref) and each.name in _ROOTS:
                        return each.name, rest
        return None

    def _resolved(
        self, body: Body, definition: Definition | None, node: ir.Node, depth: int
    ) -> tuple[str, list[str]]:
        """The qualified name that a chain starts from, if that is known, and the rest of it."""
        if (node, depth) not in self._known:
            self._known[node, depth] = self._resolve(body, definition, node, depth)
        return self._known[node, depth]

    def _resolve(
        self, body: Body, definition: Definition | None, node: ir.Node, depth: int
    ) -> tuple[str, list[str]]:
        if isinstance(node, ir.Attr):
            known, rest = self._resolved(body, definition, node.value, depth)
            return known, [*rest, node.name]
        if isinstance(node, ir.Import):
            is_sdk = not node.level and node.module.partition(".")[0] == "stripe" and self._is_sdk()
            name = ".".join(filter(None, (node.module, node.name)))
            return (name, []) if is_sdk else self._global(node.target)
        if isinstance(node, ir.Call):
            known, rest = self._resolved(body, definition, node.callee, depth)
            is_client = f"{'.'.join([known, *rest])}()" == CLIENT
            return (CLIENT, []) if is_client else ("", rest[-1:] or [known])
        if not isinstance(node, ir.Name):
            return "", []
        if (given := body.definitions(node)) and depth < _MAX_ALIASES:
            found = (self._resolved(body, definition, each, depth + 1) for each in given)
            known, rest = max(found, key=lambda each: each[0].startswith("stripe"))
            return (".".join([known, *rest]), []) if known else ("", [*rest, node.id])
        params = definition.function.params if definition else ()
        return ("", [node.id]) if node.id in (p.name for p in params) else self._global(node.id)

    def _global(self, name: str) -> tuple[str, list[str]]:
        if name not in self._globals:
            self._globals[name] = self._look_up(name)
        return self._globals[name]

    def _look_up(self, name: str) -> tuple[str, list[str]]:
        m = self._m
        with m.scratch(MachineFrame(self._path, scopes.namespace_of(m, self._path))):
            values = options(scopes.lookup(m, m.frame.scope, name))
        own = (each.name for each in values if isinstance(each, Ref) and each.package == "stripe")
        if found := next(own, ""):
            return found, []
        # The project's own `stripe_models.Invoice` is none of the SDK's, whatever its shape.
        return (_OWN, []) if isinstance(values[0], Module | Class) else ("", [name])


def _needed(known: str, rest: list[str], passed: list[int | str]) -> list[str]:
    # What an import or an alias names is reported there.
    names = _prefixes(".".join([known, *rest]))[known.count(".") :]
    return names and [*names, *(f"{names[-1]}({each})" for each in passed)]


def _by_shape(chain: list[str], passed: list[int | str]) -> tuple[str, list[str]]:
    """As `_resolved`, for `self.stripe.Invoice.upcoming` or `self.client.invoices.upcoming`."""
    for index in range(1, len(chain) - 1):
        holder, rest = chain[index - 1].lower(), chain[index:]
        if holder.endswith("stripe") and (rest[0][0].isupper() or rest[0] in ("error", "util")):
            return "stripe", rest
        is_client = rest[0] in ("v1", "v2") or "stripe" in holder or "client" in holder
        names = _prefixes(".".join([CLIENT, *rest]))
        needed = [*names[2:], *(f"{names[-1]}({each})" for each in passed)]
        if is_client and sdk_history.is_removed(needed):
            return CLIENT, rest
    return "", chain


def _prefixes(dotted: str) -> list[str]:
    """From the second part on: `a.b` and `a.b.c` for `a.b.c`."""
    parts = dotted.split(".")
    return [".".join(parts[:size]) for size in range(2, len(parts) + 1)]
