"""What lasts from one analysis to the next, in a process that runs many."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from stripelint.cache import Store
from stripelint.cache.memory import MemoryStore

if TYPE_CHECKING:
    from stripelint.engine.analysis import Outcome
    from stripelint.interpreter.program import Program

Cache: TypeAlias = "Path | Session | None"
"""Where to find work to reuse. A path is a folder."""


class Outdated(BaseException):
    """The analysis was given up. Like Ctrl-C, this passes every guard against bugs."""


class Session:
    """One thread runs the analyses. Another may set `changed` and `has_ended` meanwhile."""

    def __init__(self, folder: Path | None) -> None:
        disk = Store(folder) if folder else None
        self.answers = MemoryStore(disk)
        """The results and the searches of each project."""
        self.modules = MemoryStore(disk)
        """The IR of one text of each file."""
        self.outcomes: list[Outcome] = []
        """Of each analysis, until the caller takes them."""
        self.changed: frozenset[Path] = frozenset()
        """The files that have changed since the running analysis was asked for."""
        self.has_ended = False
        self._keys: dict[Path, str] = {}

    def set_private(self, is_private: bool) -> None:
        """Keep what is made from unsaved text off the disk, where each keystroke would pile up."""
        self.answers.writes_through = self.modules.writes_through = not is_private

    def parses(self, file: Path, text: str) -> bool:
        """Tell whether a file's text is Python that can be analysed, and keep its IR if so."""
        from stripelint.syntax.jobs import Failure
        from stripelint.syntax.loader import Loader

        with closing(Loader(self.modules)) as loader:
            source = loader.source(text)
            outline = loader.outline(source)
        is_broken = isinstance(outline, Failure) and outline.kind == "source"
        self._retain({} if is_broken else {file: source.key})
        return not is_broken

    def checkpoint(self, program: "Program") -> None:
        """Give up an analysis that rests on a changed file. Any other may still be of use."""
        if self.has_ended:
            raise Outdated
        project = program.project
        for file in self.changed:
            if file.is_relative_to(project.root):
                name = file.relative_to(project.root).as_posix()
                if program.may_rest_on(name) or name in (*project.schemas, *project.manifests):
                    raise Outdated

    def keep_modules(self, programs: Iterable["Program"]) -> None:
        """Keep the IR that these read, in place of that of their files' earlier texts."""
        keys = {
            program.project.root / name: source.key
            for program in programs
            for name, source in program.sources.items()
        }
        self._keys = {file: key for file, key in self._keys.items() if file.exists()}
        self._retain(keys)

    def _retain(self, keys: dict[Path, str]) -> None:
        self._keys |= keys
        self.modules.keep_only(set(self._keys.values()))


@contextmanager
def answers_in(cache: Path | Session) -> Iterator[Store]:
    with closing(cache.answers if isinstance(cache, Session) else Store(cache)) as store:
        yield store
