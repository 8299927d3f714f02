"""What every check has in common: its identity, and the way it shows its evidence."""

from collections.abc import Iterable
from dataclasses import dataclass

from stripelint.catalogue import DEMONSTRABLE
from stripelint.checks.trace import route, worded
from stripelint.delivery import work
from stripelint.delivery.flows import Flow
from stripelint.findings import Confidence, Exposure, Finding, Position, Severity, TraceStep
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect, Gap, Step, StripeCall, Use
from stripelint.graph.values import Site


@dataclass(frozen=True, slots=True)
class Rule:
    code: str
    name: str
    severity: Severity

    def cause(self, *parts: Flow | Site | str | int) -> str:
        """A key for the findings that one edit cures, of which only the first is shown."""
        spelled = ((p.entry.site, p.event) if isinstance(p, Flow) else p for p in parts)
        return repr((self.code, *spelled))

    def without_flow(
        self, site: Site, message: str, sequence: Iterable[str], fix: str, *, is_guess: bool = False
    ) -> Finding:
        """A finding about what is written at `site`, where there is no code to run."""
        return Finding(
            code=self.code,
            name=self.name,
            severity=self.severity,
            confidence=Confidence.MEDIUM if is_guess else Confidence.HIGH,
            message=message,
            path=site.path,
            line=site.line,
            column=site.column,
            function=site.function,
            sequence=tuple(sequence),
            fix=fix,
            rests_on=frozenset([site.path]),
        )

    def finding(
        self,
        site: Site,
        message: str,
        *,
        flow: Flow,
        sequence: Iterable[str],
        fix: str,
        through: Step | Use | None = None,
        evidence: Iterable[tuple[Site, str]] = (),
        doubt: str = "",
        is_guess: bool = False,
        severity: Severity | None = None,
        files: Iterable[str] = (),
        cause: str = "",
        also: Step | None = None,
        detail: str = "",
        is_demonstrable: bool = True,
    ) -> Finding:
        """A finding at `site`, traced from the flow's entry point along the calls to `through`.

        Any `doubt` keeps it for an audit. `is_guess` says that a name, not a fact, was read.

        A check gives one for every step that is exposed, never only for the first or the worst.
        A baseline knows it by `through`, by `also` if it takes two steps, and by any `detail`.
        """
        places = [*route(flow, through), *evidence]
        if isinstance(through, Step) and through.site not in (site, *dict(places)):
            places.append((through.site, work.describe(through)))
        trace = {
            (s.path, s.line): TraceStep(s.path, s.line, s.column, note)
            for s, note in places
            if s.path
        }
        way = dict.fromkeys((flow.entry.site, *_way(through), *_way(also)))
        # `invoice.paid` is the name of a field too.
        if not isinstance(through, Use):
            message, fix, *sequence = (worded(flow, each) for each in (message, fix, *sequence))
        return Finding(
            code=self.code,
            name=self.name,
            severity=severity or self.severity,
            confidence=Confidence.LOW
            if doubt
            else Confidence.MEDIUM
            if is_guess
            else Confidence.HIGH,
            message=message,
            path=site.path,
            line=site.line,
            column=site.column,
            function=site.function,
            trace=tuple(trace.values()),
            sequence=tuple(sequence),
            fix=fix,
            doubt=doubt,
            rests_on=frozenset((site.path, *flow.files, *files, *(s.path for s in trace.values()))),
            exposure=Exposure(
                handler=flow.entry.site.function,
                is_helper=flow.entry.role in (Role.FUNCTION, Role.TASK),
                events=flow.names,
                way=tuple(Position(s.path, s.line, s.column) for s in way),
                subject=" ".join((*_subject(through), *_subject(also), detail)),
            ),
            is_demonstrable=is_demonstrable and self.code in DEMONSTRABLE,
            cause=cause,
        )


def _way(step: Step | Use | None) -> list[Site]:
    return [*(call.site for call in step.context.calls), step.site] if step else []


def _subject(step: Step | Use | None) -> tuple[str, ...]:
    """Not the step's text, which changes when another rule's finding there is mended."""
    match step:
        case Effect():
            return step.kind.name, step.resource.key, *sorted(work.overwritten(step))
        case StripeCall():
            return (step.method.name,)
        case Use() | Gap():
            return (step.name,)
    return ()
