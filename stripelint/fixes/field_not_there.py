"""PAY705: read a subscription's `items` by key."""

import libcst as cst

from stripelint.findings import Finding
from stripelint.fixes.edits import Edit, require
from stripelint.fixes.facts import Facts
from stripelint.fixes.source import Source, only


def fix(source: Source, facts: Facts, finding: Finding) -> list[Edit]:
    require(finding.exposure.subject.split() == ["items"])
    node = only([e for e in source.on_line(finding.line, cst.Attribute) if e.attr.value == "items"])
    # Before Python 3.12, an f-string cannot hold its own quotes.
    require(not any(isinstance(each, cst.FormattedString) for each in source.ancestors(node)))
    return [source.replace(node, f'{source.code(node.value)}["items"]')]
