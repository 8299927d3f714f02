"""Which file an import leads to, and how one file would import another beside it.

The analyser has a resolver of its own, which a trial of the analyser must not rely on.
"""

import ast
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from benchmarks.rewrites import nodes
from benchmarks.rewrites.source import Source

Import = ast.Import | ast.ImportFrom


class Imports:
    def __init__(self, paths: Collection[str]) -> None:
        self._paths = frozenset(paths)

    def files(self, source: Source) -> set[str]:
        return {
            file
            for node in nodes.clauses(source.tree)
            if isinstance(node, Import)
            for _, file in self._targets(source.path, node)
        }

    def foreign_names(self, source: Source) -> set[str]:
        """The names that a file imports from outside the project."""
        return {
            nodes.imported_as(alias)
            for node in nodes.clauses(source.tree)
            if isinstance(node, Import) and not getattr(node, "level", 0)
            if not any(self._targets(source.path, node))
            for alias in node.names
        }

    def package(self, source: Source) -> str | None:
        """What goes before the name of a module beside this one: `.`, `shop.api.` or nothing.

        None if the file does not show how it is imported.
        """
        folder = PurePosixPath(source.path).parent
        imports = [node for node in nodes.clauses(source.tree) if isinstance(node, Import)]
        absolute = [node for node in imports if not getattr(node, "level", 0)]
        for root, _ in (target for n in absolute for target in self._targets(source.path, n)):
            # A package's own `stripe.py` is not what its `import stripe` leads to.
            if not root.parts or str(root / "__init__.py") not in self._paths:
                parts = folder.relative_to(root).parts
                if all(map(str.isidentifier, parts)):
                    return "".join(f"{part}." for part in parts)
        if absolute != imports or (folder.parts and str(folder / "__init__.py") in self._paths):
            return "."
        return None if folder.parts else ""

    def _targets(self, path: str, node: Import) -> Iterator[tuple[PurePosixPath, str]]:
        """Each file of the project that is imported, after the folder that its name starts in."""
        roots = list(PurePosixPath(path).parents)
        names = [alias.name for alias in node.names]
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{name}".strip(".") for name in ("", *names)]
            roots = roots[node.level - 1 : node.level] if node.level else roots
        for name in names:
            stem = name.replace(".", "/")
            yield from [
                (root, file)
                for root in roots
                for file in (str(root / f"{stem}.py"), str(root / stem / "__init__.py"))
                if file in self._paths and file != path
            ][:1]
