"""Runs annotated source through the whole analysis.

A line that ends in `# expect: PAY301, PAY305` must get exactly those findings, and one that ends in
`# audit: PAY301` must get that finding with low confidence. Any other finding is a failure.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import dedent
from typing import Any, NamedTuple

from stripelint.declarations import Declarations
from stripelint.engine.analysis import analyse
from stripelint.findings import Analysis, Confidence, one_per_cause
from stripelint.project import Project

RULES = Path(__file__).parent.parent / "rules"

_FILE = re.compile(r"^# file: (\S+)[ \t]*\n", re.MULTILINE)
_MARK = re.compile(r"# (expect|audit): (PAY\d{3}(?:, *PAY\d{3})*)")
_SECTION = re.compile(r"^## (.+)\n", re.MULTILINE)
_BLOCK = re.compile(r'^```\w+ title="([^"]+)"\n(.*?)^```$', re.MULTILINE | re.DOTALL)


class Mark(NamedTuple):
    """A finding, as a comment asks for it."""

    path: str
    line: int
    kind: str
    code: str


@dataclass(frozen=True)
class Example:
    """The program in one Bad or Good section of a rule's page."""

    code: str
    heading: str
    files: dict[str, str]

    @property
    def is_bad(self) -> bool:
        return self.heading.startswith("Bad")

    def __str__(self) -> str:
        return re.sub(r"\W+", "-", f"{self.code} {self.heading}")


def expect(tmp_path: Path, source: str, **config: Any) -> Analysis:
    """Check `source` against its marks. `config` holds fields of `Declarations`.

    The source is `app.py`, up to the first line of the form `# file: path/name.ext`.
    """
    __tracebackhide__ = True
    return expect_files(tmp_path, split_files(source), **config)


def expect_files(root: Path, files: Mapping[str, str], **config: Any) -> Analysis:
    """Like `expect`, for sources keyed by path."""
    __tracebackhide__ = True
    analysis = run(root, files, **config)
    wanted = marks(files)
    found = {
        Mark(f.path, f.line, "audit" if f.confidence is Confidence.LOW else "expect", f.code): f
        for f in analysis.findings
    }
    report = []
    for mark in sorted(wanted ^ found.keys()):
        problem = "missing" if mark in wanted else "unexpected"
        audit = " (audit)" if mark.kind == "audit" else ""
        report.append(f"{mark.path}:{mark.line}: {problem} {mark.code}{audit}")
        lines = files.get(mark.path, "").split("\n")
        report += [f"    | {line.strip()}" for line in lines[mark.line - 1 : mark.line]]
        if finding := found.get(mark):
            report += [f"    {text}" for text in (finding.message, finding.doubt) if text]
    if report:
        handlers = [
            f"{h.function} ({'; '.join(h.undecided)})" if h.undecided else h.function
            for h in analysis.handlers
        ]
        report.append(f"handlers: {', '.join(handlers) or 'none'}")
        raise AssertionError("\n".join([f"findings differ from the marks in {root}", *report]))
    return analysis


def run(root: Path, files: Mapping[str, str], **config: Any) -> Analysis:
    """Write `files` as a project at `root` and analyse it. An internal error is a failure."""
    __tracebackhide__ = True
    (root / ".git").mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    analysis = analyse(Project(root), Declarations(**config), cache=None)
    if analysis.errors:
        errors = [f"{e.path}: {e.function}: {e.cause}" for e in analysis.errors]
        raise AssertionError("\n".join(["internal errors", *errors]))
    return replace(analysis, findings=tuple(one_per_cause(analysis.findings)))


def split_files(source: str) -> dict[str, str]:
    first, *rest = _FILE.split(dedent(source).lstrip("\n"))
    files = {"app.py": first} if first.strip() or not rest else {}
    for path, text in zip(rest[::2], rest[1::2], strict=True):
        assert path not in files, f"{path} is given twice"
        files[path] = text
    return files


def marks(files: Mapping[str, str]) -> set[Mark]:
    return {
        Mark(path, number, kind, code.strip())
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        for kind, codes in _MARK.findall(line)
        for code in codes.split(",")
    }


def sections(page: Path) -> list[tuple[str, str]]:
    """Each second-level heading of a page, with the text under it."""
    _, *parts = _SECTION.split(page.read_text(encoding="utf-8"))
    return list(zip(parts[::2], parts[1::2], strict=True))


def pages() -> list[Path]:
    """The pages of the rules that judge source, and so have examples to run.

    PAY002 is about suppressions and PAY8xx about a project's tests; neither comes from `analyse`.
    """
    return sorted([*RULES.glob("PAY00[13].md"), *RULES.glob("PAY[1-7]*.md")])


def examples() -> list[Example]:
    """Every example. A Good one inherits the files of the Bad one before it."""
    found = []
    for page in pages():
        bad: dict[str, str] = {}
        for heading, text in sections(page):
            files = dict(_BLOCK.findall(text))
            if heading.startswith("Bad"):
                bad = files
            if heading.startswith(("Bad", "Good")):
                found.append(Example(page.stem, heading, bad | files))
    return found
