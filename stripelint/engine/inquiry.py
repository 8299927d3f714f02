"""Follows and judges the services of a project, doing again only what an edit has changed."""

from collections.abc import Sequence

from stripelint.cache import Store, code_version, digest
from stripelint.declarations import Declarations
from stripelint.engine.moving import moved
from stripelint.engine.services import Judged, merge, without_borrowed
from stripelint.entrypoints.ledger import Ledger
from stripelint.entrypoints.survey import Survey
from stripelint.findings import Analysis
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import Program
from stripelint.libraries import registry


def inquire(
    programs: Sequence[Program],
    declarations: Declarations,
    store: Store | None,
    *,
    may_recall: bool,
) -> tuple[Analysis, list[Judged]]:
    """The verdicts, and the services as they were judged. There are none if no rule was run."""
    services = []
    for program in programs:
        project = program.project
        key = digest(
            "ledger", code_version(), str(project.root), project.folder, repr(declarations)
        )
        ledger = Ledger(program, store, key)
        survey = _survey(program, declarations, ledger)
        # What services share is reported once, so their verdicts are not kept apart.
        graphs = survey.graphs() if len(programs) == 1 else ""
        if graphs and may_recall and (analysis := _recalled(program, ledger, graphs)):
            ledger.close()
            return analysis, []
        with program.trail.apart() as judging:
            services.append(_judged(survey))
        # No finding may rest on a function that seemed empty because its body could not be lowered.
        while program.forget_broken():
            ledger.abandon()
            services[-1] = _judged(_survey(program, declarations, ledger))
        if graphs and not services[-1].analysis.errors:
            ledger.keep_verdicts(judging.used, graphs, merge(services))
        ledger.close()
    return merge(services), services


def _survey(program: Program, declarations: Declarations, ledger: Ledger) -> Survey:
    survey = Survey(Machine(program, declarations, registry.hooks()), ledger)
    survey.run()
    return survey


def _recalled(program: Program, ledger: Ledger, graphs: str) -> Analysis | None:
    verdicts = None if program.broken else ledger.recall_verdicts(graphs)
    analysis = moved(verdicts.analysis, ledger.moves) if verdicts else None
    if verdicts and analysis:
        ledger.keep_others()
        ledger.keep_verdicts(int.from_bytes(verdicts.used), graphs, analysis)
    return analysis


def _judged(survey: Survey) -> Judged:
    from stripelint.engine.judge import judge

    return without_borrowed(Judged(*judge(survey)))
