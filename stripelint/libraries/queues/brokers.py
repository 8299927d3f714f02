"""Messages: sending one, and what its reader gets. `entrypoints/consumers.py` finds that reader."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from stripelint.graph.steps import (
    Effect,
    Filter,
    Resource,
    Step,
)
from stripelint.graph.values import (
    UNKNOWN,
    Const,
    Record,
    Ref,
    Result,
    Seq,
    Setting,
    Site,
    Term,
    Value,
    derived,
    join,
    term,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter import (
    calls,
    containers,
)
from stripelint.interpreter.arguments import Arguments
from stripelint.interpreter.hooks import Answer, Block, Hooks
from stripelint.interpreter.machine import Machine
from stripelint.interpreter.program import nodes, spellings
from stripelint.interpreter.state import State
from stripelint.libraries import effects
from stripelint.libraries.queues import names
from stripelint.libraries.queues.description import CHANNEL, LABELS, PROCESSING, Broker, Send, Wrap
from stripelint.libraries.queues.systems import BROKERS
from stripelint.syntax import ir

_BODY = "body"
_LABELS = "labels"
_SENDERS = frozenset(name for broker in BROKERS.values() for name in broker.sends)


class Message(NamedTuple):
    broker: Broker
    step: Effect

    @property
    def body(self) -> Value:
        return self.step.values[_BODY]

    @property
    def channel(self) -> Value:
        return self.step.where[0].value

    def wrapped(self, wrap: Wrap) -> Value:
        """The message as a reader gets it."""
        parts = {LABELS: self.step.values.get(_LABELS, UNKNOWN), CHANNEL: self.channel}
        return _filled(wrap(self.body), parts)


def _filled(value: Value, parts: Mapping[Ref, Value]) -> Value:
    match value:
        case Ref() if value in parts:
            return parts[value]
        case Ref(name="?.Message()"):
            return replace(value, keywords=tuple((k, _filled(v, parts)) for k, v in value.keywords))
        case Record():
            return replace(value, fields=tuple((k, _filled(v, parts)) for k, v in value.fields))
        case Seq():
            return replace(value, items=tuple(_filled(each, parts) for each in value.items))
        case Term(op="json"):
            return term("json", _filled(value.args[0], parts))
    return value


def sent_by(step: Step) -> Message | None:
    if isinstance(step, Effect) and step.store in BROKERS and _BODY in step.values:
        return Message(BROKERS[step.store], step)
    return None


def note_if_buffered(m: Machine, message: Message) -> None:
    """A message that nothing waits for is still in this process when the handler answers."""
    waits = set(message.broker.waits)
    called = (
        next(spellings(node.callee), "")
        for function in m.run.entered
        if waits.intersection(function.words)
        for node in nodes(function.body)
        if isinstance(node, ir.Call)
    )
    if waits and waits.isdisjoint(called):
        message.step.kind = Kind.BACKGROUND


def _in_flight(m: Machine) -> Message | None:
    """The message for whose sake the current code is being run."""
    return next(filter(None, map(sent_by, m.context.handovers)), None)


def call_method(
    m: Machine, state: State, client: Value, name: str, arguments: Arguments, site: Site
) -> Answer | None:
    if (held := _in_flight(m)) and (answer := _read(m, state, held, client, name, arguments, site)):
        return answer
    for broker in BROKERS.values() if name in _SENDERS else ():
        is_meant = _is_client(broker, client) or not {name, *arguments.keywords}.isdisjoint(
            broker.distinctive
        )
        if name in broker.sends and is_meant:
            return _send(
                m, state, broker, client, broker.sends[name], arguments.frozen(state), site
            )
    return None


def _is_client(broker: Broker, value: Value) -> bool:
    return isinstance(value, Ref) and value.name.startswith(broker.clients)


def _send(
    m: Machine,
    state: State,
    broker: Broker,
    client: Value,
    how: Send,
    arguments: Arguments,
    site: Site,
) -> Value:
    body = how.body.of(arguments) or derived(*arguments.all())
    if isinstance(body, Ref) and body.last.endswith("Message"):
        body = body.argument(0, "body") or body
    if how.entry:
        entries = containers.elements(m, state, body, None).items
        body = join(
            [containers.entries(state, each).get(how.entry) or derived(each) for each in entries]
            or [body]
        )
    channel = how.channel.of(arguments) or client
    effect = Effect(
        site=site,
        kind=Kind.ENQUEUE if broker.is_durable and not broker.is_lossy else Kind.BACKGROUND,
        store=broker.name,
        resource=Resource(_label(m, broker, channel) or broker.name),
        condition=(Filter("channel", "==", channel),),
        values={_BODY: body},
    )
    if (labels := how.labels(arguments)) and labels != Record(()):
        effect.values[_LABELS] = labels
    if effect.kind is Kind.ENQUEUE:
        effects.perform(m, state, effect)
    else:
        m.emit(state, effect)
    # The future that a sender may wait on.
    return Ref("concurrent.futures.Future()")


def _label(m: Machine, broker: Broker, channel: Value) -> str:
    match channel:
        case Ref(site=Site() as site) if not broker.is_durable:
            return next(iter(names.made_at(m, site)), "")
        case Setting():
            return channel.name
        case Ref(name=name) if name.endswith("()") and (
            given := (*channel.args, *dict(channel.keywords).values())
        ):
            return _label(m, broker, given[-1])
        case Term(op="text"):
            return _label(m, broker, channel.args[-1])
    return re.split("/|^arn:.*:", text_of(channel) or "")[-1]


def _read(
    m: Machine,
    state: State,
    held: Message,
    client: Value,
    name: str,
    arguments: Arguments,
    site: Site,
) -> Answer | None:
    broker = held.broker
    if name in broker.acknowledges:
        return Result(acknowledge(m, state, held, site))
    if not broker.is_durable and getattr(client, "site", None) != getattr(
        held.channel, "site", None
    ):
        return None
    if (receive := broker.receives.get(name)) and _is_on(held, receive.channel.of(arguments)):
        _note(m, state, held, Kind.READ, site)
        return held.wrapped(receive.gives)
    if (how := broker.subscribes.get(name)) and (callback := how.callback.of(arguments)):
        passed = held.wrapped(how.passes)
        given = Arguments(
            [*passed.items] if isinstance(passed, Seq) and how.is_spread else [passed]
        )
        is_listed = isinstance(state.freeze(callback, 1), Seq)
        callback = (
            containers.any_of(containers.elements(m, state, callback, None))
            if is_listed
            else callback
        )
        with m.collecting():
            outcomes = calls.invoke(m, state.fork(), callback, given, site)
        for after, _ in outcomes if how.acknowledges else ():
            acknowledge(m, after, held, site)
        return Ref("concurrent.futures.Future()")
    return None


def _is_on(held: Message, channel: Value | None) -> bool:
    """Two services may give one queue's setting different names, so only literals can differ."""
    sent, read = text_of(held.channel), text_of(channel)
    return sent is None or read is None or sent == read


