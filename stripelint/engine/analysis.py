"""Runs the whole pipeline on one project."""

import functools
import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import count
from typing import TYPE_CHECKING

from stripelint.cache import Store
from stripelint.cache.memos import forget_memos
from stripelint.declarations import Declarations
from stripelint.engine.quoting import with_sources
from stripelint.engine.results import Result, Results, Use
from stripelint.engine.services import Judged
from stripelint.engine.session import Cache, Session, answers_in
from stripelint.engine.stack import deep_recursion, with_room
from stripelint.findings import Analysis, InternalError
from stripelint.libraries.stripe import mentions
from stripelint.project import Project

if TYPE_CHECKING:
    from stripelint.interpreter.program import Program

_analyses = count()


@dataclass(frozen=True, slots=True)
class Examination:
    """An analysis, with what it was drawn from."""

    analysis: Analysis
    services: tuple[Judged, ...]
    """One for each service that uses Stripe."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """An analysis, however it was come by."""

    project: Project
    declarations: Declarations
    analysis: Analysis
    version: str | None
    """The same for two analyses that read the same. One that is not kept has none."""
    examination: Examination | None = None
    """Unless an earlier result was reused."""


def analyse(project: Project, declarations: Declarations, *, cache: Cache) -> Analysis:
    """Every finding of every rule, at every confidence."""
    if cache is None:
        return examine(project, declarations, cache=None).analysis
    with answers_in(cache) as store:
        outcome = _outcome(project, declarations, Results(store, project, declarations), cache)
    if isinstance(cache, Session):
        cache.outcomes.append(outcome)
    return outcome.analysis


def _outcome(
    project: Project, declarations: Declarations, results: Results, cache: Cache
) -> Outcome:
    outcome = functools.partial(Outcome, project, declarations)
    last = results.recall()
    edited = results.edited(last) if last else []
    if last and not edited:
        return outcome(last.analysis, results.version(last))
    with _opened(cache) as program_of:
        if last and _is_same_ir(program_of(project), last, edited):
            for path in edited:
                last.modules[path].text = project.version(path)
            results.replace(last)
            return outcome(last.analysis, results.version(last))
        programs = _programs(project, program_of)
        examination = _examine(project, programs, declarations, results.store, may_recall=True)
        analysis, model = examination.analysis, examination if examination.services else None
        # A crash may not happen again, and a bug should show its traceback when asked to.
        failures = (each for program in programs for each in program.failures.values())
        if analysis.errors or any(each.kind != "source" for each in failures):
            return outcome(analysis, None, model)
        kept = results.keep(analysis, _uses(programs))
        return outcome(analysis, results.version(kept), model)


def examine(project: Project, declarations: Declarations, *, cache: Cache) -> Examination:
    """As `analyse`, but always judged, and with the model that the findings come from."""
    with ExitStack() as stack:
        store = stack.enter_context(answers_in(cache)) if cache else None
        program_of = stack.enter_context(_opened(cache))
        return _examine(project, _programs(project, program_of), declarations, store)


@contextmanager
def _opened(cache: Cache) -> Iterator[Callable[[Project], "Program"]]:
    # A result that is reused needs neither the IR nor the interpreter.
    from stripelint.interpreter.program import Program
    from stripelint.syntax.loader import Loader

    # What is left of the last project, or of the last round of fixes.
    forget_memos()
    if not gc.isenabled() and next(_analyses):
        gc.collect()
    programs: list[Program] = []

    def program_of(project: Project) -> Program:
        checkpoint = cache.checkpoint if isinstance(cache, Session) else None
        programs.append(Program(project, loader, checkpoint))
        return programs[-1]

    with ExitStack() as stack:
        store: Store | None
        if isinstance(cache, Session):
            store = stack.enter_context(closing(cache.modules))
            stack.callback(cache.keep_modules, programs)
        else:
            store = stack.enter_context(closing(Store(cache))) if cache else None
        stack.enter_context(deep_recursion())
        loader = stack.enter_context(closing(Loader(store)))
        yield program_of


def _programs(project: Project, program_of: Callable[[Project], "Program"]) -> list["Program"]:
    """One for each service. The parser is at work while those are told apart."""
    program_of(project).begin(mentions.seeds(project))
    return [*map(program_of, project.services())]


def _uses(programs: Sequence["Program"]) -> dict[str, Use]:
    uses = {}
    read = [each.read for each in programs]
    readers = {path: each for each, paths in zip(programs, read, strict=True) for path in paths}
    for path, program in readers.items():
        segments = sorted({number for each in read for number in each.get(path, ())})
        has_failed = any(path in each.failures for each in programs)
        fingerprint = "" if has_failed else program.fingerprint(path, segments)
        uses[path] = Use(program.project.version(path), segments, fingerprint)
    return uses


def _is_same_ir(program: "Program", last: Result, edited: list[str]) -> bool:
    """Whether the edits left alone all that the last analysis read, as a reworded comment does."""
    program.begin(edited)
    # These are needed after most edits, and load while the parser does.
    import_module("stripelint.engine.inquiry")
    import_module("stripelint.engine.judge")
    uses = [(path, last.modules[path]) for path in edited]
    return all(use.ir and program.fingerprint(path, use.segments) == use.ir for path, use in uses)


def _verdicts(
    programs: Sequence["Program"], declarations: Declarations, store: Store | None, may_recall: bool
) -> tuple[Analysis, list[Judged]]:
    using = [each for each in programs if mentions.seeds(each.project) or declarations.handlers]
    if not using:
        return Analysis(), []
    for program in using:
        program.begin(mentions.seeds(program.project))
    # Only a project that uses Stripe pays for importing the interpreter.
    from stripelint.engine.inquiry import inquire

    return with_room(lambda: inquire(using, declarations, store, may_recall=may_recall))


def _examine(
    project: Project,
    programs: Sequence["Program"],
    declarations: Declarations,
    store: Store | None,
    *,
    may_recall: bool = False,
) -> Examination:
    """Verdicts that are recalled come without their services."""
    from stripelint.checks.coverage import unanalysed_file

    analysis, services = _verdicts(programs, declarations, store, may_recall)
    unread = dict.fromkeys(finding for each in programs for finding in unanalysed_file.check(each))
    failures = {path: failure for each in programs for path, failure in each.failures.items()}
    bugs = [InternalError(path, "", f.reason) for path, f in failures.items() if f.kind == "bug"]
    coverage = replace(
        analysis.coverage,
        files=len(project.sources),
        analysed_files=len({p for each in programs for p in each.read if p not in each.failures}),
    )
    # What lies in a file that does not parse is unknown, so none of it is quoted.
    findings = (*unread, *with_sources(project, analysis))
    merged = replace(
        analysis, findings=findings, coverage=coverage, errors=(*analysis.errors, *bugs)
    )
    return Examination(merged, tuple(services))
