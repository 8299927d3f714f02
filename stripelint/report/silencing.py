"""Which findings the comments hide, and which comments are at fault (PAY002)."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from stripelint.findings import Analysis, Confidence, Finding, Severity
from stripelint.project import Project
from stripelint.report import suppressions
from stripelint.report.outline import Outlines
from stripelint.report.suppressions import Suppression

BAD_SUPPRESSION = "PAY002"
NAME = "bad-suppression"


class Silencer:
    """The suppressions of one project."""

    def __init__(self, project: Project, outlines: Outlines, files: Iterable[str]) -> None:
        self._project = project
        self._outlines = outlines
        self._by_file = {file: suppressions.read(outlines[file]) for file in files}

    def hidden(self, findings: Sequence[Finding]) -> set[Finding]:
        """Return the findings that a comment names.

        A helper is also analysed on its own, for the callers that are not. What that finds is
        hidden if the same is hidden on the way through every call to the helper.
        """
        named = {each for each in findings if any(self._hiding(each))}
        ways: dict[tuple[str, str, int], set[tuple[str, object]]] = defaultdict(set)
        for each in named:
            ways[each.code, each.path, each.line] |= {
                (step.path, self._outlines[step.path].at(step.line)) for step in each.exposure.way
            }
        return named | {
            each
            for each in findings
            if each.exposure.is_helper
            and each not in named
            and (passed := ways.get((each.code, each.path, each.line)))
            and self._is_only_called_in(each.exposure.handler, passed)
        }

    def _is_only_called_in(self, function: str, statements: set[tuple[str, object]]) -> bool:
        name = function.rpartition(".")[2]
        call = re.compile(rf"^[^#]*(?<!def )\b{re.escape(name)}(\.\w+)?\(")
        calls = {
            (file, self._outlines[file].at(number))
            for file in self._project.containing(name)
            for number, line in enumerate(self._outlines[file].lines, start=1)
            if call.match(line)
        }
        return bool(calls) and calls <= statements

    def faults(
        self, analysis: Analysis, is_judged: Callable[[str, str], bool]
    ) -> Iterator[Finding]:
        """Yield a finding for each faulty comment.

        `is_judged` tells, of a code and a file, whether the lack of a finding means anything.
        """
        used = defaultdict(set)
        for finding in analysis.findings:
            for place in self._hiding(finding):
                used[place].add(finding.code)
        for file, found in self._by_file.items():
            for suppression in found:
                spared = {BAD_SUPPRESSION, *used[file, suppression]}
                unused = [c for c in suppression.codes if c not in spared and is_judged(c, file)]
                if unused or suppression.faults:
                    yield self._fault(analysis, file, suppression, unused)

    def _hiding(self, finding: Finding) -> Iterator[tuple[str, Suppression]]:
        for suppression in self._by_file.get(finding.path, ()):
            # A comment on a line of its own may hide the complaint about itself.
            here = suppression.covers(finding.line) or suppression.line == finding.line
            if finding.code in suppression.codes and here:
                yield finding.path, suppression
        for entry in finding.trace[:1]:
            for suppression in self._by_file.get(entry.path, ()):
                if finding.code in suppression.codes and entry.line in suppression.reach:
                    # The trace of module-level code starts at a call, not at a handler.
                    start = self._outlines[entry.path].at(entry.line)
                    if start and (start.is_definition or start.is_decorator):
                        yield entry.path, suppression

    def _fault(
        self, analysis: Analysis, file: str, suppression: Suppression, unused: list[str]
    ) -> Finding:
        sentences = list(suppression.faults)
        fix = "Correct the comment, or remove it. `stripelint rules` lists the rules."
        if unused:
            sentences.insert(0, f"This comment hides no {' or '.join(unused)} finding.")
            fix = "Remove it, or move it to the statement where the finding is reported."
        # Mending any file that a handler runs through can leave a comment in another unused.
        related = [each.rests_on for each in analysis.handlers if unused and file in each.rests_on]
        # The code before the comment may hold a secret that no finding has pointed out.
        comment = self._outlines[file].lines[suppression.line - 1][suppression.column - 1 :]
        return Finding(
            code=BAD_SUPPRESSION,
            name=NAME,
            severity=Severity.WARNING,
            confidence=Confidence.HIGH,
            message=" ".join(sentences),
            path=file,
            line=suppression.line,
            column=suppression.column,
            source=" " * (suppression.column - 1) + comment,
            fix=fix,
            rests_on=frozenset([file]).union(*related),
        )
