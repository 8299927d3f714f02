"""Finds the code that may log or return a secret, by the names in it. Running it decides."""

import re
from collections.abc import Iterable, Iterator

from stripelint import guesses
from stripelint.delivery.integration import Integration
from stripelint.entrypoints.entries import classify
from stripelint.graph.entries import Entry, Role
from stripelint.interpreter.program import code_of, instructions, spellings
from stripelint.libraries import inert
from stripelint.libraries.web import frameworks
from stripelint.syntax import ir

_NAMED = re.compile(rb"(?i)stripe\w{0,20}(?:secret|key|whsec)|stripe\.api_key|StripeClient")
_SINKS = frozenset(("print", "write", "echo", "abort", *inert.LOG_METHODS))
_READING = ("get", "getenv", "env", "config", "str", "get_secret_value")
_SHOWING = re.compile(r"format|dict|dumps|jsonify|render\w*|\w*[Rr]esponse|[A-Z]\w*")
"""The calls whose result shows what they are given."""


def shown(integration: Integration, settings: set[str]) -> Iterator[Entry]:
    """`settings` are those that are known to be used as secrets, whatever they are called."""
    program = integration.program
    for path in integration.project.matching(_NAMED):
        module = program.module(path) if path in integration.stripe_files else None
        if module is None:
            continue
        names = _Names(settings)
        if names.reach_log(code_of(module)):
            yield Entry(path, None, Role.SCRIPT)
        for each in program.definitions(path):
            function = each.function
            if any(map(names.is_secret, (*function.words, *function.strings))):
                local = _Names(name for name in names.known if not name.startswith("$"))
                if local.reach_log(function.body) or (
                    local.are_returned(function.body) and _answers(classify(program, each))
                ):
                    yield classify(program, each)


def _answers(entry: Entry) -> bool:
    is_context = entry.site.function.endswith(f".{frameworks.TEMPLATE_CONTEXT}")
    return is_context or entry.role is Role.ROUTE


class _Names:
    """The variables and attributes that a secret is seen to be put in."""

    def __init__(self, known: Iterable[str]) -> None:
        self.known = set(known)

    def is_secret(self, name: str) -> bool:
        return name in self.known or (name.isidentifier() and guesses.is_stripe_secret(name))

    def _holds(self, node: object) -> bool:
        spelled = list(spellings(node))
        return any(map(self.is_secret, spelled)) or {"stripe", "api_key"} <= set(spelled)

    def reach_log(self, code: list[ir.Instruction]) -> bool:
        found = False
        for node in instructions(code):
            if isinstance(node, ir.Assign) and self._holds(node.value):
                target = node.target.value if isinstance(node.target, ir.Index) else node.target
                self.known.add(next(spellings(target), ""))
            elif isinstance(node, ir.For) and self._holds(node.source):
                self.known.update(spellings(node.target))
            elif isinstance(node, ir.Call):
                name = next(spellings(node.callee), "")
                self.known.discard(node.target)
                if (
                    name == "StripeClient"
                    and node.args
                    and isinstance(node.args[0], ir.Attr | ir.Name)
                ):
                    self.known.add(next(spellings(node.args[0])))
                if self._holds([node.callee, node.args, node.keywords]):
                    found |= name in _SINKS
                    if name in _READING or _SHOWING.fullmatch(name):
                        self.known.add(node.target)
        return found

    def are_returned(self, code: list[ir.Instruction]) -> bool:
        ends = (each for each in instructions(code) if isinstance(each, ir.Return | ir.Raise))
        return any(self._holds(each.value) for each in ends)
