"""Resolve imports to files, without knowing what `sys.path` will be."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from stripelint.project.conventions import is_project_marker
from stripelint.project.discovery import Tree
from stripelint.project.libraries import RESERVED, WELL_KNOWN, WITH_SUBMODULES
from stripelint.project.paths import ancestors, basename, is_within, join, parent
from stripelint.project.reading import SourceError
from stripelint.project.references import Reference, imports

# A folder with one of these may be run from the inside, whatever its `__init__.py` suggests.
_SCRIPTS = ("main.py", "app.py", "server.py", "run.py", "lambda_function.py", "handler.py")
# Folders that are put on `sys.path` by convention, and often carry a stray `__init__.py`.
_PATH_FOLDERS = frozenset({"apps", "python", "src"})


@dataclass(frozen=True)
class ModuleRef:
    """A module (file only), a package (both) or a namespace package (folder only).

    The folder of a package at the root is "", so compare with None.
    """

    file: str | None
    folder: str | None


class ImportResolver:
    def __init__(
        self,
        tree: Tree,
        root_name: str,
        source_roots: Sequence[str],
        read: Callable[[str], bytes],
        service: str = "",
    ) -> None:
        self._sources = tree.sources
        self._links = tree.links
        self._root_name = root_name
        self._source_roots = source_roots
        self._read = read
        self._files = {*tree.sources, *tree.tests}
        self._folders = _folders_of(self._files)
        self._service_roots = {
            parent(file)
            for file in tree.manifests
            if is_project_marker(basename(file))
            and not (basename(file) == "setup.py" and self._is_package(parent(file)))
        }
        if service:
            self._service_roots.add(service)
        self._resolved: dict[tuple[str, str], ModuleRef | None] = {}
        self._wrappers: dict[str, bool] = {}

    def resolve(self, importer: str, module: str, level: int) -> ModuleRef | None:
        path = module.replace(".", "/")
        if level:
            folders = list(ancestors(importer))
            return self._at(join(folders[level - 1], path)) if level <= len(folders) else None
        key = (importer, path)
        if key not in self._resolved:
            self._resolved[key] = self._absolute(importer, path) if path else None
        return self._resolved[key]

    def files(self, user: str, reference: Reference) -> list[str]:
        return [file for _, file in self.modules(user, reference)]

    def modules(self, user: str, reference: Reference) -> Iterator[tuple[str, str]]:
        """Yield the name and file of each module that a reference runs, packages included."""
        parts = reference.name.split(".")
        for length in range(1, len(parts) + 1):
            name = ".".join(parts[:length])
            if (found := self.resolve(user, name, reference.level)) and found.file:
                yield name, found.file

    def service_root(self, file: str) -> str:
        return next((folder for folder in ancestors(file) if folder in self._service_roots), "")

    def is_subpackage(self, folder: str) -> bool:
        """Whether a folder is part of a larger package, other than the root."""
        above = parent(folder)
        is_inside = bool(above) and self._is_package(folder) and self._is_package(above)
        return is_inside and folder not in self._service_roots

    def submodule(self, package: ModuleRef, name: str) -> ModuleRef | None:
        if package.folder is None:
            return None
        return self._at(join(package.folder, name.replace(".", "/")))

    def dotted(self, file: str) -> str:
        root = self._import_root(file)
        path = file[len(root) :].lstrip("/")
        if not root and self._is_package("") and "" not in self._service_roots:
            path = join(self._root_name, path)
        return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def _import_root(self, file: str) -> str:
        above_package = None
        for folder in ancestors(file):
            if folder in self._source_roots:
                return folder
        for folder in ancestors(file):
            is_package = self._is_package(folder)
            if folder in self._service_roots and file != join(folder, "__init__.py"):
                return folder if above_package is None else above_package
            if is_package:
                above_package = parent(folder)
            elif basename(folder) == "src":
                return folder
        return above_package or ""

    def _at(self, path: str) -> ModuleRef | None:
        """Find what a path without its suffix names, in Python's order of preference."""
        path = self._through_links(path) if self._links else path
        if self._is_package(path):
            return ModuleRef(join(path, "__init__.py"), path)
        if f"{path}.py" in self._files:
            return ModuleRef(f"{path}.py", None)
        return ModuleRef(None, path) if path in self._folders else None

    def _through_links(self, path: str) -> str:
        real = ""
        for name in path.split("/"):
            real = join(real, name)
            real = self._links.get(real, real)
        return self._links.get(f"{real}.py", real).removesuffix(".py")

    def _is_package(self, folder: str) -> bool:
        return join(folder, "__init__.py") in self._files

    def _absolute(self, importer: str, path: str) -> ModuleRef | None:
        top, _, rest = path.partition("/")
        if top in RESERVED and (top in WITH_SUBMODULES or not rest):
            return None
        configured = sorted(self._source_roots, key=lambda root: -_shared_depth(importer, root))
        for root in configured:
            found = self._under(root, path, importer)
            if found and (found.file is not None or top not in WELL_KNOWN):
                return found
        if top in WELL_KNOWN:
            return None
        roots = list(self._likely_roots(importer, top))
        for root in roots:
            if found := self._under(root, path, importer):
                return found
        if top == self._root_name and (rest or self._is_package("")) and (found := self._at(rest)):
            return found
        if any(self._is_package(join(root, top)) for root in (*configured, *roots)):
            # The importer's own package lacks the module. Another service's is no substitute.
            return None
        return self._by_suffix(importer, path)

    def _likely_roots(self, importer: str, top: str) -> Iterator[str]:
        doubtful = []
        for folder in ancestors(importer):
            is_service = folder in self._service_roots and basename(folder) != top
            if is_service or not self._is_package(folder):
                yield folder
            elif not folder or any(join(folder, script) in self._files for script in _SCRIPTS):
                doubtful.append(folder)
            if not self._is_package(src := join(folder, "src")):
                yield src
        yield from doubtful

    def _under(self, root: str, path: str, importer: str) -> ModuleRef | None:
        found = self._at(join(root, path))
        if found is None or found.file is None or found.folder is not None or "/" in path:
            return found
        return None if found.file == importer or self._is_wrapper(found.file, path) else found

    def _is_wrapper(self, file: str, name: str) -> bool:
        """Whether `acme.py` itself imports `acme`, which shows that the name means another."""
        if file not in self._wrappers:
            try:
                found = list(imports(self._read(file)))
            except SourceError:
                found = []
            self._wrappers[file] = any(
                not each.level and each.name.partition(".")[0] == name for each in found
            )
        return self._wrappers[file]

    def _by_suffix(self, importer: str, path: str) -> ModuleRef | None:
        """Find a module whose folder joins `sys.path` at run time, such as a Lambda layer."""
        top = path.partition("/")[0]
        by_nearness = defaultdict(list)
        for root in self._holders.get(top, ()):
            if self._can_be_top_level(root, top) and (found := self._under(root, path, importer)):
                by_nearness[_shared_depth(importer, root)].append(found)
        nearest = by_nearness[max(by_nearness, default=0)]
        return nearest[0] if len(nearest) == 1 else None

    def _can_be_top_level(self, root: str, name: str) -> bool:
        """Keep `import packaging.utils` away from the project's `shop/packaging/utils.py`."""
        if not self._is_package(root) or root in self._service_roots:
            return True
        if basename(root) in _PATH_FOLDERS:
            return True
        # Django projects put a package of applications on `sys.path`, under any name.
        return join(root, f"{name}/apps.py") in self._files

    @cached_property
    def _holders(self) -> dict[str, set[str]]:
        """Map a name to the folders that hold a module or package of that name."""
        holders = defaultdict(set)
        for path in (*self._sources, *_folders_of(set(self._sources)), *self._links):
            holders[basename(path).removesuffix(".py")].add(parent(path))
        return holders


def _folders_of(files: set[str]) -> set[str]:
    parents = {parent(file) for file in files}
    return parents.union(*map(ancestors, parents))


def _shared_depth(file: str, folder: str) -> int:
    return sum(is_within(folder, above) for above in ancestors(file))
