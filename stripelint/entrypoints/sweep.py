"""For an upgrade check: runs all code that touches the SDK, whether or not anything leads to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from itertools import pairwise

from stripelint.entrypoints import callers
from stripelint.entrypoints.entries import classify
from stripelint.entrypoints.launch import launch
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import StripeCall, is_sdk_object
from stripelint.graph.values import Payload, Unknown, sources
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import Definition, spellings
from stripelint.libraries import registry
from stripelint.libraries.stripe import annotated, mentions, stripe_api
from stripelint.syntax import ir


class Sweep:
    def __init__(
        self,
        m: Machine,
        webhooks: Iterable[Entry],
        containing_errors: Callable[[str, str], AbstractContextManager[None]],
    ) -> None:
        # To the other rules, an object that is only annotated would pass for one that was fetched.
        self.m = Machine(m.program, m.declarations, registry.hooks())
        annotated.register(self.m.hooks)
        self.program = m.program
        self._containing_errors = containing_errors
        self._webhooks = list(webhooks)
        self._owners = stripe_api.owners_of_methods()
        self._entries: dict[ir.Function | str, Entry] = {
            each.definition.function: each for each in webhooks if each.definition
        }

    def run(self) -> list[Entry]:
        paths = mentions.any_user(self.m.project)
        self.program.expect(paths)
        pending = [
            each
            for path in paths
            for each in self.program.definitions(path)
            if self._touches_sdk(each)
        ]
        focus = {each.function for each in pending}
        scripts = dict.fromkeys(path for path in paths if self._runs_any(path, self._owners))
        for definition in pending:
            function = definition.function
            if function in self._entries:
                continue
            entry = classify(self.program, definition)
            # A worker would be given plain data, where its annotation may say otherwise.
            entry.role = Role.FUNCTION if entry.role is Role.WORKER else entry.role
            focus.add(function)
            self._launch(function, entry, focus)
            if not entry.is_certain and (entry.returns_from_stripe or _takes_parameters(entry)):
                pending += callers.of(self.program, definition, every=True)
                naming = self.m.project.containing(function.name)
                scripts |= {path: None for path in naming if self._runs_any(path, {function.name})}
        for path in scripts:
            self._launch(path, Entry(path, None, Role.SCRIPT), focus)
        return self._outermost()

    def _launch(self, key: ir.Function | str, entry: Entry, focus: set[ir.Function]) -> None:
        self._entries[key] = entry
        with self._containing_errors(entry.path, entry.site.function):
            launch(self.m, entry, focus)

    def _touches_sdk(self, definition: Definition) -> bool:
        function, imports = definition.function, self.program.imports(definition.path)
        imported = {each.target for each in imports if each.module.partition(".")[0] == "stripe"}
        if mentions.is_about_stripe(function) or not imported.isdisjoint(function.words):
            return True
        return not self._owners.isdisjoint(function.words) and any(
            owner in self._owners and stripe_api.is_method(owner, name)
            for name, owner in pairwise(spellings(function.body))
        )

    def _runs_any(self, path: str, names: set[str]) -> bool:
        """Whether a statement of the module itself spells one of these."""
        module = self.program.module(path)
        return any(
            not isinstance(unit.code[-1], ir.Function | ir.Class | ir.Import)
            for unit in (module.body if module else ())
            if unit.code and not names.isdisjoint(unit.words)
        )

    def _outermost(self) -> list[Entry]:
        """A caller that hands over an object says more about it than an annotation does."""
        served = {
            call.function
            for entry in self._entries.values()
            for _, run in entry.runs
            for use in run.uses
            if isinstance(use.subject, Payload) or is_sdk_object(use.subject)
            for call in use.context.calls
            if not (entry.definition and call.function is entry.definition.function)
        }
        return [
            entry
            for key, entry in self._entries.items()
            if entry not in self._webhooks
            if key not in served or not any(annotated.is_used_in(run) for _, run in entry.runs)
        ]


def _takes_parameters(entry: Entry) -> bool:
    """Whether its callers say what it sends to Stripe, beyond the values of fixed parameters."""
    calls = (step for _, run in entry.runs for step in run.steps if isinstance(step, StripeCall))
    return any(
        isinstance(atom, Unknown) and atom.is_parameter
        for call in calls
        for value in (*call.params.rest, call.params.get("expand"))
        for atom in sources(value)
    )
