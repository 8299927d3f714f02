"""A project that is parsed once, and followed or judged as often as it is asked."""

import gc
import itertools
from contextlib import ExitStack, closing
from pathlib import Path

from stripelint.api import cache_folder
from stripelint.cache import Store
from stripelint.cache.memos import forget_memos
from stripelint.declarations import Declarations
from stripelint.delivery import judging
from stripelint.delivery.verdicts import Hazard
from stripelint.engine.judge import judge
from stripelint.engine.services import Group
from stripelint.engine.stack import deep_recursion
from stripelint.entrypoints.ledger import Ledger
from stripelint.entrypoints.survey import Survey
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import Program
from stripelint.libraries import registry
from stripelint.libraries.stripe import mentions
from stripelint.project import Project
from stripelint.syntax.loader import Loader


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

    def follow(self) -> list[Survey]:
        forget_memos()
        return [*map(_survey, self._programs)]

    def judge(self, surveys: list[Survey]) -> set[str]:
        """The findings, the marks of the map, and any internal errors."""
        forget_memos()
        said: set[str] = set()
        for survey in surveys:
            survey.errors.clear()
            with survey.containing_errors(".", "the map"):
                judged = {group: judge(survey, group) for group in Group}
                findings = (each for analysis, _ in judged.values() for each in analysis.findings)
                said |= {f"{f.code} {f.path}:{f.line} {f.confidence}" for f in findings}
                integration = judged[Group.DELIVERIES].integration
                for flow, hazard in itertools.product(integration.deliveries, Hazard):
                    status = judging.verdict(integration, flow, hazard).status
                    said.add(f"{flow.entry.site.function} {flow.event} {hazard}: {status}")
            said |= {f"{each.cause} in {each.function}" for each in survey.errors}
        return said


def _survey(program: Program) -> Survey:
    ledger = Ledger(program, None, "")
    survey = Survey(Machine(program, Declarations(), registry.hooks()), ledger)
    survey.run()
    return survey
