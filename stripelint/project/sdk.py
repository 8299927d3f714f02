"""Find which pin of the Stripe SDK governs a folder."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from stripelint.project.conventions import LOCK_FILES, MANIFESTS
from stripelint.project.paths import ancestors, basename, join, parent
from stripelint.project.pins import included_files, read_pin
from stripelint.project.reading import MAX_DATA_SIZE, SourceError, decode_other
from stripelint.project.versions import UNKNOWN, Bounds, intersection, parse_constraint

_DEPLOYED = re.compile(r"requirements|(?:.*[-_.])?(?:prod|production|base|main|common)\b.*")


@dataclass(frozen=True)
class SdkVersion:
    lowest: tuple[int, ...] | None
    """The lowest admitted version, in three parts or more. None if unknown."""
    highest_major: int | None
    """None if unbounded."""
    exact: bool
    files: frozenset[str]
    """Every file consulted, also those without a pin: adding one there changes the answer."""

    def at_least(self, major: int) -> bool | None:
        """Whether every admitted version is this new; None if only some are."""
        if self.lowest and self.lowest[0] >= major:
            return True
        return False if self.highest_major is not None and self.highest_major < major else None


def configured_version(constraint: str) -> SdkVersion:
    bounds = parse_constraint(constraint)
    if bounds == UNKNOWN:
        raise ValueError(f"{constraint!r} is not a version of the Stripe SDK")
    return SdkVersion(*bounds, frozenset())


class PinFinder:
    def __init__(
        self, manifests: Iterable[str], read: Callable[[str, int], bytes], package: str
    ) -> None:
        self._package = package
        self._read_bytes = read
        self._texts: dict[str, str] = {}
        self._versions: dict[str, SdkVersion] = {}
        self._pin_files: dict[str, list[str]] = defaultdict(list)
        for file in sorted(manifests, key=_precedence):
            if _is_requirements(file) and basename(parent(file)) == "requirements":
                self._pin_files[parent(parent(file))].append(file)
            elif _is_requirements(file) or basename(file) in (*LOCK_FILES, *MANIFESTS):
                self._pin_files[parent(file)].append(file)

    def version(self, file: str) -> SdkVersion:
        for folder in ancestors(file):
            if folder in self._pin_files:
                if folder not in self._versions:
                    self._versions[folder] = self._search(folder)
                return self._versions[folder]
        return SdkVersion(*UNKNOWN, frozenset())

    def _search(self, start: str) -> SdkVersion:
        consulted: set[str] = set()
        for folder in (start, *ancestors(start)):
            files = [*self._workspace_lock(folder), *self._pin_files.get(folder, ())]
            pins = [pin for file in files if (pin := self._read(file, consulted)) is not None]
            if pins:
                bounds = next((pin for pin in pins if pin != UNKNOWN), UNKNOWN)
                return SdkVersion(*bounds, frozenset(consulted))
        return SdkVersion(*UNKNOWN, frozenset(consulted))

    def _workspace_lock(self, member: str) -> list[str]:
        """The members of a uv workspace share the lock file at its top."""
        if join(member, "pyproject.toml") not in self._pin_files.get(member, ()):
            return []
        for folder in ancestors(member):
            if (lock := join(folder, "uv.lock")) in self._pin_files.get(folder, ()):
                path = member[len(folder) :].lstrip("/")
                text = self._text(lock)
                if any(f'{{ {kind} = "{path}" }}' in text for kind in ("editable", "virtual")):
                    return [lock]
        return []

    def _read(self, file: str, consulted: set[str]) -> Bounds | None:
        files = self._with_includes(file) if _is_requirements(file) else [file]
        consulted.update(files)
        pins = [read_pin(basename(file), self._text(file), self._package) for file in files]
        found = [pin for pin in pins if pin is not None]
        return intersection(found) if found else None

    def _with_includes(self, file: str) -> list[str]:
        files = [file]
        for current in files:
            for include in included_files(self._text(current)):
                path = posixpath.normpath(posixpath.join(parent(current), include))
                if path not in files and not path.startswith(("/", "../")) and ":" not in path:
                    files.append(path)
        return files

    def _text(self, file: str) -> str:
        if file not in self._texts:
            try:
                text = decode_other(self._read_bytes(file, MAX_DATA_SIZE))
            except SourceError:
                text = ""
            self._texts[file] = text
        return self._texts[file]


def _is_requirements(file: str) -> bool:
    return file.endswith((".txt", ".in"))


def _precedence(file: str) -> tuple[int, int, int, str]:
    """Order lock files, then compiled and deployed requirements, then the rest."""
    name = basename(file)
    if name in LOCK_FILES:
        return (0, LOCK_FILES.index(name), 0, file)
    if name in MANIFESTS:
        return (2, MANIFESTS.index(name), 0, file)
    stem, _, suffix = name.rpartition(".")
    return (1, suffix != "txt", not _DEPLOYED.fullmatch(stem), file)
