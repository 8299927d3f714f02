"""Maps the projects that some paths belong to."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from stripelint import api
from stripelint.config import ConfigError
from stripelint.config.files import named_config
from stripelint.config.settings import AS_PINNED, Versions
from stripelint.config.targets import Target, find_targets
from stripelint.engine.analysis import examine
from stripelint.engine.stack import deep_recursion
from stripelint.findings import InternalError
from stripelint.report.map.build import build
from stripelint.report.map.data import Overview
from stripelint.report.map.presenting import present
from stripelint.report.masking import Masker
from stripelint.report.result import Skipped
from stripelint.report.selection import Scope


def survey(paths: api.Paths, *, config: Path | None, isolated: bool, cache: bool) -> Overview:
    """Return one map of all that rests on the paths.

    Raises:
        StripelintError: A path or the configuration is wrong.
    """
    targets = targets_of(paths, config=config, isolated=isolated)
    maps = [_map(target, api.cache_folder() if cache else None) for target in targets]
    return Overview(
        handlers=tuple(item for each in maps for item in each.handlers),
        money_calls=tuple(item for each in maps for item in each.money_calls),
        unanalysed=tuple(item for each in maps for item in each.unanalysed),
        skipped=tuple(item for each in maps for item in each.skipped),
        errors=tuple(item for each in maps for item in each.errors),
    )


def targets_of(
    paths: api.Paths, *, config: Path | None, isolated: bool, versions: Versions = AS_PINNED
) -> list[Target]:
    try:
        settings = None if config is None else named_config(config)
        named = api._existing(paths)
        return list(find_targets(named, isolated=isolated, config=settings, versions=versions))
    except (ConfigError, OSError) as error:
        raise api.StripelintError(str(error)) from error


def scope_of(target: Target) -> Callable[[Iterable[str]], bool]:
    """Return a test of whether any of some files was named."""
    root = target.project.root
    # Every verdict rests on the settings, so naming their file is naming the project.
    scope = Scope(target.named | ({root} if target.config.path in target.named else set()))
    return lambda paths: any(scope.covers(root / path) for path in paths)


def _map(target: Target, cache: Path | None) -> Overview:
    root, in_scope = target.project.root, scope_of(target)
    try:
        # The tests are read while the cache is open, and one that cannot be is reported.
        declarations = target.with_tests().config.declarations
        examination = examine(target.project, declarations, cache=cache)
        with deep_recursion():
            overview, secrets = build(examination, in_scope), examination.analysis.secrets
    except Exception as error:
        if api.debugging():
            raise
        # The exception's text may quote a secret.
        cause = f"{type(error).__name__}; set STRIPELINT_DEBUG=1 for a traceback"
        overview, secrets = Overview(errors=(InternalError(".", "", cause),)), frozenset()
    skipped = tuple(Skipped(str(path), reason) for path, reason in target.skipped)
    return present(replace(overview, skipped=skipped), root, Masker(secrets))
