"""A project that is parsed once, and followed or judged as often as it is asked."""

import gc
import itertools
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from stripelint.api import cache_folder
from stripelint.cache import Store
from stripelint.cache.memos import forget_memos
from stripelint.declarations import Declarations
from stripelint.delivery import judging
from stripelint.delivery.verdicts import Hazard
from stripelint.engine.analysis import deep_recursion
from stripelint.engine.judge import judge
from stripelint.entrypoints.ledger import Ledger
from stripelint.entrypoints.survey import Survey
from stripelint.graph.steps import Step
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import Program
from stripelint.libraries import registry
from stripelint.libraries.stripe import mentions
from stripelint.project import Project
from stripelint.syntax.loader import Loader


class Followed(NamedTuple):
    survey: Survey
    edges: list[tuple[Step, tuple[Step, ...], int]]
    """As they were before any flow took its idle tests out."""


class Subject:
    def __init__(self, root: Path) -> None:
        self._stack = ExitStack()
        self._stack.callback(gc.collect, 0)
        self._stack.enter_context(deep_recursion())
        store = self._stack.enter_context(closing(Store(cache_folder())))
        loader = self._stack.enter_context(closing(Loader(store)))
        services = filter(mentions.seeds, Project(root).services())
        self._programs = [Program(each, loader) for each in services]

    def close(self) -> None:
        self._programs.clear()
        forget_memos()
        self._stack.close()

    def follow(self) -> list[Followed]:
        forget_memos()
        return [*map(_followed, self._programs)]

    def judge(self, followed: list[Followed]) -> set[str]:
        """Its findings, and the marks of its map."""
        forget_memos()
        said: set[str] = set()
        for survey, edges in followed:
            for step, before, order in edges:
                step.before, step.order = before, order
            survey.errors.clear()
            with survey.containing_errors(".", "the map"):
                analysis, integration = judge(survey)
                said |= {f"{f.code} {f.path}:{f.line} {f.confidence}" for f in analysis.findings}
                for flow, hazard in itertools.product(integration.deliveries, Hazard):
                    status = judging.verdict(integration, flow, hazard).status
                    said.add(f"{flow.entry.site.function} {flow.event} {hazard}: {status}")
            said |= {f"{each.cause} in {each.function}" for each in survey.errors}
        return said


def _followed(program: Program) -> Followed:
    ledger = Ledger(program, None, "")
    survey = Survey(Machine(program, Declarations(), registry.hooks()), ledger)
    survey.run()
    entries = (*survey.webhooks, *survey.entries.values())
    steps = (step for entry in entries for _, run in entry.runs for step in run.steps)
    return Followed(survey, [(step, step.before, step.order) for step in steps])