def acknowledge(m: Machine, state: State, held: Message, site: Site) -> Effect:
    return _note(m, state, held, Kind.DELETE, site)


def _note(m: Machine, state: State, held: Message, kind: Kind, site: Site) -> Effect:
    store, resource = held.step.store, held.step.resource
    return m.emit(
        state, Effect(site=site, kind=kind, store=store, resource=resource, is_inbox=True)
    )


def _stream(m: Machine, state: State, source: Ref, site: Site) -> Value | None:
    held = _in_flight(m)
    receive = held.broker.streams.get(source.last) if held else None
    if held and receive and _is_on(held, receive.channel.of(Arguments(list(source.args)))):
        return Seq((held.wrapped(receive.gives),), exact=False)
    return None


def _commit(
    m: Machine, state: State, callee: Ref, arguments: Arguments, site: Site
) -> Value | None:
    held = _in_flight(m) if m.context.detached else None
    is_meant = held and callee.last in held.broker.commits and _is_client(held.broker, callee)
    return Result(acknowledge(m, state, held, site)) if held and is_meant else None


def _processing(
    m: Machine, state: State, manager: Value, site: Site, body: Block
) -> list[State] | None:
    """aio-pika's `message.process()` acknowledges unless its block raises."""
    held = _in_flight(m)
    if held is None or manager != PROCESSING:
        return None
    with m.collecting() as exits:
        done = body(state)
    m.exits += exits
    for each in (*done, *(each.state for each in exits if each.how != "raise")):
        acknowledge(m, each, held, site)
    return done


def of_new_row(write: Effect) -> Effect | None:
    """The message that a store's own stream makes of a row."""
    broker = next((each for each in BROKERS.values() if each.watches == write.store), None)
    if broker is None or not write.store:
        return None
    return Effect(
        site=write.site,
        kind=Kind.ENQUEUE,
        store=broker.name,
        resource=write.resource,
        condition=(Filter("channel", "==", Const(write.resource.name)),),
        values={_BODY: Record(tuple(write.values.items()), tuple(write.values.values()))},
    )


def register(hooks: Hooks) -> None:
    hooks.call.add(_commit, Ref)
    hooks.manage.add(_processing, Ref)
    hooks.forced.add(_stream, Ref)
