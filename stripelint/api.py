"""One run, from named paths to a report. The command line and `check` both come through here."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from stripelint import catalogue
from stripelint.config import Config, ConfigError, named_config
from stripelint.config.settings import AS_PINNED, Versions
from stripelint.engine.session import Cache, Session, answers_in
from stripelint.findings import Analysis, Confidence, Finding, InternalError, Severity
from stripelint.report.baseline import Baseline, BaselineError, parse_baseline, read_baseline
from stripelint.report.build import build_report
from stripelint.report.comparison import Version, new_findings
from stripelint.report.masking import masked_traceback
from stripelint.report.outline import Outlines
from stripelint.report.result import Report, merge
from stripelint.report.selection import ABOUT_TESTS, Policy, RuleChoice, Scope, is_selected
from stripelint.report.summary import describe_error
from stripelint.report.triage import Triage, triage

if TYPE_CHECKING:
    from stripelint.config.targets import Target
    from stripelint.project import Overlay
    from stripelint.project.history import Diff, Undo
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


@dataclass(frozen=True, slots=True, kw_only=True)
class _Request:
    """What the caller asks of every project, over its own settings."""

    choice: RuleChoice
    audit: bool | None
    fail_on: Severity | None
    no_ignores: bool
    cache: Cache
    silenced: Silenced
    baseline: Baseline | FilePath | Literal[False] | None
    find: Callable[..., Iterator["Target"]]
    """`find_targets`, with the caller's choice of settings."""

    def choices(self, config: Config) -> tuple[RuleChoice, RuleChoice]:
        return RuleChoice(config.select, config.ignore, config.extend_select), self.choice

    def audits(self, config: Config) -> bool:
        return config.audit if self.audit is None else self.audit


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
    since: str | None = None,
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
        since: A git revision. Leaves out what was reported where `HEAD` left it.

    Raises:
        StripelintError: A path, a rule, the configuration, the baseline or the revision is wrong.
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
        since=since,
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
    cache: bool | Session = True,
    overlay: "Overlay | None" = None,
    no_ignores: bool = False,
    baseline: Baseline | FilePath | Literal[False] | None = None,
    since: str | None = None,
    diff: "Diff | bool" = True,
    silenced: Silenced = lambda *_: False,
    versions: Versions = AS_PINNED,
) -> Report:
    """As `check`, but return the whole report, with internal errors in it rather than raised.

    `overlay` holds the unsaved text of files, which need not exist on disk. `diff` holds the
    changes whose findings are reported too. By default, git is asked for those to the given paths.
    `silenced` tells, of a file, a line and a code, whether the caller will drop such a finding.
    A session as `cache` keeps work in memory too, and may end the run with `Outdated`.
    """
    from stripelint import scoping
    from stripelint.config.targets import find_targets
    from stripelint.project.history import GitError

    try:
        chosen = None if select is None else _rules(select)
        choice = RuleChoice(chosen, _rules(ignore), _rules(extend_select))
        if choice.select == () and not choice.extend:
            raise StripelintError("An empty selection would turn every rule off.")
        if config is not None and isolated:
            raise StripelintError("A configuration file cannot be used in an isolated run.")
        settings = None if config is None else named_config(Path(config))
        unsaved = {_located(Path(path)): text for path, text in (overlay or {}).items()}
        named = _existing(paths, lambda path: path in unsaved or scoping.is_deleted(path, since))
        request = _Request(
            choice=choice,
            audit=audit,
            fail_on=fail_on,
            no_ignores=no_ignores,
            cache=cache_folder() if cache is True else cache or None,
            silenced=silenced,
            baseline=baseline,
            find=partial(find_targets, isolated=isolated, config=settings, versions=versions),
        )
        targets = [*request.find(scoping.starting_points(named, unsaved, diff), overlay=unsaved)]
        _check_declarations(targets, request.cache)
        scoper = scoping.Scoper(named, unsaved, diff, since)
        work = [(each, _baseline(each, request), scoper.history(each)) for each in targets]
    except (catalogue.UnknownRuleError, BaselineError, ConfigError, GitError, OSError) as error:
        raise StripelintError(str(error)) from error
    return merge([_report(*each, request, scoper) for each in work])


def debugging() -> bool:
    """Tell whether an unexpected exception should surface with its traceback."""
    return bool(os.environ.get("STRIPELINT_DEBUG"))


