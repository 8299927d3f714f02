"""The terms in which a file of `systems/` describes a queue."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from stripelint.graph.values import (
    NONE,
    Partial,
    Record,
    Ref,
    Seq,
    Term,
    Value,
)
from stripelint.interpreter.arguments import Arguments

Wrap: TypeAlias = Callable[[Value], Value]
"""Puts the body of a message into what its reader is given."""


LABELS = Ref("$labels")
CHANNEL = Ref("$channel")
"""In what a reader is given, these stand for what was sent beside the body, and where to."""
PROCESSING = Ref("$processing")
"""A context manager within which a message is being dealt with."""


class Arg(NamedTuple):
    position: int | None = None
    keyword: str = ""

    def of(self, arguments: Arguments) -> Value | None:
        return arguments.get(self.position, self.keyword)


class Send(NamedTuple):
    body: Arg
    channel: Arg = Arg()
    entry: str = ""
    """For a batch, the key of the body in each of its entries."""
    labels: Callable[[Arguments], Value | None] = Arg(None, "headers").of
    """Gives what travels beside the body."""


class Receive(NamedTuple):
    gives: Wrap
    channel: Arg = Arg()
    """Left out where a reader does not name what the sender did, as with a subscription."""


class Subscribe(NamedTuple):
    callback: Arg
    passes: Wrap
    is_spread: bool = False
    """Whether that is a sequence of all the callback's arguments."""
    acknowledges: bool = False
    """Whether the message is done with when the callback returns."""


class Trigger(NamedTuple):
    """A function that a platform calls with each message. Returning acknowledges it."""

    word: str
    """Something that the function, or one that it calls, has to spell to get at the body."""
    parameters: int | None
    passes: Wrap
    """Gives the first of them."""
    refusal: str = ""
    """The key under which it returns the messages that it wants again."""


@dataclass(frozen=True)
class Broker:
    """A queue of messages, whose reader is looked for."""

    name: str
    clients: tuple[str, ...]
    """Prefixes of the qualified names of its clients."""
    sends: Mapping[str, Send]
    receives: Mapping[str, Receive] = field(default_factory=dict)
    subscribes: Mapping[str, Subscribe] = field(default_factory=dict)
    streams: Mapping[str, Receive] = field(default_factory=dict)
    """Classes and methods whose results yield messages to a loop."""
    triggers: tuple[Trigger, ...] = ()
    acknowledges: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()
    """Those that do so only on one of its own clients, since databases have the same names."""
    distinctive: tuple[str, ...] = ()
    """Senders, and keywords of senders, that tell it from others on a client of unknown type."""
    watches: str = ""
    """The store whose new rows it delivers, each as a mapping of its columns."""
    pushes: Wrap | None = None
    """Gives the body of the request by which it delivers a message to a route."""
    waits: tuple[str, ...] = ()
    """If sending only fills a buffer in the process, the calls that wait until it has gone."""
    is_lossy: bool = False
    """Whether a message is dropped when nothing is listening."""
    is_durable: bool = True
    """If not, it is an object in the process, and is found by the names that it is given."""


@dataclass(frozen=True)
class TaskQueue:
    """A queue of calls to the project's functions."""

    package: str
    decorators: tuple[str, ...] = ()
    senders: tuple[str, ...] = ()
    """Methods of a task that take its arguments."""
    packed_senders: tuple[str, ...] = ()
    """Methods of a task that take `args` and `kwargs`."""
    options: tuple[str, ...] = ()
    """Methods that give the same task, configured."""
    signatures: tuple[str, ...] = ()
    """Methods that give the task with its arguments, to be sent later."""
    chains: tuple[str, ...] = ()
    """Functions that make one signature of several."""
    in_place: tuple[str, ...] = ()
    """Methods that run the task at once."""
    submitters: Mapping[str, int] = field(default_factory=dict)
    """Methods of a queue that take a task, or its name, at this position."""
    steps: tuple[str, ...] = ()
    """Calls by which a task runs another, with retries, and waits for its result."""
    once: tuple[str, ...] = ()
    """Values of a submitter's keywords by which it refuses an `id` that it has had."""
    methods: tuple[str, ...] = ()
    """What it calls on a task that is a class."""
    lookups: tuple[str, ...] = ()
    """Calls that give the task of a name."""
    context: str = ""
    """The first parameter of each task, if the worker fills it."""
    queues_on_call: bool = False
    """Whether calling a task sends it."""


def mapping(**fields: Value) -> Record:
    return Record(tuple(fields.items()))


def message(**attributes: Value) -> Ref:
    return Ref("?.Message()", keywords=tuple(attributes.items()))


def returning(value: Value) -> Partial:
    """A method that gives this value."""
    return Partial(Ref("typing.cast"), (NONE, value), ())


def several(value: Value) -> Seq:
    return Seq((value,), exact=False)


def itself(value: Value) -> Value:
    return value


def decoded(text: Value) -> Value:
    return text.args[0] if isinstance(text, Term) and text.op == "json" else text
