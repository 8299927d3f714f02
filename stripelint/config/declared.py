"""Checks that each function that the settings declare is there, so that no typo passes for one."""

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches

from stripelint.config.settings import Config, ConfigError
from stripelint.project import Project, SourceError

_KEYS = ("verifiers", "deduplicators", "effects", "harmless", "handlers")
_CALLABLE = re.compile(r"(\w+)\(")


def check(config: Config, projects: Sequence[Project]) -> None:
    """Raise ConfigError for a name that is in none of the projects that share these settings."""
    for key, name in names(config):
        if not any(_is_there(each, name, must_be_own=key == "handlers") for each in projects):
            nearest = _nearest(projects, name)
            hint = f" Did you mean `{nearest}`?" if nearest else ""
            raise ConfigError(f"{config.path}: bad `{key}`. No function matches `{name}`.{hint}")


def names(config: Config) -> list[tuple[str, str]]:
    return [(key, name) for key in _KEYS for name in getattr(config.declarations, key)]


def _is_there(project: Project, name: str, *, must_be_own: bool) -> bool:
    *qualifiers, last = name.split(".")
    defining = project.defining(last)
    if must_be_own and not defining:
        return False
    # A library's function, or a callee that is held in a variable, is only ever used.
    word = re.escape(last).encode()
    used = re.compile(rb"(?:\b%b[ \t]*(?:[(\[,)]|as\b)|@[\w.]*\b%b\b)" % (word, word))
    paths = defining if must_be_own else {*defining, *project.matching(used)}
    if not defining:
        return bool(paths) and all(map(project.containing, qualifiers))
    return any(
        all(
            each in project.dotted(path).split(".") or path in _spelling(project, each)
            for each in qualifiers
        )
        for path in paths
    )


def _spelling(project: Project, word: str) -> list[str]:
    return project.matching(re.compile(rb"\b%b\b" % re.escape(word).encode()))


def _nearest(projects: Sequence[Project], name: str) -> str | None:
    last = name.rpartition(".")[2]
    for project in projects:
        for path in project.defining(last):
            return f"{project.dotted(path)}.{last}"
    words: set[str] = set()
    for project in projects:
        for path in project.sources:
            with suppress(SourceError):
                words.update(_CALLABLE.findall(project.text(path)))
    close = get_close_matches(last, sorted(words - {last}), n=1)
    return name.removesuffix(last) + close[0] if close else None
