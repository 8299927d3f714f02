"""Chooses the entry points of a project and runs them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from stripelint import guesses
from stripelint.cache import digest
from stripelint.entrypoints import callers, clues, return_routes
from stripelint.entrypoints.entries import classify
from stripelint.entrypoints.facts import Facts, describe
from stripelint.entrypoints.ledger import Ledger
from stripelint.entrypoints.runner import Runner
from stripelint.entrypoints.sweep import Sweep
from stripelint.findings import InternalError
from stripelint.graph.entries import Entry, Role
from stripelint.interpreter import budget
from stripelint.interpreter.machine import Frame, Machine
from stripelint.interpreter.program import Definition
from stripelint.interpreter.scopes import Namespace
from stripelint.libraries import declared
from stripelint.libraries.stripe import mentions, payments
from stripelint.syntax import ir

_QUEUE_TOKEN = re.compile(rb"oidc_token|verify_oauth2_token|X-AppEngine-QueueName")


class Survey:
    def __init__(self, m: Machine, ledger: Ledger) -> None:
        self.m = m
        m.frame = Frame("", Namespace("", []))
        self.program = m.program
        self.entries: dict[ir.Function | str, Entry] = {}
        self.errors: list[InternalError] = []
        self.webhooks: list[Entry] = []
        self.swept: list[Entry] = []
        self.stripe_files: frozenset[str] = frozenset()
        self._focus: frozenset[ir.Function] = frozenset()
        self._runner = Runner(m, ledger)
        self._facts: dict[Entry, Facts] = {}

    def graphs(self) -> str:
        """A digest of all that the rules are given, but for positions. It may be empty."""
        made = self._runner.graphs(self.webhooks, [*self.entries.values()])
        is_whole = made and not self.errors and not self.m.declarations.is_upgrade
        return digest(made, *sorted(self.stripe_files)) if is_whole else ""

    def run(self) -> None:
        with closing(self._runner):
            self._run()
        if self.m.declarations.is_upgrade:
            self.swept = Sweep(self.m, self.webhooks, self.containing_errors).run()

    def launch_for_rule(self, entry: Entry, focus: frozenset[ir.Function]) -> None:
        """Run one more entry point, which joins none of the lists."""
        self._runner.run(entry, focus, purpose="rule")

    def _run(self) -> None:
        program = self.program
        seeds = [path for path in mentions.seeds(program.project) if not guesses.is_migration(path)]
        own = [path for path in seeds if clues.is_stripe_file(program, path)]
        self.stripe_files = frozenset(own)
        calling = [
            each
            for path in seeds
            for each in program.definitions(path)
            if clues.calls_stripe(program, each, path in self.stripe_files)
        ]
        calling += clues.callers_of_held(program, seeds)
        definitions = [each for path in own for each in program.definitions(path)]
        marked = [each for each in definitions if clues.handles_events(each.function)]
        self._focus = frozenset(each.function for each in (*calling, *marked))
        self._find_webhooks(definitions, marked, calling)
        for definition in (*calling, *return_routes.by_name(program)):
            self._follow_arguments(definition, ())
        for path in own:
            if clues.is_script(program, path):
                self._launch(path, Entry(path, None, Role.SCRIPT))
        addresses = {a for each in self.entries.values() for a in self._facts[each].addresses}
        for definition in return_routes.by_address(program, addresses):
            self._follow_arguments(definition, ())
            self.entries[definition.function].is_returned_to = True

    def _find_webhooks(
        self, definitions: list[Definition], marked: list[Definition], calling: list[Definition]
    ) -> None:
        """Run the candidates, outermost first, so that a handler's helpers are not run again."""
        for definition in self._declared_handlers():
            entry = classify(self.program, definition)
            entry.role, entry.is_certain = Role.ROUTE, True
            self._consider(entry, is_declared=True)
        entries = [classify(self.program, each) for each in definitions]
        candidates = [
            entry
            for entry in entries
            if entry.role is Role.RECEIVER
            or (entry.role is Role.ROUTE and clues.is_relevant(entry))
        ]
        unrouted = [each for each in marked if classify(self.program, each).event_types]
        self._runner.expect(
            (
                *(each for each in candidates if each.is_certain),
                *map(self._as_unrouted, unrouted),
                *map(self._as_caller, calling),
            ),
            self._focus,
        )
        for entry in candidates:
            if entry.is_certain:
                self._consider(entry)
        for definition in marked:
            self._consider_callers(definition)
        for entry in candidates:
            self._consider(entry)
        for entry in [each for each in self.webhooks if not each.is_certain]:
            assert entry.definition
            self._consider_callers(entry.definition, although_reached=True)
        # A registry or a container hides from a function who calls it.
        if not (self.webhooks and all(self._is_reached(each.function) for each in unrouted)):
            for definition in clues.hook_routes(self.program):
                self._consider(classify(self.program, definition))
        # What no route reaches: it verifies for itself, or is fed by a queue that was not followed.
        for definition in marked:
            self._consider(self._as_unrouted(definition))
        self._drop_inner_handlers()

    def _as_unrouted(self, definition: Definition) -> Entry:
        entry, words = classify(self.program, definition), definition.function.words
        if entry.role is not Role.ROUTE and payments.VERIFIERS.isdisjoint(words):
            entry.role = Role.WORKER
        return entry

    def _as_caller(self, definition: Definition) -> Entry:
        entry = classify(self.program, definition)
        entry.role = Role.FUNCTION if entry.role is Role.WORKER else entry.role
        return entry

    def _consider_callers(self, definition: Definition, *, although_reached: bool = False) -> None:
        if not although_reached and self._is_reached(definition.function):
            return
        if not classify(self.program, definition).is_certain:
            found = callers.climb(self.program, definition)
            verifies = not payments.VERIFIERS.isdisjoint(definition.function.words)
            for caller in reversed(found):
                entry = classify(self.program, caller)
                if entry.role is Role.ROUTE and (verifies or clues.may_take_events(entry)):
                    self._consider(entry, way=found)

    def _drop_inner_handlers(self) -> None:
        """A function that takes a request is no handler if a handler calls it."""
        functions = {e: e.definition.function for e in self.webhooks if e.definition}
        for entry, function in functions.items():
            is_called = any(
                other is not entry and self._has_entered(other, function) for other in functions
            )
            if is_called and (not entry.is_certain or self._is_only_for_queue(entry)):
                del self.entries[function]
                self.webhooks.remove(entry)

    def _is_only_for_queue(self, entry: Entry) -> bool:
        """Whether a route is sent the event by a queue, which proves who it is by a token."""
        steps = (step for each in self.webhooks for _, run in each.runs for step in run.steps)
        function = entry.definition.function if entry.definition else None
        return bool(self.m.project.matching(_QUEUE_TOKEN)) and any(
            step.context.detached
            and any(each.function is function for each in step.context.calls[1:])
            for step in steps
        )

    def _declared_handlers(self) -> Iterator[Definition]:
        patterns = self.m.declarations.handlers
        for name in dict.fromkeys(pattern.rpartition(".")[2] for pattern in patterns):
            for path in self.m.project.defining(name):
                for each in self.program.definitions(path):
                    if declared.names_match(
                        patterns, f"{self.m.project.dotted(path)}.{each.function.qualname}"
                    ):
                        yield each

    def _consider(
        self, entry: Entry, *, way: Sequence[Definition] = (), is_declared: bool = False
    ) -> None:
        assert entry.definition
        function = entry.definition.function
        if function not in self.entries and (entry.is_certain or not self._is_reached(function)):
            self._launch(function, entry, way)
            if is_declared or self._facts[entry].is_webhook:
                self.webhooks.append(entry)

    def _is_reached(self, function: ir.Function) -> bool:
        return any(self._has_entered(each, function) for each in self.webhooks)

    def _has_entered(self, entry: Entry, function: ir.Function) -> bool:
        return self.program.address(function) in self._facts[entry].entered

    def _launch(self, key: ir.Function | str, entry: Entry, way: Sequence[Definition] = ()) -> None:
        """`way` holds the functions through which it was found to lead to Stripe."""
        self.entries[key] = entry
        with self.containing_errors(entry.path, entry.site.function):
            focus = self._focus.union(each.function for each in way)
            self._facts[entry] = self._runner.run(entry, focus)
        if entry not in self._facts:
            self._facts[entry] = describe(self.program, entry)

    @contextmanager
    def containing_errors(self, path: str, function: str) -> Iterator[None]:
        """A bug in the analysis of one function must not cost the results of the others."""
        self.program.checkpoint()
        try:
            yield
        except Exception as error:
            if os.environ.get("STRIPELINT_DEBUG"):
                raise
            self.errors.append(InternalError(path, function, type(error).__name__))

    def _follow_arguments(self, definition: Definition, way: tuple[Definition, ...]) -> None:
        """Run a function and, where its calls to Stripe depend on its arguments, its callers."""
        function = definition.function
        if function not in self.entries:
            self._launch(function, self._as_caller(definition), way)
        entry = self.entries[function]
        if (
            not entry.climbed
            and not entry.is_certain
            and (
                self._facts[entry].depends_on_callers
                or (entry.returns_fetched and (not way or budget.is_layer(function)))
            )
        ):
            entry.climbed = True
            for caller in callers.of(self.program, definition):
                # What a seeding script passes says nothing about what the service does.
                if _is_tooling(definition) or not _is_tooling(caller):
                    self._follow_arguments(caller, (*way, definition))


def _is_tooling(definition: Definition) -> bool:
    return any(map(guesses.is_tooling, (definition.path, f"{definition.function.name}.py")))
