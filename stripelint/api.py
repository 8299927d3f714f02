"""One run, from named paths to a report. The command line and `check` both come through here."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from stripelint import catalogue
from stripelint.cache import Store
from stripelint.config import ConfigError, named_config
from stripelint.findings import Analysis, Confidence, Finding, InternalError, Severity
from stripelint.report.baseline import Baseline, BaselineError, read_baseline
from stripelint.report.build import build_report
from stripelint.report.comparison import new_findings
from stripelint.report.fingerprints import Identities
from stripelint.report.result import Report, merge
from stripelint.report.selection import ABOUT_TESTS, Policy, RuleChoice
from stripelint.report.summary import describe_error
from stripelint.report.triage import Triage, triage

if TYPE_CHECKING:
    from stripelint.config.targets import Target
    from stripelint.project import Overlay
    from stripelint.project.history import Diff
    from stripelint.scoping import Scoper

FilePath: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = FilePath | Iterable[FilePath]
Rules: TypeAlias = str | Iterable[str]
Silenced: TypeAlias = Callable[[Path, int, str], bool]


class StripelintError(Exception):
    """A missing path, an unknown rule, bad configuration or an internal error."""


class MissingPathError(StripelintError):
    """A named path does not exist."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"Path `{self.path}` does not exist."


class AnalysisError(StripelintError):
    """A bug in stripelint cost some results. `findings` holds the others."""

    def __init__(self, message: str, findings: Iterable[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = list(findings)


@dataclass(frozen=True, slots=True)
class _Request:
    """What the caller asks of every project, over its own settings."""

    choice: RuleChoice
    audit: bool | None
    fail_on: Severity | None
    no_ignores: bool
    cache: Path | None
    silenced: Silenced


def check(
    paths: Paths = ".",
    *,
    select: Rules | None = None,
    ignore: Rules = (),
    audit: bool | None = None,
    config: FilePath | None = None,
    isolated: bool = False,
    cache: bool = True,
    no_ignores: bool = False,
    baseline: FilePath | Literal[False] | None = None,
) -> list[Finding]:
    """Return the findings that rest on the given paths, or that changing them caused, by place.

    Args:
        paths: One path or several. Each one's whole project is analysed.
        select: Codes, prefixes or names. Replaces the configured `select` and `ignore`.
        ignore: Codes, prefixes or names. Adds to the configured `ignore`.
        audit: Whether to include uncertain findings. By default, as configured.
        config: The file of settings to use, in place of the nearest.
        isolated: Whether to ignore every file of settings.
        cache: Whether to use the per-user cache.
        no_ignores: Whether to include what comments and `per-file-ignores` hide.
        baseline: The file of findings to leave out, or `False` for none. By default, as configured.

    Raises:
        StripelintError: A path, a rule, the configuration or the baseline is wrong.
        AnalysisError: The analysis itself failed. This is a `StripelintError` too.
    """
    report = run(
        paths,
        select=select,
        ignore=ignore,
        audit=audit,
        config=config,
        isolated=isolated,
        cache=cache,
        no_ignores=no_ignores,
        baseline=baseline,
    )
    if report.errors:
        raise AnalysisError("\n".join(map(describe_error, report.errors)), report.findings)
    return list(report.findings)


def run(
    paths: Paths = ".",
    *,
    select: Rules | None = None,
    extend_select: Rules = (),
    ignore: Rules = (),
    audit: bool | None = None,
    fail_on: Severity | None = None,
    config: FilePath | None = None,
    isolated: bool = False,
    cache: bool = True,
    overlay: "Overlay | None" = None,
    no_ignores: bool = False,
    baseline: Baseline | FilePath | Literal[False] | None = None,
    diff: "Diff | bool" = True,
    silenced: Silenced = lambda *_: False,
) -> Report:
    """As `check`, but return the whole report, with internal errors in it rather than raised.

    `overlay` holds the unsaved text of files, which need not exist on disk. `diff` holds the
    changes whose findings are reported too. By default, git is asked for those to the given paths.
    `silenced` tells, of a file, a line and a code, whether the caller will drop such a finding.
    """
    from stripelint import scoping
    from stripelint.config.targets import find_targets

    try:
        chosen = None if select is None else _rules(select)
        choice = RuleChoice(chosen, _rules(ignore), _rules(extend_select))
        if choice.select == () and not choice.extend:
            raise StripelintError("An empty selection would turn every rule off.")
        if config is not None and isolated:
            raise StripelintError("A configuration file cannot be used in an isolated run.")
        settings = None if config is None else named_config(Path(config))
        unsaved = {_located(Path(path)): text for path, text in (overlay or {}).items()}
        named = _existing(paths, lambda path: path in unsaved or scoping.is_deleted(path))
        starts = scoping.starting_points(named, unsaved, diff)
        targets = [*find_targets(starts, isolated=isolated, config=settings, overlay=unsaved)]
        _check_declarations(targets, cache_folder() if cache else None)
        work = [(each, _baseline(each.config.baseline, baseline)) for each in targets]
    except (catalogue.UnknownRuleError, BaselineError, ConfigError, OSError) as error:
        raise StripelintError(str(error)) from error
    request = _Request(
        choice, audit, fail_on, no_ignores, cache_folder() if cache else None, silenced
    )
    scoper = scoping.Scoper(named, unsaved, diff)
    return merge([_report(target, request, accepted, scoper) for target, accepted in work])


def debugging() -> bool:
    """Tell whether an unexpected exception should surface with its traceback."""
    return bool(os.environ.get("STRIPELINT_DEBUG"))


def _check_declarations(targets: Sequence["Target"], cache: Path | None) -> None:
    from stripelint.config import declared

    for path in dict.fromkeys(each.config.path for each in targets if each.config.path):
        sharing = [each for each in targets if each.config.path == path]
        with ExitStack() as stack:
            for each in sharing if declared.names(sharing[0].config) else ():
                stack.enter_context(_indexed(each, cache))
            declared.check(sharing[0].config, [each.project for each in sharing])


def _rules(selectors: Rules) -> tuple[str, ...]:
    lists = [selectors] if isinstance(selectors, str) else selectors
    return tuple(
        catalogue.resolve(word) for text in lists for word in text.replace(",", " ").split()
    )


def _existing(paths: Paths, is_known: Callable[[Path], bool] = lambda _: False) -> list[Path]:
    names = [paths] if isinstance(paths, str | os.PathLike) else paths
    resolved = []
    for name in [os.fspath(name) for name in names]:
        # `Path("")` is the working directory, but an empty argument is an unset shell variable.
        path = Path(name)
        if not name or not (path.exists() or is_known(_located(path))):
            raise MissingPathError(name)
        resolved.append(_located(path))
    return resolved


def _located(path: Path) -> Path:
    # A link to a file belongs to the project that holds the link.
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def cache_folder() -> Path:
    # Not in the project: a cache that arrives with a checkout could be made to hide a finding.
    if folder := os.environ.get("STRIPELINT_CACHE_DIR"):
        return Path(folder).absolute()

    import platformdirs

    return platformdirs.user_cache_path("stripelint", appauthor=False)


def _baseline(
    configured: Path | None, given: Baseline | FilePath | Literal[False] | None
) -> Baseline | None:
    wanted = configured if given is None else given
    if wanted is None or wanted is False:
        return None
    return wanted if isinstance(wanted, Baseline) else read_baseline(Path(wanted))


@contextmanager
def _indexed(target: "Target", cache: Path | None) -> Iterator[None]:
    if cache is None:
        yield
        return
    with closing(Store(cache)) as store, target.project.indexed(store):
        yield


def _report(
    target: "Target", request: _Request, baseline: Baseline | None, scoper: "Scoper"
) -> Report:
    config, root = target.config, target.project.root
    audit = config.audit if request.audit is None else request.audit
    scope = scoper.named(target, baseline)
    policy = Policy(
        choices=(RuleChoice(config.select, config.ignore, config.extend_select), request.choice),
        ignored_rules=target.ignored_rules(),
        severities=config.severity,
        no_ignores=request.no_ignores,
        is_silenced=lambda each: request.silenced(root / each.path, each.line, each.code),
    )
    if any(map(policy.is_selected, ABOUT_TESTS)):
        target = target.with_tests()

    def is_named(path: Path) -> bool:
        return scope.covers(path) and target.inner.isdisjoint(path.parents)

    def judge(version: "Target") -> tuple[Analysis, Triage]:
        with _indexed(version, request.cache):
            found = _analyse(version, request.cache)
            return triage(found, version.project, policy, baseline, is_named)

    def reported(judged: Triage) -> Identities:
        """The findings that a run on the whole project would show."""
        accepted = judged.suppressed | judged.baselined
        return {
            finding: identity
            for finding, identity in judged.identities.items()
            if finding not in accepted and policy.is_selected(finding.code)
            if audit or finding.confidence is not Confidence.LOW
        }

    analysis, said = judge(target)
    now = reported(said)
    if not all(scope.holds(finding, root) for finding in now):
        scope, undo = scoper.changed(target, baseline)
        if undo is not None and not all(scope.holds(finding, root) for finding in now):
            before = reported(judge(target.with_overlay(undo))[1])
            scope = replace(scope, caused=new_findings(now, before, root))
    return build_report(
        analysis,
        root=root,
        scope=scope,
        choices=policy.choices,
        audit=audit,
        skipped=[each for each in target.skipped if scope.covers(each[0])],
        triage=said,
        fail_on=request.fail_on or config.fail_on,
    )


def _analyse(target: "Target", cache: Path | None) -> Analysis:
    from stripelint.engine.analysis import analyse

    try:
        return analyse(target.project, target.config.declarations, cache=cache)
    except Exception as error:
        if debugging():
            raise
        # The exception's text may quote a secret, and the list of secrets was lost with it.
        cause = f"{type(error).__name__}; set STRIPELINT_DEBUG=1 for a traceback"
        return Analysis(errors=(InternalError(".", "", cause),))
