"""Runs what takes the event out of a table or a queue, as a detached part of the handler's flow.

A candidate is known for a consumer by running it: its steps stay if it acts on the event, and are
taken back if not. Where none does, for any type of event, the hand-over leaves a gap.
"""

from __future__ import annotations

from collections import Counter

from stripelint import guesses
from stripelint.entrypoints import clues, consumption, readers, receiving
from stripelint.entrypoints.readers import Reader
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import (
    Cause,
    Context,
    Effect,
    Failure,
    Gap,
    Inbox,
    Resource,
    Respond,
    Step,
    Unresolved,
    given_to,
)
from stripelint.graph.values import (
    Body,
    Payload,
    Ref,
    Seq,
    sources_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.machine import Machine, Run
from stripelint.interpreter.program import Definition, spellings
from stripelint.interpreter.state import State
from stripelint.libraries import travel
from stripelint.libraries.queues import brokers
from stripelint.libraries.queues.brokers import Message
from stripelint.libraries.queues.systems import BROKERS
from stripelint.libraries.stores import inbox
from stripelint.syntax import ir

MAX_WASTED = 40_000
"""The fuel that candidates which never get the event may use on one queue or table, before
no new one is tried. As much again is kept for those that spell an event's type."""


class Consumers:
    """Those of one entry point, over all its runs."""

    def __init__(self, m: Machine, entry: Entry) -> None:
        self.m = m
        self.entry = entry
        self._candidates: dict[tuple[str, ...], list[Reader]] = {}
        self._fed: set[ir.Function | str] = set()
        self._wasted: Counter[Resource] = Counter()
        self._followed: set[Resource] = set()
        self._unfollowed: list[tuple[Run, Effect]] = []
        self._works_itself = False

    def follow(self) -> None:
        """Go on from the end of the current run."""
        run = self.m.run
        if _forwards_stripes_body(self.entry, run):
            run.takes_event = True
            self.m.notice_webhook()
        if not run.is_webhook:
            return
        self._messages(0)
        acts = consumption.acts(run, run.steps)
        self._works_itself |= not all(map(_is_unheard_signal, acts))
        # A message, or a call that was lost sight of, may be all that is done before the worker.
        works = any(
            not isinstance(each, Gap) and getattr(each, "kind", None) is not Kind.MAIL
            for each in acts
        )
        sent = len(run.steps)
        for table in list(run.inboxes.values()):
            if not (works or table.taken) and inbox.may_be_drained(table):
                self._drain(table)
        self._messages(sent)

    def finish(self, runs: list[Run]) -> None:
        """Settle what only all the runs together can tell."""
        taken = {key: table for run in runs for key, table in run.inboxes.items() if table.taken}
        for step in (step for run in runs for step in run.steps) if taken else ():
            if isinstance(step, Effect) and inbox.holding(taken, step):
                step.is_inbox = True
        for step in (step for run in runs for step in run.steps) if self._works_itself else ():
            # Beside the handler's own work, such a signal is a hook for other code to add to it.
            if isinstance(step, Gap) and _is_unheard_signal(step):
                step.cause = Cause.LIBRARY
        for run, step in self._unfollowed:
            message = brokers.sent_by(step)
            is_table = message is None
            # A table of events that the handler also acts on is their log.
            if step.resource in self._followed or (is_table and self._works_itself):
                continue
            # What may be dropped is most likely a notice, for a browser or a cache.
            is_notice = message is not None and message.broker.is_lossy
            gap = Gap(
                site=step.site,
                cause=Cause.LIBRARY if is_notice else Cause.READER,
                name=step.resource.label,
                args=given_to(step),
                context=step.context,
                before=(step,),
            )
            for each in (step, gap) if is_table else (gap,):
                each.order = len(run.steps)
                run.steps.append(each)

    def _messages(self, start: int) -> None:
        steps = self.m.run.steps
        # A consumer may send more, which makes the list longer.
        while start < len(steps):
            step, start = steps[start], start + 1
            message = brokers.sent_by(step)
            is_live = message and travel.carries_event(message.body) and not _is_dead_letter(step)
            if message and is_live:
                brokers.note_if_buffered(self.m, message)
            if message and is_live and not self._try(message.step, _words(message), None):
                self._unfollowed.append((self.m.run, message.step))

    def _drain(self, table: Inbox) -> None:
        m, first = self.m, table.writes[0]
        ends = _acknowledgements(m.run, table)
        if not ends:
            return
        if streamed := brokers.of_new_row(first):
            with m.within(first.context):
                m.emit(State(tuple(table.writes)), streamed)
            if self._try(streamed, _words(Message(BROKERS[streamed.store], streamed)), None):
                return
            m.run.steps.pop()
        stored = Seq(tuple(value for write in table.writes for value in given_to(write)))
        start = Effect(
            site=first.site,
            kind=Kind.ENQUEUE,
            store=first.store,
            resource=first.resource,
            values={"arguments": stored},
            is_inbox=True,
        )
        with m.within(first.context):
            m.emit(State(ends), start)
        words = tuple(dict.fromkeys((first.resource.label, first.resource.name)))
        if not self._try(start, words, table):
            m.run.steps.pop()
            if inbox.is_envelope(table) and inbox.holds_data(table):
                self._unfollowed.append((m.run, start))

    def _try(self, start: Effect, words: tuple[str, ...], table: Inbox | None) -> bool:
        m = self.m
        if words not in self._candidates:
            own = {self.entry.definition.function} if self.entry.definition else set()
            spared = m.run.entered if table else own
            self._candidates[words] = readers.spelling_one_of(m.program, words, set(spared))
            if (message := brokers.sent_by(start)) and message.broker.pushes:
                self._candidates[words] += readers.at_address(m.program, message.body, own)
        # A consumer that puts a message back is not started again by it.
        done = {call.function for call in start.context.calls}
        is_found = False
        for reader in self._candidates[words]:
            is_spare = readers.is_route(m.program, reader) and is_found
            if is_spare or (isinstance(reader, Definition) and reader.function in done):
                continue
            if (entered := self._run(start, reader, table)) is not None:
                is_found = True
                done |= entered
                self._followed.add(start.resource)
        return is_found

    def _run(self, start: Effect, reader: Reader, table: Inbox | None) -> set[ir.Function] | None:
        """The functions that a reader entered, if it turns out to be a consumer."""
        m, run = self.m, self.m.run
        candidate = reader if isinstance(reader, str) else reader.function
        is_likely = isinstance(candidate, ir.Function) and clues.handles_events(candidate)
        allowed = 2 * MAX_WASTED if is_likely else MAX_WASTED
        if self._wasted[start.resource] > allowed and candidate not in self._fed:
            return None
        scenarios = run.scenarios
        steps, uses, fuel, entered = len(run.steps), len(run.uses), run.fuel, run.entered
        types, waiting, named = scenarios.types, list(scenarios.waiting), dict(scenarios.named)
        # What a helper receives depends on the message that is on its way.
        run.summaries.clear()
        inboxes = {key: (len(each.writes), each.taken) for key, each in run.inboxes.items()}
        reads_signature, run.entered = run.reads_signature, set()
        context = Context(
            start.context.calls[:1],
            detached=start,
            attempt=start.site if start.kind is Kind.ENQUEUE else None,
        )
        with m.collecting(), m.within(context):
            receiving.start(m, State((start,), verified=True), reader, brokers.sent_by(start))
        own, run.entered = run.entered, entered
        made = run.steps[steps:]
        is_fed = consumption.is_fed(start, made, table, inboxes)
        acts = is_fed and consumption.acts(run, made)
        # Whatever spells a queue's way of receiving is handed the message, and may never look.
        reads = any(isinstance(each.subject, Payload) for each in run.uses[uses:])
        has_looked = table or acts or reads or len(scenarios.types) < len(types)
        if is_fed and has_looked:
            self._fed.add(candidate)
        else:
            self._wasted[start.resource] += fuel - run.fuel
        if acts and (table is None or consumption.ticks_off(m, table, made)):
            entered |= own
            return own
        del run.steps[steps:], run.uses[uses:]
        run.fuel, run.reads_signature = fuel, reads_signature
        run.origins = {site: step for site, step in run.origins.items() if step not in made}
        run.inboxes = {key: each for key, each in run.inboxes.items() if key in inboxes}
        for key, (writes, taken) in inboxes.items():
            del run.inboxes[key].writes[writes:]
            run.inboxes[key].taken = taken
        # One that tells types apart may act on those that it left for later runs.
        if not (is_fed and len(scenarios.types) < len(types)):
            scenarios.types, scenarios.waiting, scenarios.named = types, waiting, named
        else:
            entered |= own
        return None


def _forwards_stripes_body(entry: Entry, run: Run) -> bool:
    """A route that only passes a delivery on shows whose it is by nothing but its name."""
    function = entry.definition.function if entry.definition else None
    if entry.role is not Role.ROUTE or function is None:
        return False
    spelled = " ".join((entry.path, function.qualname, *spellings(function.decorators))).lower()
    kept = sources_of(
        value
        for step in run.steps
        if isinstance(step, Effect) and step.kind in (Kind.ENQUEUE, Kind.INSERT)
        for value in given_to(step)
        if not (isinstance(value, Ref) and value.package == "hashlib")
    )
    is_whole = any(each == Body() or (isinstance(each, Payload) and not each.path) for each in kept)
    is_stripes = "stripe" in spelled and guesses.OTHER_SENDERS.isdisjoint(guesses.words(spelled))
    return is_whole and is_stripes and (guesses.is_webhook(spelled) or Body() in kept)


def _words(message: Message) -> tuple[str, ...]:
    broker = message.broker
    if not broker.is_durable:
        return (message.step.resource.name,)
    triggers = (each.word for each in broker.triggers)
    return tuple(dict.fromkeys((*broker.receives, *broker.subscribes, *broker.streams, *triggers)))


def _is_unheard_signal(step: Step) -> bool:
    return isinstance(step, Unresolved) and step.cause is Cause.READER


def _acknowledgements(run: Run, table: Inbox) -> tuple[Step, ...]:
    """The responses that tell Stripe that the stored event has been taken care of."""
    after: set[Step] = set(table.writes)
    for step in run.steps:
        if not (isinstance(step, Failure) and step.reason == "fault") and not after.isdisjoint(
            step.before
        ):
            after.add(step)
    ends = [
        each
        for each in run.steps
        if each in after and isinstance(each, Respond) and (each.status or 200) < 300
    ]
    return (*ends, *(each for each in table.writes if each.context.detached))


def _is_dead_letter(step: Step) -> bool:
    """Whether a step is taken only after an outage."""
    seen, waiting = {step}, [step]
    while waiting:
        current = waiting.pop()
        if not current.before:
            return False
        if not (isinstance(current, Failure) and current.reason == "fault"):
            waiting += [each for each in current.before if each not in seen]
            seen.update(current.before)
    return True
