"""Tell the production code among the files whose paths look like those of tests.

A shop may sell practice tests or test drives. Its code is known by what leads to it and by what it
holds, and the tests by the frameworks that they import.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from stripelint.project import conventions, references, signs
from stripelint.project.contents import Contents
from stripelint.project.discovery import Tree
from stripelint.project.imports import ImportResolver
from stripelint.project.paths import ancestors, basename, join, parent
from stripelint.project.reading import SourceError
from stripelint.project.searches import Query

_FRAMEWORKS = re.compile(
    r"(?:pytest|unittest|mock|nose|hypothesis|locust|django\.test|rest_framework\.test"
    r"|(?:fastapi|starlette)\.testclient|stripelint\.testing)\b"
)
# Under a decorator, `test_drive_paid` is as likely to be a route.
_TEST = re.compile(rb"^(?![@)]).*\n(?:async )?def test", re.MULTILINE)


def production_code(tree: Tree, contents: Contents, resolver: ImportResolver) -> set[str]:
    """Return the files of `tree.tests` that the rest of the project uses, or that serve Stripe."""
    return _Search(tree, contents, resolver).run() if tree.tests else set()


class _Search:
    def __init__(self, tree: Tree, contents: Contents, resolver: ImportResolver) -> None:
        self._contents = contents
        self._resolver = resolver
        folders = {folder: _test_folder(folder) for folder in set(map(parent, tree.tests))}
        self._gates = {file: folders[parent(file)] or file for file in tree.tests}
        """For each file, the outermost part of its path that looks like tests."""
        # Every Django application has a `tests.py`.
        collected = [
            (gate, file)
            for file, gate in self._gates.items()
            if gate != file and not file.endswith("/tests.py") and _is_test_file(file)
        ]
        self._suites = {gate for gate, _ in collected}
        """The folders that do hold tests."""
        self._mixed = {gate for gate, file in collected if not file.startswith(f"{gate}/tests/")}
        """Those that do not keep them in a folder of their own, as an application would."""
        names = {basename(gate).removesuffix(".py") for gate in set(self._gates.values())}
        # Endings that all start alike are found in one pass, however many there are.
        self._endings = {name[max(name.find("test"), 0) :] for name in names}
        self._sources = frozenset(tree.sources)

    def run(self) -> set[str]:
        found: set[str] = set()
        pending = [*filter(self._serves_stripe, self._gates)]
        for user in self._contents.answer(Query.referring(self._endings)):
            pending += self._used_by(user)
        while pending:
            file = pending.pop()
            if file not in found and not self._uses_framework(file):
                found.add(file)
                pending += self._used_by(file)
                pending += self._loaded_with(file)
        # A script that seeds a database may borrow the factories of a real suite.
        live = {self._gates[file] for file in found if self._is_loaded_by_framework(file)}
        suites = self._suites - live
        return {file for file in found if self._gates[file] not in suites}

    def _is_loaded_by_framework(self, file: str) -> bool:
        return basename(file) == "apps.py" or signs.has_entry_point(self._read(file))

    def _used_by(self, user: str) -> Iterator[str]:
        for reference in references.references(self._read(user)):
            if user in self._sources and not any(end in reference.name for end in self._endings):
                continue
            for file in self._resolver.files(user, reference):
                # A string such as "tests.settings" chooses what the tests run with.
                if file in self._gates and (reference.is_import or "settings" not in file):
                    yield file

    def _loaded_with(self, file: str) -> list[str]:
        """Frameworks load an application's modules by their names, without any import."""
        gate = self._gates[file]
        if gate in self._suites and join(gate, "apps.py") not in self._gates:
            return []
        return [
            each
            for each, its_gate in self._gates.items()
            if its_gate == gate
            and not _is_test_file(each)
            and not _test_folder(parent(each)[len(gate) + 1 :])
        ]

    def _serves_stripe(self, file: str) -> bool:
        """Whether a file that nothing imports is an application, and not one that tests start."""
        gate, name = self._gates[file], basename(file)
        if gate in self._mixed or name in ("tests.py", "conftest.py"):
            return False
        if join(parent(file), name.removeprefix("test_").replace("_test.", ".")) in self._sources:
            return False
        data = self._read(file)
        return signs.serves_stripe(data) and not _TEST.search(data)

    def _uses_framework(self, file: str) -> bool:
        return any(_FRAMEWORKS.match(each.name) for each in references.imports(self._read(file)))

    def _read(self, file: str) -> bytes:
        with suppress(SourceError):
            return self._contents.peek(file)
        return b""


def _test_folder(folder: str) -> str | None:
    """The outermost folder on the path whose name looks like tests."""
    looks = [f for f in (folder, *ancestors(folder)) if conventions.is_test_folder(basename(f))]
    return looks[-1] if looks else None


def _is_test_file(file: str) -> bool:
    return conventions.is_test_file(basename(file))
