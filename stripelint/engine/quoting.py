"""Gives each finding its line of source, with the secrets in it concealed."""

import functools
from collections.abc import Iterator
from dataclasses import replace

from stripelint.findings import Analysis, Finding
from stripelint.project import Project, SourceError
from stripelint.syntax.secrets import conceal

_AT_SECRET = "PAY103"


def with_sources(project: Project, analysis: Analysis) -> Iterator[Finding]:
    @functools.cache
    def lines(path: str) -> list[str]:
        own = [each for each in analysis.findings if each.path == path]
        holding = {each.line for each in own if each.code == _AT_SECRET}
        try:
            text = conceal(project.text(path), analysis.secrets, holding, {f.line for f in own})
        except SourceError:
            return []
        return text.split("\n")

    for each in analysis.findings:
        yield replace(each, source="".join(lines(each.path)[each.line - 1 : each.line]))