def describe_crash(error: Exception) -> str:
    """Return a line about an unexpected exception, whose traceback is printed when debugging."""
    # The exception's text may quote a secret.
    line = f"Internal error: {type(error).__name__}."
    if not debugging():
        return f"{line} Set STRIPELINT_DEBUG=1 for a traceback."
    print(masked_traceback(error), end="", file=sys.stderr)
    return line


def _check_declarations(targets: Sequence["Target"], cache: Cache) -> None:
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


def _baseline(target: "Target", request: _Request, undo: "Undo | None" = None) -> Baseline | None:
    wanted = target.config.baseline if request.baseline is None else request.baseline
    if wanted is None or wanted is False:
        return None
    if isinstance(wanted, Baseline):
        return wanted
    path = Path(wanted)
    if undo and path.resolve() in undo:
        content = undo[path.resolve()]
        return None if content is None else parse_baseline(path, content)
    return read_baseline(path)


@contextmanager
def _indexed(target: "Target", cache: Cache) -> Iterator[None]:
    if cache is None:
        yield
        return
    with answers_in(cache) as store, target.project.indexed(store):
        yield


def _report(
    target: "Target",
    baseline: Baseline | None,
    history: "Undo | None",
    request: _Request,
    scoper: "Scoper",
) -> Report:
    config, root = target.config, target.project.root
    target = _with_tests(target, request)
    scope = scoper.named(target, baseline)
    analysis, said, now = _judge(target, baseline, request, scope)

    def new_since(undo: "Undo") -> frozenset[Finding]:
        before = _earlier(target, baseline, request, undo)
        return new_findings(now, [_judge(*each, request, scope)[2] for each in before])

    wanted = frozenset(now.findings)
    if wanted and history is not None:
        wanted = new_since(history)
        said = replace(said, old=frozenset(now.findings) - wanted)
    if not all(scope.holds(finding, root) for finding in wanted):
        scope, undo = scoper.changed(target, baseline)
        if undo is not None and not all(scope.holds(finding, root) for finding in wanted):
            scope = replace(scope, caused=new_since(undo))
    return build_report(
        analysis,
        root=root,
        scope=scope,
        choices=request.choices(config),
        audit=request.audits(config),
        skipped=[each for each in target.skipped if scope.covers(each[0])],
        triage=said,
        fail_on=request.fail_on or config.fail_on,
        is_upgrade=config.declarations.is_upgrade,
    )


def _with_tests(target: "Target", request: _Request) -> "Target":
    """Read the project's tests too, if a rule about them is on."""
    choices = request.choices(target.config)
    return target.with_tests() if any(is_selected(c, choices) for c in ABOUT_TESTS) else target


def _earlier(
    target: "Target", baseline: Baseline | None, request: _Request, undo: "Undo"
) -> list[tuple["Target", Baseline | None]]:
    """The projects that held a target's files before some changes, with their baselines."""
    starts = {target.project.root, *target.given}
    try:
        return [
            (_with_tests(each, request), _baseline(each, request, undo))
            for each in request.find(starts, undo=undo)
            if target.inner.isdisjoint((each.project.root, *each.project.root.parents))
        ]
    except (BaselineError, ConfigError):
        # The changes mend them, and that must not fail the run.
        return [(target.with_overlay(undo), baseline)]


def _judge(
    target: "Target", baseline: Baseline | None, request: _Request, scope: Scope
) -> tuple[Analysis, Triage, Version]:
    config, project = target.config, target.project
    root = project.root
    policy = Policy(
        choices=request.choices(config),
        ignored_rules=target.ignored_rules(),
        severities=config.severity,
        no_ignores=request.no_ignores,
        is_silenced=lambda each: request.silenced(root / each.path, each.line, each.code),
    )
    with _indexed(target, request.cache):
        found = _analyse(target, request.cache)
        analysis, said = triage(found, project, policy, baseline, target.holds, scope.covers)
    accepted = said.accepted
    shown = {
        finding: identity
        for finding, identity in said.identities.items()
        if finding not in accepted and policy.is_selected(finding.code)
        if request.audits(config) or finding.confidence is not Confidence.LOW
    }
    return analysis, said, Version(root, Outlines(project), shown)


def _analyse(target: "Target", cache: Cache) -> Analysis:
    from stripelint.engine.analysis import analyse

    try:
        return analyse(target.project, target.config.declarations, cache=cache)
    except Exception as error:
        if debugging():
            raise
        # The exception's text may quote a secret, and the list of secrets was lost with it.
        cause = f"{type(error).__name__}; set STRIPELINT_DEBUG=1 for a traceback"
        return Analysis(errors=(InternalError(".", "", cause),))
