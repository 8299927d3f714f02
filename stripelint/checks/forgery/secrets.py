"""Signing secrets that someone outside could know."""

from collections.abc import Iterator

from stripelint import guesses
from stripelint.delivery.flows import Flow
from stripelint.delivery.secrets import KnownSecret, written
from stripelint.graph.steps import Inspect, Test, Verify
from stripelint.graph.values import Setting, Term, Union, Value, sources
from stripelint.interpreter.program import Program, code_of, instructions, spellings
from stripelint.libraries.web import frameworks
from stripelint.syntax import ir

_STOPS = frozenset(("exit", "Error", "register"))


def known_secrets(flow: Flow, check: Verify) -> Iterator[KnownSecret]:
    """The values of a check's secret that are written in the code and can reach it."""
    if check.secret is None or not flow.path(check, flow.debug_branches):
        return
    for secret in written(check.secret):
        if not _is_refused(flow, check, secret):
            yield secret


def _is_refused(flow: Flow, check: Verify, secret: KnownSecret) -> bool:
    """Whether every path tests the secret in a way that this value would fail."""
    tests = set()
    for test in flow.of(Test):
        if not (
            flow.decides(test, check) and _settings_in(test.value) & _settings_in(check.secret)
        ):
            continue
        # A placeholder is truthy, and one that switches the check off is no better than before.
        goes_on = any(flow.precedes(test.twin or test, each) for each in flow.of(Inspect))
        if not secret.text or (isinstance(test.value, Term) and not goes_on):
            tests.add(test)
    # In `stored or setting`, the path that tests the stored secret never uses the setting.
    return bool(tests) and (isinstance(check.secret, Union) or not flow.path(check, tests))


def _settings_in(value: Value | None) -> set[str]:
    return {atom.name for atom in sources(value) if isinstance(atom, Setting)}


def start_up_checks(
    program: Program, flow: Flow, secret: KnownSecret
) -> tuple[bool, frozenset[str]]:
    """Whether code outside the routes refuses to go on without the setting, and the files read."""
    setting = secret.setting
    if setting is None:
        return False, frozenset()
    aliases = {setting.name, setting.name.lower(), setting.name.upper()} - {""}
    paths = sorted({path for alias in aliases for path in program.project.containing(alias)})
    paths = [
        path
        for path in paths
        if not guesses.is_development_settings(path)
        and "scripts" not in path.split("/")
        # A worker that refuses to start does not stop the web server.
        and any(
            program.project.ships_with(path, each) for each in (flow.entry.path, secret.site.path)
        )
    ]
    for path in paths:
        module = program.module(path)
        bodies = [code_of(module)] if module else []
        local = (
            aliases | {n for unit in module.body if aliases & set(unit.strings) for n in unit.binds}
            if module
            else aliases
        )
        if any(_refuses(body, local) for body in bodies):
            return True, frozenset(paths)
        for each in program.definitions(path):
            function = each.function
            decorated = set(spellings(function.decorators))
            if decorated & frameworks.ROUTE_DECORATORS or not _runs_at_start(
                function, decorated, path
            ):
                continue
            raises = any(isinstance(node, ir.Raise) for node in instructions(function.body))
            if (raises and decorated & aliases) or _refuses(function.body, local):
                return True, frozenset(paths)
    return False, frozenset(paths)


def _runs_at_start(function: ir.Function, decorated: set[str], path: str) -> bool:
    return guesses.is_settings_file(path) or any(
        map(guesses.is_start_up, (function.name, *decorated))
    )


def _refuses(body: list[ir.Instruction], aliases: set[str]) -> bool:
    """Whether a body raises, after testing the setting or listing it among others."""
    nodes = list(instructions(body))
    if not any(
        isinstance(n, ir.Raise) or (isinstance(n, ir.Call) and _STOPS & set(spellings(n.callee)))
        for n in nodes
    ):
        return False
    for node in nodes:
        tested: object = None
        if isinstance(node, ir.If):
            tested = [arm.condition for arm in node.arms if not _only_logs(arm.body)]
        elif isinstance(node, ir.For):
            tested = node.source
        elif isinstance(node, ir.Assign) and isinstance(node.value, ir.Seq | ir.Dict):
            tested = node.value
        if not aliases.isdisjoint(spellings(tested)):
            return True
    return False


def _only_logs(body: list[ir.Instruction]) -> bool:
    return all(
        isinstance(node, ir.Call)
        and next(spellings(node.callee), "") in ("print", "warning", "warn", "info", "error")
        for node in body
    )
