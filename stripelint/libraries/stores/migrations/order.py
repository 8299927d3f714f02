"""Which files make up one history of migrations, and in which order they run."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath

from stripelint import guesses

# `003_x`, `V1.2__x`, `2024-05-01-x` and `migration_7`, but not `oauth2` or `sqlite3`.
_VERSION = re.compile(r"(?:^|(?<=[-_. ]))(?:migration|[vum])?(\d+(?:[-_.]\d+)*)(?=$|[-_. ])", re.I)
_FLYWAY_UNDO = re.compile(r"U\d[\d._]*__")
_TIMESTAMP_DIGITS = 14
_REVISION = re.compile(r"""^revision\b[^=\n]*=\s*["']([^"']+)""", re.MULTILINE)
_QUOTED = re.compile(r"""["']([^"'\n]+)["']""")

Version = tuple[tuple[int, ...], ...]


def _numbers(name: str) -> tuple[int, ...]:
    found = _VERSION.search(name)
    parts = re.findall(r"\d+", found[1]) if found else []
    # Days and seconds are mixed in one folder, and sort as text.
    is_date = bool(parts) and len(parts[0]) >= 8 and parts[0].startswith("20")
    return tuple(map(int, ["".join(parts).ljust(_TIMESTAMP_DIGITS, "0")] if is_date else parts))


def _parts(path: str) -> tuple[str, tuple[str, ...]]:
    """Split a path into the folder of its history and the names that order it there."""
    *folders, stem = PurePosixPath(path).with_suffix("").parts
    names = [stem]
    # Prisma and Diesel have a folder for each migration, and Flyway may have one for each release.
    while folders and _VERSION.match(folders[-1]):
        names.insert(0, folders.pop())
    return "/".join(folders), tuple(names)


def _version(path: str) -> Version:
    return tuple(filter(None, map(_numbers, _parts(path)[1])))


def forward(paths: Collection[str]) -> list[str]:
    """Leave out the files that undo a migration."""
    plain = {(_parts(p)[0], _version(p)) for p in paths if not guesses.is_undo(_parts(p)[1][-1])}

    def is_undo(path: str) -> bool:
        folder, (*_, stem) = _parts(path)
        if _FLYWAY_UNDO.match(stem) or guesses.is_undo(posixpath.basename(folder)):
            return True
        # `007_revert_index` is a step forward, unless it is the twin of another `007`.
        if _VERSION.match(stem) and (folder, _version(path)) not in plain:
            return stem.endswith(".down")
        return guesses.is_undo(stem)

    return [path for path in paths if not is_undo(path)]


def by_version(paths: Iterable[str]) -> tuple[list[list[str]], list[str]]:
    """Return each history that the names give, and the files that belong to none."""
    histories: dict[str, list[str]] = defaultdict(list)
    loose: list[str] = []
    for path in sorted(paths, key=lambda path: (_version(path), path)):
        (histories[_parts(path)[0]] if _version(path) else loose).append(path)
    return [histories[folder] for folder in sorted(histories)], loose


def by_revision(texts: Mapping[str, str]) -> list[str]:
    """Order Alembic's files by their chain of revisions."""
    files = {found[1]: path for path, text in texts.items() if (found := _REVISION.search(text))}
    return _sorted(
        {
            path: [
                files[name] for name in _listed(text, "down_revision|depends_on") if name in files
            ]
            for path, text in texts.items()
        }
    )


def by_dependencies(texts: Mapping[str, str]) -> list[str]:
    """Order the migrations of one Django app. A squashed one stands in for those it replaces."""
    files = {PurePosixPath(path).stem: path for path in texts}
    for path, text in texts.items():
        files.update(dict.fromkeys(_listed(text, "replaces"), path))
    kept = {path for path in texts if files.get(PurePosixPath(path).stem) == path}
    after = {p: [files[n] for n in _listed(texts[p], "dependencies") if n in files] for p in kept}
    return _sorted(
        {path: [each for each in named if each in kept] for path, named in after.items()}
    )


def _listed(text: str, variables: str) -> list[str]:
    """The strings that are assigned to some variables. Parsing every migration would be slow."""
    pattern = rf"^[ \t]*(?:{variables})\b[^=\n]*=\s*(\[[^\]]*|\([^=]*|.*)"
    return [name for value in re.findall(pattern, text, re.M) for name in _QUOTED.findall(value)]


def _sorted(parents: Mapping[str, list[str]]) -> list[str]:
    """Parents first, and otherwise by version. A cycle is cut where it closes."""
    done: dict[str, None] = {}
    entered = set()
    pending = sorted(parents, key=lambda path: (_version(path), path), reverse=True)
    while pending:
        if pending[-1] in entered:
            done[pending.pop()] = None
        else:
            entered.add(path := pending[-1])
            pending += [each for each in reversed(parents[path]) if each not in entered]
    return list(done)
