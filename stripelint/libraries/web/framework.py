"""What has to be known about a web framework. Each has a file in `frameworks/`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from stripelint.syntax import ir


class Passing(Enum):
    """How a view gets its request."""

    FIRST = auto()
    """As its first argument."""
    WITH_RESPONSE = auto()
    """As its first argument, with a response to fill in as the second."""
    PROXY = auto()
    """Through a global."""
    WSGI = auto()
    """As `environ`, with `start_response`."""
    INJECTED = auto()
    """Each parameter says what it wants, by its annotation and its default."""


class Part(Enum):
    """What an attribute or a method of a request gives."""

    BODY = auto()
    PARSED = auto()
    HEADERS = auto()
    INPUT = auto()
    """Query, form or path parameters."""
    COOKIES = auto()
    ITSELF = auto()
    URL = auto()
    """The address for the path, or the name of a route, that it is given."""


class Stage(Enum):
    """What the framework does with something that is registered on an application or a router."""

    BEFORE = auto()
    """It is called before the view, and ends the request if it returns something."""
    AROUND = auto()
    """It is given the request, and a function that calls the view."""
    AUTHENTICATE = auto()
    """It says who is calling, and ends the request if that is nobody."""
    ERROR = auto()
    """It turns an exception into a response."""


class Response(NamedTuple):
    status: int
    """When none is given."""
    position: int | None
    """Which positional argument is the status."""


class Signature(NamedTuple):
    """A function, as far as it shows without being run."""

    function: ir.Function
    params: list[str]
    """Without `self` and `cls`."""
    bases: list[str] | None
    """The names in the bases of its class; `None` if it is no method."""
    packages: set[str]
    """What its file imports."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Framework:
    """Spellings need to be listed only once: those of every framework are tried on any request."""

    name: str
    packages: tuple[str, ...] = ()
    """Importing one of these marks a file's routes as this framework's."""
    precedence: int = 5
    """The lowest wins in a file that imports several frameworks."""
    built_on: Framework | None = None

    route_decorators: tuple[str, ...] = ()
    view_methods: tuple[str, ...] = ()
    """The methods of a class-based view that handle a request."""
    preludes: tuple[str, ...] = ()
    """Those that it calls first."""
    initialiser: str = ""
    """The one that it gives the keywords in the view's row of the routing table."""
    own_methods: tuple[str, ...] = ()
    """What such a view inherits, to write its response."""
    finishers: tuple[str, ...] = ()
    """Those of its methods after which, in a prelude, the view is not called."""
    wrappers: tuple[str, ...] = ()
    """The attributes of such a view, and the keywords of a route, that list decorators."""
    installers: tuple[str, ...] = ()
    """Methods of an application that are given a decorator for all its views."""
    tables: tuple[str, ...] = ()
    """Calls that are given a path and a view."""
    calls: Callable[[Signature], bool] | None = None
    """Whether it calls a function that has none of those signs."""
    applications: tuple[str, ...] = ()
    routers: tuple[str, ...] = ()
    """Calls that put a router, or a list of routes, into an application or another router."""
    stages: Mapping[str, Stage] = field(default_factory=dict)
    """The methods and keywords of applications and routers that register the project's code."""
    makes_middleware: bool = False
    """Whether a function that stands round its views is a factory, which is given the next one."""
    hooks: tuple[str, ...] = ()
    """Decorators that are given a function to call before the view."""

    passing: Passing = Passing.FIRST
    proxies: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Globals that stand for the request, by qualified name, each with the part that it is."""
    response_proxy: str = ""
    """The global on which a view sets its status."""
    reserved: tuple[str, ...] = ()
    """The parameters that are given the part of the request of the same name."""
    parts: Mapping[str, Part] = field(default_factory=dict)

    responses: Mapping[str, Response] = field(default_factory=dict)
    """Its response classes and helpers, by their last name."""
    status_in_tuple: int | None = None
    """Which item of a returned tuple is the status."""
    status_of_none: int = 200
    has_status_in_mapping: bool = True
    """Whether a returned dictionary may be a response, with a `statusCode`."""
    status_setters: tuple[str, ...] = ()
    """Methods of a class-based view that are given the status."""
    raising: Mapping[str, str] = field(default_factory=dict)
    """Calls that raise, by qualified name, each with its exception."""

    login_options: tuple[str, ...] = ()
    """The keywords by which a route asks its platform for a credential."""

    raw_body: str = ""
    """In advice, how to get the bytes of a request."""
    refusal: str = "answer {status}"
    """In advice, how to answer with an error."""
    csrf_exemption: str = ""

    @property
    def table_names(self) -> frozenset[str]:
        return frozenset(name.rpartition(".")[2] for name in self.tables)

    def is_a(self, other: Framework) -> bool:
        return self is other or (self.built_on is not None and self.built_on.is_a(other))


def parts(part: Part, names: str) -> dict[str, Part]:
    return dict.fromkeys(names.split(), part)


def responses(status: int, names: str, position: int | None = None) -> dict[str, Response]:
    return dict.fromkeys(names.split(), Response(status, position))
