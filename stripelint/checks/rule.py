"""What every check has in common: its identity, and the way it shows its evidence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stripelint.delivery import work
from stripelint.delivery.flows import Flow
from stripelint.findings import Confidence, Finding, Severity, TraceStep
from stripelint.graph.steps import Step, Use
from stripelint.graph.values import Site


@dataclass(frozen=True, slots=True)
class Rule:
    code: str
    name: str
    severity: Severity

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
    ) -> Finding:
        """A finding at `site`, traced from the flow's entry point along the calls to `through`.

        Any `doubt` keeps it for an audit. `is_guess` says that a name, not a fact, was read.
        """
        places = [*_route(flow, through), *evidence]
        if isinstance(through, Step) and through.site not in (site, *dict(places)):
            places.append((through.site, work.describe(through)))
        trace = {
            (s.path, s.line): TraceStep(s.path, s.line, s.column, note)
            for s, note in places
            if s.path
        }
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
            rests_on=frozenset(
                (site.path, *flow.run.files, *files, *(s.path for s in trace.values()))
            ),
        )


def _route(flow: Flow, step: Step | Use | None) -> Iterator[tuple[Site, str]]:
    start = flow.entry.site
    if flow.types:
        yield start, f"`{start.function}` receives `{flow.event}`"
    elif start.function:
        yield start, f"`{start.function}` starts here"
    for call in step.context.calls if step else ():
        if call.site != start:
            yield call.site, f"calls `{call.name}`"
