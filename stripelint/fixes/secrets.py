"""The literals of a file that a diff must not show."""

import re
from collections.abc import Iterable, Iterator

import libcst as cst

from stripelint.findings import Finding
from stripelint.fixes.source import Source, dotted, inside, method_name
from stripelint.libraries.stripe import payments

_SECRET_NAME = re.compile(r"secret|password|token|api_?key|signing", re.IGNORECASE)
_SETTING_NAME = re.compile(r"[A-Z]+(_[A-Z]+)+")


def find(source: Source, findings: Iterable[Finding]) -> frozenset[str]:
    texts = {
        string.raw_value
        for node in _holders(source)
        for string in inside(node, cst.SimpleString)
        # `os.environ["STRIPE_SECRET"]` only names one.
        if string is node or not _SETTING_NAME.fullmatch(string.raw_value)
    }
    # The analysis knows more, and has hidden what it knows in the line that it quotes.
    for finding in findings:
        quoted = source.on_line(finding.line, cst.SimpleString) if finding.source else []
        texts |= {each.raw_value for each in quoted if each.value not in finding.source}
    return frozenset(texts)


def _holders(source: Source) -> Iterator[cst.CSTNode]:
    for call in inside(source.module, cst.Call):
        if method_name(call) in payments.VERIFIERS:
            yield from (each.value for each in call.args[2:] if not each.keyword)
        for each in call.args:
            if each.keyword and _SECRET_NAME.search(each.keyword.value):
                yield each.value
    for entry in inside(source.module, cst.DictElement):
        if _SECRET_NAME.search(source.code(entry.key)):
            yield entry.value
    for statement in inside(source.module, cst.Assign):
        if _SECRET_NAME.search("".join(dotted(statement.targets[0].target)[-1:])):
            yield statement.value
