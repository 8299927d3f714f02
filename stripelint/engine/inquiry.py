"""Follows and judges the services of a project, doing again only what an edit has changed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from stripelint.cache import Store, code_version, digest
from stripelint.declarations import Declarations
from stripelint.engine.moving import moved
from stripelint.engine.services import Group, Judged, joined, merge, without_borrowed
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
        names = (code_version(), str(project.root), project.folder, repr(declarations))
        with_rules = partial(_outcome, program, declarations, is_alone=len(programs) == 1)
        ledger = Ledger(program, store, digest("ledger", *names))
        while (outcome := with_rules(ledger, may_recall=may_recall)) is None:
            ledger.start_in_order()
        # No finding may rest on a function that seemed empty because its body could not be lowered.
        while program.forget_broken():
            ledger.abandon()
            outcome = _judged(_survey(program, declarations, ledger), ledger, "", {})
        ledger.close()
        if isinstance(outcome, Analysis):
            return outcome, []
        services.append(outcome)
    return merge(services), services


def _outcome(
    program: Program,
    declarations: Declarations,
    ledger: Ledger,
    *,
    is_alone: bool,
    may_recall: bool,
) -> Analysis | Judged | None:
    """`None` if a cycle was worked out anew beside reused work, as no plain run would."""
    survey = _survey(program, declarations, ledger)
    cycles = survey.m.cycles
    if ledger.has_reused and cycles.is_any:
        return None
    # What services share is reported once, so their verdicts are not kept apart.
    graphs = survey.graphs() if is_alone else ""
    recalled = _recalled(program, ledger, graphs) if graphs and may_recall else {}
    if len(recalled) == len(Group):
        return joined(recalled)
    judged = _judged(survey, ledger, graphs, recalled)
    return None if ledger.has_reused and cycles.is_any else judged


def _survey(program: Program, declarations: Declarations, ledger: Ledger) -> Survey:
    survey = Survey(Machine(program, declarations, registry.hooks()), ledger)
    survey.run()
    return survey


def _recalled(program: Program, ledger: Ledger, graphs: str) -> dict[Group, Analysis]:
    found = {}
    for group, verdicts in ({} if program.broken else ledger.recall_verdicts(graphs)).items():
        if analysis := moved(verdicts.analysis, ledger.moves):
            ledger.keep_verdicts(group, int.from_bytes(verdicts.used), graphs, analysis)
            found[Group(group)] = analysis
    return found


def _judged(
    survey: Survey, ledger: Ledger, graphs: str, recalled: Mapping[Group, Analysis]
) -> Judged:
    from stripelint.engine.judge import judge

    groups, integration, errors = dict(recalled), None, tuple(survey.errors)
    for group in (each for each in Group if each not in recalled):
        with survey.program.trail.apart() as judging:
            groups[group], own = judge(survey, group)
        integration = integration or own
        if graphs and not groups[group].errors:
            ledger.keep_verdicts(group, judging.used, graphs, groups[group])
    assert integration
    analysis = joined(groups)
    analysis = replace(analysis, errors=(*errors, *analysis.errors))
    return without_borrowed(Judged(analysis, integration))
