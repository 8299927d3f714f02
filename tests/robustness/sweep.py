"""Runs the lowering and the interpreter over code that was not written for them.

The tests take a sample. For everything: `python tests/robustness/sweep.py FOLDER...`
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec import to_builtins

from stripelint.declarations import Declarations
from stripelint.engine.analysis import analyse
from stripelint.engine.stack import deep_recursion
from stripelint.project import Project
from stripelint.project.reading import SourceError, decode_python
from stripelint.syntax import ir
from stripelint.syntax.errors import LoweringError
from stripelint.syntax.ir import deferred
from stripelint.syntax.lower import lower, lower_body, lower_outline


def in_two_steps(text: str) -> ir.Module:
    """The outline, with every body that it put off filled in."""
    module, lines = lower_outline(text), text.split("\n")
    for function, rest in list(deferred(module.body)):
        body = "".join(f"{line}\n" for line in lines[rest.first_line - 1 : function.end_line])
        function.inside = lower_body(body, function.qualname, rest.first_line)
    return module


def outcome(lowering, text: str) -> object:
    try:
        return to_builtins(lowering(text))
    except LoweringError as error:
        return str(error)


def faults(text: str, root: Path) -> Iterator[str]:
    """Take every function for a webhook handler, and say what went wrong."""
    with deep_recursion():
        whole = outcome(lower, text)
        if outcome(in_two_steps, text) != whole:
            yield "lowering in two steps gives another result"
        names = tuple(_function_names(whole))
    project = Project(root, overlay={root / "subject.py": text})
    for error in analyse(project, Declarations(handlers=names), cache=None).errors:
        yield f"{error.function}: {error.cause}"


def _function_names(node: object) -> Iterator[str]:
    match node:
        case ["Function", int(), int(), str(name), str(qualname), *_] if name.isidentifier():
            yield qualname
        case list() | tuple():
            for child in node:
                yield from _function_names(child)


def main(folders: list[str]) -> int:
    files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
    lines = count = 0
    with tempfile.TemporaryDirectory() as root:
        for file in files:
            try:
                text = decode_python(file.read_bytes())
            except (OSError, SourceError):
                continue
            lines += text.count("\n")
            for fault in faults(text, Path(root)):
                count += 1
                print(f"{file}: {fault}", flush=True)
    print(f"{count} faults in {len(files):,} files of {lines:,} lines.")
    return bool(count)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
