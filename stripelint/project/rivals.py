"""Find folders that hold separate services: each has its own version of the same thing.

Folders belong together until something shows otherwise. A worker, a library or a folder of
migrations repeats nothing, and so stays with the code that it serves.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from itertools import combinations

from stripelint.project import signs
from stripelint.project.conventions import is_schema
from stripelint.project.layout import Layout
from stripelint.project.paths import ancestors, basename, is_within, join, parent
from stripelint.project.searches import Query

Pair = tuple[str, str]
"""Two folders. If one holds the other, it comes first."""


class Placing(Enum):
    INSIDE = auto()
    """Within the folder of another service."""
    BESIDE = auto()


class Rivals:
    """The separate services among the files below one folder."""

    def __init__(self, layout: Layout, top: str, files: set[str]) -> None:
        self._layout = layout
        self._top = top
        self._files = files
        self._sources = files & layout.sources
        self._schemas = {file for file in files if is_schema(file)}
        self._known_sides: dict[Pair, Pair] = {}

    def next_to_part(self) -> tuple[set[str], Placing]:
        """Return the folders to take out of these files next, and how they lie."""
        if len({self._anchor(file) for file in self._sources}) < 2:
            return set(), Placing.BESIDE
        pairs = set(filter(self._matters, set(self._copies())))
        # A copy shows exactly where it starts. The other signs would take in the folders above it.
        if not _nested(pairs):
            pairs |= {*self._two_endpoints(), *filter(self._matters, self._two_databases())}
        # What lies inside a service goes first, so that the rest divides as it would without it.
        if nested := _nested(pairs):
            return _outermost(nested), Placing.INSIDE
        return _outermost(_side_by_side(pairs)), Placing.BESIDE

    def _matters(self, pair: Pair) -> bool:
        """What lies beside two services is analysed with each, which only payments are worth."""
        paying = self._search([signs.USES_STRIPE, signs.EVENT_TYPE, *signs.VERIFIES])
        return any(is_within(file, folder) for file in paying for folder in pair)

    def _copies(self) -> Iterator[Pair]:
        """Folders with the same payment code at the same path, or with the same application."""
        by_name = defaultdict(list)
        for file in sorted(self._sources):
            if basename(file) != "__init__.py" or file in self._stripe:
                by_name[basename(file)].append(file)
        for files in by_name.values():
            for first, second in self._across(files):
                one, other, path = _split_suffix(first, second, self._top)
                if self._is_same_application(one, other, path) or self._is_same_code(first, second):
                    yield from _pair(self._home(one), self._home(other))

    def _is_same_application(self, one: str, other: str, path: str) -> bool:
        package, slash, _ = path.removeprefix("src/").partition("/")
        package = f"src/{package}" if path.startswith("src/") else package
        packages = [join(one, package), join(other, package)]
        if not slash or self._stripe_folders.isdisjoint(packages):
            return False
        # Functions that are deployed one by one each carry a copy of their helpers.
        served = [each in self._route_folders for each in packages]
        return any(served) and not self._is_worker(packages[served.index(True) - 1])

    def _is_same_code(self, first: str, second: str) -> bool:
        if first not in self._stripe or second not in self._stripe:
            return False
        one, other = (signs.payment_terms(self._layout.read(file)) for file in (first, second))
        return bool(one & other) and 2 * len(one & other) >= min(len(one), len(other))

    def _two_endpoints(self) -> Iterator[Pair]:
        """Folders that each receive Stripe's events, and share neither code nor a schema."""
        candidates = self._stripe & (self._routes | self._search(signs.VERIFIES))
        hooks = [file for file in sorted(candidates) if signs.is_webhook(self._layout.read(file))]
        sides = [(pair, files) for files in self._across(hooks) for pair in self._sides(*files)]
        alike = {pair for pair, (first, second) in sides if basename(first) == basename(second)}
        for pair in filter(self._both_serve, {pair for pair, _ in sides}):
            one, other = self._parts(pair)
            # An endpoint that starts no payment receives the events of the folder that does.
            paying = self._search([signs.CREATES])
            if pair not in alike and paying.isdisjoint(one) != paying.isdisjoint(other):
                continue
            rest = self._files - one - other
            is_nested = is_within(pair[1], pair[0])
            schemas = self._schemas & (one if is_nested else rest)
            if schemas and self._schemas.isdisjoint(other if is_nested else one | other):
                continue
            reached = [each | self._used(each, self._files - each) for each in (one, other)]
            if reached[0].isdisjoint(reached[1]):
                yield pair

    def _two_databases(self) -> Iterator[Pair]:
        """Folders with code that each define a table of the same name."""
        tables = self._layout.tables
        by_sides = defaultdict(list)
        definers = sorted(self._schemas | self._search(signs.DEFINES_TABLE))
        for first, second in self._across(definers):
            for pair in self._sides(first, second):
                by_sides[pair, basename(first) == basename(second)].append((first, second))
        for (pair, same_file), files in by_sides.items():
            if not self._are_applications(pair, same_file=same_file):
                continue
            one, other = self._parts(pair)
            if any(tables(first) & tables(second) for first, second in files) and not (
                self._used(one, other) or self._used(other, one)
            ):
                yield pair

    def _are_applications(self, pair: Pair, *, same_file: bool) -> bool:
        """Whether neither folder is merely the other's migrations, scripts or worker."""
        return self._both_serve(pair) or (
            same_file
            and (self._serves(*pair) or self._serves(*pair[::-1]))
            and self._source_folders.issuperset(pair)
            and not any(map(self._is_worker, pair))
        )

    def _both_serve(self, pair: Pair) -> bool:
        return self._serves(*pair) and pair[1] in self._route_folders

    def _serves(self, folder: str, apart_from: str) -> bool:
        return any(
            is_within(file, folder) and not is_within(file, apart_from) for file in self._routes
        )

    def _is_worker(self, folder: str) -> bool:
        """Whether it acts on Stripe's events but has no route, so that another part feeds it."""
        return folder not in self._route_folders and folder in self._event_folders

    def _across(self, files: list[str]) -> Iterator[tuple[str, str]]:
        """Yield the pairs of files that do not lie in one package."""
        groups = defaultdict(list)
        for file in files:
            groups[self._anchor(file)].append(file)
        for one, other in combinations(groups.values(), 2):
            yield from ((first, second) for first in one for second in other)

    def _anchor(self, file: str) -> str:
        return next(f for f in ancestors(file) if not self._layout.resolver.is_subpackage(f))

    def _home(self, folder: str) -> str:
        while folder != self._top and self._layout.is_imported(folder):
            folder = parent(folder)
        return folder

    def _sides(self, first: str, second: str) -> Iterator[Pair]:
        """Yield the largest folders that hold one file each and that nothing outside imports."""
        key = (parent(first), parent(second))
        if key not in self._known_sides:
            common = next(folder for folder in ancestors(first) if is_within(second, folder))
            self._known_sides[key] = (self._side(first, common), self._side(second, common))
        return _pair(*self._known_sides[key])

    def _side(self, file: str, common: str) -> str:
        below = [folder for folder in ancestors(file) if len(folder) > len(common)]
        return next((f for f in reversed(below) if not self._layout.is_imported(f)), common)

    def _parts(self, pair: Pair) -> tuple[set[str], set[str]]:
        one, other = ({file for file in self._files if is_within(file, each)} for each in pair)
        return one - other, other

    def _used(self, users: set[str], pool: set[str]) -> set[str]:
        return self._layout.used(users, pool, self._top)

    def _search(self, patterns: Iterable[signs.Pattern]) -> set[str]:
        found = (self._layout.search(Query.of(pattern)) for pattern in patterns)
        return self._sources & set().union(*found)

    @cached_property
    def _stripe(self) -> set[str]:
        return self._sources & self._layout.search(Query.word("stripe", ignore_case=True))

    @cached_property
    def _routes(self) -> set[str]:
        return self._search(signs.ROUTES)

    @cached_property
    def _source_folders(self) -> set[str]:
        return _folders(self._sources)

    @cached_property
    def _stripe_folders(self) -> set[str]:
        return _folders(self._stripe)

    @cached_property
    def _route_folders(self) -> set[str]:
        return _folders(self._routes)

    @cached_property
    def _event_folders(self) -> set[str]:
        return _folders(self._search([signs.EVENT_TYPE]))


def _pair(one: str, other: str) -> Iterator[Pair]:
    if one != other:
        yield min(one, other), max(one, other)


def _side_by_side(pairs: set[Pair]) -> set[str]:
    return {folder for pair in pairs if not is_within(pair[1], pair[0]) for folder in pair}


def _nested(pairs: set[Pair]) -> set[str]:
    """The inner folders, but for those inside a service that has yet to be taken out itself."""
    later = _side_by_side(pairs)
    return {
        inner
        for outer, inner in pairs
        if is_within(inner, outer) and later.isdisjoint((outer, *ancestors(outer)))
    }


def _outermost(folders: set[str]) -> set[str]:
    return {folder for folder in folders if folders.isdisjoint(ancestors(folder))}


def _split_suffix(first: str, second: str, top: str) -> tuple[str, str, str]:
    """Return the folders below which two files have the same path, and that path."""
    one, other = first, second
    while top not in (one, other) and basename(one) == basename(other):
        one, other = parent(one), parent(other)
    return one, other, first[len(one) :].lstrip("/")


def _folders(files: Iterable[str]) -> set[str]:
    return {folder for file in files for folder in ancestors(file)}
