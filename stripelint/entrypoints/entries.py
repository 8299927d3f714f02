"""Entry points, and the flow graphs that running them gives."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from stripelint.graph.values import Ref, Site
from stripelint.interpreter.machine import Run
from stripelint.interpreter.program import Definition, Program, spellings
from stripelint.interpreter.scenario import every_type, is_stripe_type
from stripelint.libraries import known
from stripelint.libraries.web import frameworks
from stripelint.syntax import ir


class Role(Enum):
    ROUTE = auto()
    """It is given a request."""
    RECEIVER = auto()
    """dj-stripe gives it each verified event once."""
    WORKER = auto()
    """It is given an event, by a route or a queue that could not be connected with it."""
    TASK = auto()
    FUNCTION = auto()
    SCRIPT = auto()
    """A module's own statements."""


@dataclass(eq=False, slots=True)
class Entry:
    path: str
    definition: Definition | None
    role: Role
    framework: str = ""
    event_types: tuple[str, ...] = ()
    """The types that its decorators subscribe it to."""
    is_certain: bool = False
    """Whether a framework calls it, as opposed to other code of the project."""
    returns_fetched: bool = False
    """Whether it hands an object or a page from Stripe to its caller."""
    climbed: bool = False
    """Whether its callers have been run."""
    marks: tuple[Ref, ...] = ()
    login: Site | None = None
    """Where it demands a logged-in user."""
    runs: list[tuple[tuple[str, ...], Run]] = field(default_factory=list)
    """A run for each class of event types."""
    named_types: dict[str, Site | None] = field(default_factory=dict)

    @property
    def site(self) -> Site:
        if self.definition is None:
            return Site(self.path, 1, 1, "")
        function = self.definition.function
        return Site(self.path, function.line, function.column, function.qualname)


def classify(program: Program, definition: Definition) -> Entry:
    function = definition.function
    decorators = {next(_called(thunk), "") for thunk in function.decorators}
    spelled = set(spellings(function.decorators))
    params = [param.name for param in function.params if param.name not in ("self", "cls")]
    owner = definition.within[-1] if definition.within else None
    entry = Entry(
        definition.path, definition, Role.FUNCTION, framework_of(program, definition.path)
    )
    entry.event_types = tuple(sorted(each for text in spelled if (each := event_type_in(text))))
    is_view = (
        isinstance(owner, ir.Class)
        and bool(owner.bases)
        and function.name in frameworks.VIEW_METHODS
    )
    if "djstripe_receiver" in decorators or (
        _imports(program, definition.path, "djstripe") and entry.event_types
    ):
        entry.role, entry.is_certain = Role.RECEIVER, True
        # A misspelt type subscribes it to nothing.
        entry.event_types = entry.event_types or tuple(
            sorted(text for text in spelled if _is_misspelt(text))
        )
    elif entry.event_types:
        entry.role = Role.WORKER
    elif decorators & frameworks.ROUTE_DECORATORS or (
        is_view
        and (
            set(params) & frameworks.REQUEST_NAMES
            or "request" in function.words
            or function.name.startswith("do_")
            or (function.name == "post" and bool(entry.framework) and bool(params))
        )
    ):
        entry.role, entry.is_certain = Role.ROUTE, True
    elif owner is None and frameworks.LAMBDA_PARAMETERS.fullmatch(" ".join(params[:2])):
        entry.role, entry.framework = Role.ROUTE, "lambda"
    elif isinstance(owner, ir.Class) and params == ["request", "context"]:
        entry.role, entry.framework = Role.ROUTE, "grpc"
    elif "query_params" in function.words and _imports(program, definition.path, "streamlit"):
        entry.role, entry.framework = Role.ROUTE, "streamlit"
    elif decorators & known.TASK_DECORATORS:
        entry.role = Role.TASK
    elif set(params[:1]) & frameworks.REQUEST_NAMES or (
        entry.framework == "flask" and not params and "request" in function.words
    ):
        entry.role = Role.ROUTE
    return entry


def _called(thunk: ir.Thunk) -> Iterator[str]:
    """The name that a decorator goes by, first."""
    calls = [node for node in thunk.code if isinstance(node, ir.Call)]
    return spellings(calls[-1].callee if calls else thunk.value)


def event_type_in(text: str) -> str | None:
    """The event type that a string is, or ends with, as a task's name may."""
    parts = text.split(".")
    return next(
        (t for n in range(len(parts) - 1) if is_stripe_type(t := ".".join(parts[n:]))), None
    )


def _is_misspelt(text: str) -> bool:
    return "." in text and not any(each.startswith(f"{text}.") for each in every_type())


def packages(program: Program, path: str) -> set[str]:
    return {node.module.partition(".")[0] for node in program.imports(path)}


def _imports(program: Program, path: str, package: str) -> bool:
    return package in packages(program, path)


def framework_of(program: Program, path: str) -> str:
    imported = packages(program, path)
    return next(
        (name for package, name in frameworks.BY_PACKAGE.items() if package in imported), ""
    )
