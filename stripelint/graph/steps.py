"""The nodes of a flow graph: the things that a delivery does which matter to a rule."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from msgspec import Struct

from stripelint.graph import conditions, logic
from stripelint.graph.conditions import Condition
from stripelint.graph.values import (
    Class,
    Object,
    Path,
    Payload,
    Record,
    Ref,
    Result,
    Site,
    Unknown,
    Value,
)
from stripelint.graph.vocabulary import Caveat, Conflict, Kind

if TYPE_CHECKING:
    from stripelint.libraries.stripe.stripe_api import Method
    from stripelint.syntax import ir


class Call(NamedTuple):
    """A call that was followed into the project."""

    site: Site
    function: ir.Function

    @property
    def name(self) -> str:
        return self.function.name


class Context(NamedTuple):
    """What surrounds a step."""

    calls: tuple[Call, ...] = ()
    catches: frozenset[str] = frozenset()
    """The exception classes that enclosing clauses name."""
    tries: tuple[Site, ...] = ()
    """The enclosing `try` statements that have clauses."""
    atomic: tuple[Site, ...] = ()
    """The transaction that it stands in, and then each savepoint."""
    is_deferred: bool = False
    """Whether it waits for that transaction to commit."""
    detached: Effect | None = None
    """The step that handed this work to a queue or a thread."""
    attempt: Site | None = None
    """The innermost loop, decorator or task that runs this code again after a failure."""
    loops: tuple[Site, ...] = ()
    """The loops over data that it stands in."""

    @property
    def handovers(self) -> list[Effect]:
        """Each step that handed this work on, from the last to the first."""
        return [self.detached, *self.detached.context.handovers] if self.detached else []

    def way_to(self, site: Site) -> list[tuple[Call, Site]]:
        """Each call on the way to a site, from the outside in, with its line that leads on."""
        onward = [*(call.site for call in self.calls[1:]), site]
        return [*zip(self.calls, onward, strict=False)]


@dataclass(eq=False, slots=True, kw_only=True)
class Step:
    site: Site
    context: Context = field(default=Context(), repr=False)
    before: tuple[Step, ...] = field(default=(), repr=False)
    order: int = -1
    """Its place in the run. Every edge leads to a higher one."""


@dataclass(eq=False, slots=True, kw_only=True)
class Start(Step):
    pass


@dataclass(eq=False, slots=True, kw_only=True)
class Parse(Step):
    """The request body becomes data, with no check of who sent it."""


@dataclass(eq=False, slots=True, kw_only=True)
class Inspect(Step):
    """The event's type is read."""

    origin: Step


@dataclass(eq=False, slots=True, kw_only=True)
class Verify(Step):
    """The delivery is shown to come from Stripe."""

    how: Literal["sdk", "hmac", "refetch", "trusted"]
    payload: Value | None = None
    secret: Value | None = None
    tolerance: Value | None = None
    """For how many seconds the SDK is told to accept a signature, if not for its default."""
    constant_time: bool = True
    other_header: str = ""
    """The header that holds the signature, if it is seen not to be Stripe's."""


@dataclass(eq=False, slots=True, kw_only=True)
class Test(Step):
    """One arm of a branch: `value` turned out truthy, or falsy."""

    value: Value
    outcome: bool
    twin: Test | None = field(default=None, repr=False)


class Resource(Struct, frozen=True, dict=True):
    """A table, collection or file. An empty name means that it is not known."""

    name: str
    model: Class | None = None

    @property
    def label(self) -> str:
        return self.model.name if self.model else self.name

    @functools.cached_property
    def key(self) -> str:
        """The same for `OrderItem`, `order_items` and `orderitem_set`."""
        return _singular(self.name)


@functools.cache
def _singular(name: str) -> str:
    name = name.lower().removesuffix("_set").replace("_", "")
    return name[:-3] + "y" if name.endswith("ies") else name.removesuffix("s")


Connection: TypeAlias = int | str | None
"""A session or a connection, by its number or by the name of its store. `None` may be any."""


