"""PAY704: take a class or a function from where the SDK has it now, or pass an id by position."""

import libcst as cst

from stripelint.findings import Finding
from stripelint.fixes.edits import Edit, require
from stripelint.fixes.facts import Facts
from stripelint.fixes.source import Source, dotted, method_name
from stripelint.libraries.stripe import sdk_history


def fix(source: Source, facts: Facts, finding: Finding) -> list[Edit]:
    name = finding.exposure.subject.split()[-1]
    edits: list[Edit] = []
    others = (each.line for each in finding.other_places if each.path == finding.path)
    for line in sorted({finding.line, *others}):
        if name.endswith("=)"):
            edits += _by_position(source, line, name)
        else:
            edits += (*_imports(source, line), *_attributes(source, line))
    require(edits)
    return edits


def _imports(source: Source, line: int) -> list[Edit]:
    edits = []
    for node in source.on_line(line, cst.ImportFrom):
        if node.module and not node.relative and not isinstance(node.names, cst.ImportStar):
            module = ".".join(dotted(node.module))
            names = [each.evaluated_name for each in node.names]
            moved = [
                (sdk_history.moved(f"{module}.{each}") or "").rpartition(".") for each in names
            ]
            homes = {home for home, _, _ in moved}
            if len(homes) == 1 and [name for _, _, name in moved] == names:
                edits.append(source.replace(node.module, homes.pop()))
    for plain in source.on_line(line, cst.Import):
        # It binds `stripe`, and what is then read from that has findings of its own.
        aliases = (each for each in plain.names if each.evaluated_name == "stripe.error")
        edits += (source.replace(each.name, "stripe") for each in aliases if not each.asname)
    return edits


def _attributes(source: Source, line: int) -> list[Edit]:
    edits = []
    for node in source.on_line(line, cst.Attribute):
        root: cst.BaseExpression = node
        while isinstance(root, cst.Attribute):
            root = root.value
        new = sdk_history.moved(source.qualified(node))
        is_imported = any(
            isinstance(each, cst.Import | cst.ImportFrom) for each in source.ancestors(node)
        )
        if new and source.qualified(root) == "stripe" and not is_imported:
            edits.append(source.replace(node, source.code(root) + new.removeprefix("stripe")))
    return edits


def _by_position(source: Source, line: int, name: str) -> list[Edit]:
    method, _, keyword = name.removesuffix("=)").rpartition("(")
    return [
        Edit(source.span(first.keyword)[0], source.span(first.value)[0], "")
        for call in source.on_line(line, cst.Call)
        for first in call.args[:1]
        if method.endswith(f".{method_name(call)}")
        if first.keyword and first.keyword.value == keyword
    ]