class Filter(NamedTuple):
    column: str
    op: str
    """A comparison, or "?" for a test that could not be read."""
    value: Value

    def opposite(self) -> Filter:
        return self._replace(op=logic.OPPOSITES.get(self.op, "?"))


@dataclass(eq=False, slots=True, kw_only=True)
class Effect(Step):
    """A read or a write, in any store, or something sent to the outside world."""

    kind: Kind
    store: str = ""
    resource: Resource = field(default=Resource(""))
    condition: Condition[Filter] = ()
    connection: Connection = None
    """Equal for all that goes through one session, connection or transaction."""
    values: dict[str, Value] = field(default_factory=dict)
    updates: dict[str, Value] = field(default_factory=dict)
    """What an insert writes instead when the row is already there."""
    conflict: Conflict = Conflict.ERROR
    """`IGNORE` for a lock that gives up at once if it is held."""
    selected: tuple[str, ...] = ()
    """The columns that it gives, or those that a `FLUSH` is limited to."""
    locks: bool = False
    """Whether it takes a lock that ends with its transaction."""
    durable: bool = False
    """Whether it is committed at once."""
    pending: bool = False
    """Whether it waits in a session for the next flush."""
    row: Result | Unknown | None = None
    """The row that was assigned to, for a write through an object."""
    required: bool = False
    """Whether its result is never blank: a read raises, a lock waits, or a write says yes."""
    lifetime: float | None = None
    """After how many seconds the store forgets the key, if it is known to."""
    is_local: bool = False
    """Whether each process has a store of its own."""
    creates: bool = False
    """Whether it is a `SET` that makes its row if that is absent, and its condition allows."""
    gives_earlier: bool = False
    """Whether the row that a write gives is the one that was there, and none if it inserted."""
    is_versioned: bool = False
    """Whether saving it fails if the row has changed since it was read."""
    is_racy: bool = False
    """Whether two of these statements at once can both change the same row."""
    guessed: bool = False
    """Whether it was recognised by a name alone or, for a rollback, by a connection's closing."""
    is_inbox: bool = False
    """Whether it acts on the row or the message in which the event waits for a worker."""
    gives_list: bool = False
    """Whether its rows are taken as a list, which is never `None`."""
    caveat: Caveat | None = None

    @property
    def where(self) -> tuple[Filter, ...]:
        """The leaves of the condition, whether joined by AND or by OR."""
        return conditions.leaves(self.condition)


@dataclass(eq=False, slots=True)
class Inbox:
    """A table into which a run has put the event."""

    writes: list[Effect] = field(default_factory=list)
    taken: int = 0
    """How often detached code has read some of the event back."""


Style: TypeAlias = Literal["legacy", "service", "http", "djstripe"]


@dataclass(eq=False, slots=True, kw_only=True)
class StripeCall(Step):
    method: Method
    style: Style
    ids: tuple[Value, ...]
    params: Record
    key: Value | None
    """The idempotency key that reaches Stripe as one."""
    hidden: tuple[Value, ...] = ()
    """Arguments that could hold a key, but cannot be seen into."""
    collected_by: list[StripeCall] = field(default_factory=list, repr=False)
    """The later calls that confirm, pay or issue what this one makes."""
    options: Record = field(default=Record(()))
    """The request's options and headers, and those of the client that makes it."""


class Cause(Enum):
    """Why the analysis lost sight of something."""

    CALLEE = auto()
    """What is called is not known, and may be the project's own code."""
    LIBRARY = auto()
    """A library that has no model is given some of the delivery."""
    STATEMENT = auto()
    """A store is sent something that could not be read."""
    READER = auto()
    """The event goes into a queue or a table, and what takes it out was not found."""
    BUDGET = auto()


@dataclass(eq=False, slots=True, kw_only=True)
class Gap(Step):
    """Something that could not be modelled. Anything may happen here."""

    cause: Cause
    name: str
    """The function, queue or table, as a setting would name it."""
    args: tuple[Value, ...]
    caveat: Caveat | None = None
    """That of the effect which it stands for. Such a gap is not in the graph."""


@dataclass(eq=False, slots=True, kw_only=True)
class Unresolved(Gap):
    """A call that could not be followed. Unlike other gaps, it has a result and can fail."""


@dataclass(eq=False, slots=True, kw_only=True)
class Failure(Step):
    """A step raises instead of completing."""

    step: Step
    reason: Literal["fault", "conflict", "rejected"]
    """An outage, a duplicate key, or a bad signature."""


@dataclass(eq=False, slots=True, kw_only=True)
class Catch(Step):
    names: tuple[str, ...]
    """Empty for an HTTP client, which hands back an error status in place of raising."""
    statement: Site
    """The `try`, or the `suppress()`, that it belongs to."""


@dataclass(eq=False, slots=True, kw_only=True)
class Respond(Step):
    status: int | None


@dataclass(eq=False, slots=True, kw_only=True)
class Done(Step):
    """A task returns, and so its queue will not run it again."""


@dataclass(eq=False, slots=True, kw_only=True)
class Sent(Step):
    """The view has returned, and FastAPI may have sent its response before the dependency ends."""


class Query(Value, frozen=True):
    """A statement that is still being built."""

    store: str
    resource: Resource
    kind: Kind = Kind.READ
    condition: Condition[Filter] = ()
    values: tuple[tuple[str, Value], ...] = ()
    updates: tuple[tuple[str, Value], ...] = ()
    conflict: Conflict = Conflict.ERROR
    selected: tuple[str, ...] = ()
    locks: bool = False
    required: bool = False
    lifetime: float | None = None
    is_local: bool = False
    creates: bool = False
    is_racy: bool = False
    is_enlisted: bool = False
    """Whether it is handed to a transaction, a batch or a pipeline."""
    names_no_key: bool = False
    """Whether an upsert leaves it to the table's keys to say which row it means."""
    refreshes: bool = False
    """Whether a read overwrites what the session has already loaded."""
    overwrites: bool = False
    follows: bool = False
    """Whether it acts only on the rows that the write before it returns."""
    missing: str = ""
    """The exception that it raises when there is no row."""
    negates: bool = False
    """Whether the next filter is negated."""
    connection: Connection = None
    at_once: bool = False
    """Whether that connection commits each statement by itself."""
    caveat: Caveat | None = None


_OnObject: TypeAlias = Literal["method", "json", "type", "equals", "key"]
_OnSecret: TypeAlias = Literal["api_key", "log", "response"]
Usage: TypeAlias = Literal[
    "field",
    "dict",
    "walk",
    "page",
    "total",
    "count",
    "index",
    "overwrite",
    "scale",
    _OnObject,
    _OnSecret,
]


class Use(NamedTuple):
    """Something done to a value, mostly one from Stripe, which does not depend on the path."""

    how: Usage
    subject: Value
    name: str
    site: Site
    context: Context
    after: tuple[Step, ...] = ()
    """The steps just before it, where the way there matters."""


def given_to(step: Step) -> tuple[Value, ...]:
    match step:
        case Effect():
            filters = (each.value for each in step.where)
            return (*step.values.values(), *step.updates.values(), *filters)
        case StripeCall():
            return (*step.ids, step.params)
        case Gap():
            return step.args
    return ()


def is_sdk_object(value: Value) -> bool:
    from_stripe = isinstance(value, Payload) or (
        isinstance(value, Result) and isinstance(value.step, StripeCall)
    )
    return from_stripe and isinstance(value, Payload | Result) and not value.plain


def path_of(value: Value) -> Path:
    """The names through which a value was reached, as far as they are known."""
    match value:
        case Ref():
            return tuple(part.removesuffix("()") for part in value.name.split("."))
        case Unknown():
            return (value.name, *value.path) if value.name else value.path
        case Result(step=Unresolved() as step):
            return (step.name, *value.path)
        case Result():
            return value.path
        case Object(cls=Class() as cls) | (Class() as cls):
            return (cls.name,)
    return ()


def spelling(value: Value) -> str:
    return ".".join(path_of(value))
