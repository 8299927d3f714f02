"""What a second delivery of an event does again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from stripelint import guesses
from stripelint.delivery import guards, inboxes, locks, places, provenance, replays, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.guards import Guard, IsUnique, Strength
from stripelint.graph.steps import Cause, Effect, Failure, Step, StripeCall, Test, Unresolved
from stripelint.graph.values import Ref, Result, Site, Term, sources
from stripelint.graph.vocabulary import Conflict, Kind
from stripelint.libraries.stores import tables
from stripelint.libraries.stripe import payments


@dataclass(frozen=True, slots=True)
class Repeat:
    """A step whose second run would do harm, and what stands in its way."""

    step: Step
    site: Site
    weight: int
    """Higher for worse: a message, an object in Stripe, a row, an increment."""
    guard: Guard | None
    """The guard on its least protected path; `None` if some path has none."""
    doubt: str
    """Why a second run may do no harm after all."""

    @property
    def is_mail(self) -> bool:
        return self.weight == MAIL

    @property
    def strength(self) -> Strength | None:
        return self.guard.strength if self.guard else None


MAIL, OBJECT, ROW, INCREMENT = range(4)


class Redelivery:
    def __init__(self, flow: Flow, is_unique: IsUnique) -> None:
        self.flow = flow
        self.is_unique = is_unique

    @cached_property
    def guards(self) -> list[Guard]:
        return guards.find(self.flow, self.is_unique)

    @cached_property
    def repeats(self) -> list[Repeat]:
        """The worst first and, of equals, the nearest to the handler."""
        # What is done about a bad signature is not done for Stripe's deliveries.
        refusals = (each for each in self.flow.of(Failure) if each.reason == "rejected")
        ordinary = self.flow.reachable({*self.flow.faults, *refusals})
        harmful = [(step, weight) for step, weight in self._harmful() if step in ordinary]
        harmful.sort(
            key=lambda each: (bool(self._doubt(*each)), -each[1], len(each[0].context.calls))
        )
        return [
            Repeat(
                step,
                places.of_step(step),
                weight,
                self._guard(step),
                self._doubt(step, weight),
            )
            for step, weight in harmful
        ]

    def _doubt(self, step: Step, weight: int) -> str:
        if weight == MAIL or not isinstance(step, Effect):
            return ""
        added = work.incremented(step)
        if added and all(map(guesses.is_bookkeeping, added)):
            return f"By its name, `{added[0]}` may only count deliveries."
        return self.flow.doubt(step)

    @cached_property
    def outside_creations(self) -> list[Repeat]:
        """Calls that seem to make something in another service, behind a guard that is for them.

        What such a call does is not known, but the guard says that it is meant to happen once.
        """
        calls = (each for each in self.flow.of(Unresolved) if _seems_to_create(each))
        guarded = ((each, self._guard(each)) for each in calls if each in self.flow.ordinary)
        return [
            Repeat(call, places.of_step(call), OBJECT, guard, "")
            for call, guard in guarded
            if guard and guard.is_meant_for(self.flow, call)
        ]

    def guards_for(self, step: Step) -> list[Guard]:
        flow = self.flow
        found = [
            replace(guard, strength=Strength.ATOMIC)
            if swaps and locks.is_swapped(flow, swaps, step)
            else guard
            for guard, swaps in self._with_swaps
            if guard.is_exact or (isinstance(guard.step, Test) and flow.decides(guard.step, step))
        ]
        # However seldom the event is stored, a worker that polls can find its row again.
        if any(flow.precedes(each, step) for each in self._polls):
            found = [guard for guard in found if guard.step.context.detached]
        if isinstance(step, Effect) and replays.guards_itself(step):
            found.append(Guard(step, Strength.RACY if step.is_racy else Strength.ATOMIC, step))
        return found

    @cached_property
    def _with_swaps(self) -> list[tuple[Guard, list[Effect]]]:
        """Each guard, with the writes that may make it atomic although it is racy."""
        return [
            (each, locks.swaps_after(self.flow, (each.original or each).step))
            if each.strength is Strength.RACY
            else (each, [])
            for each in self.guards
        ]

    @cached_property
    def _polls(self) -> list[Effect]:
        return inboxes.polls(self.flow)

    def _guard(self, step: Step) -> Guard | None:
        """A worker repeats a step if it takes one row twice, or if the event gets a second row."""
        standing = self.guards_for(step)
        weakest = self._weakest(step, standing)
        for insert in inboxes.inserts_before(self.flow, step):
            # What is noted on one row says nothing about the other.
            others = [
                g for g in standing if g.step.context.detached and not (g.mark and g.mark.is_inbox)
            ]
            strongest = max(self._of_row(insert), self._weakest(step, others), key=_rank)
            weakest = min(weakest, strongest, key=_rank)
        return weakest

    def _of_row(self, insert: Effect) -> Guard | None:
        """What keeps a second delivery from leaving a waiting row of its own."""
        standing = self.guards_for(insert)
        if inboxes.is_reopened(self.flow, insert):
            is_deleted = any(each.kind is Kind.DELETE for each in inboxes.ticks(self.flow))
            kept = [g for g in standing if not (is_deleted and g.mark and g.mark.is_inbox)]
            return self._weakest(insert, kept)
        unique = self.is_unique(insert)
        if unique is not False:
            return Guard(insert, Strength.ATOMIC if unique else Strength.PERHAPS_ATOMIC, insert)
        if insert.conflict in (Conflict.FETCH, Conflict.UPDATE):
            standing.append(Guard(insert, Strength.RACY, insert))
        return self._weakest(insert, standing)

    def passes(self, step: Step, standing: list[Guard]) -> bool:
        """Whether a second delivery can make `step` last, in spite of these guards."""
        flow = self.flow
        closed = {guard.step for guard in standing}
        if step in closed or step not in flow.reachable(closed | flow.faults):
            return False
        is_pending = isinstance(step, Effect) and step.kind in work.WRITES and not step.durable
        if not (is_pending or step.context.is_deferred):
            return True
        # A write is also undone by a collision later in its transaction.
        claims = {
            g.step
            for g in standing
            if isinstance(g.step, Effect)
            and ((g.mark and not g.step.durable) or g.step.kind is Kind.COMMIT)
        }
        if not any(flow.precedes(step, claim) for claim in claims):
            return True
        # Catching the collision does not save the transaction.
        collisions = {each for each in flow.of(Failure) if any(each.step is c for c in claims)}
        after = flow.reachable(claims | collisions | flow.faults, step) - claims
        return any(work.commits(each) for each in after)

    def _weakest(self, step: Step, standing: list[Guard]) -> Guard | None:
        if self.passes(step, standing):
            return None
        for strength in Strength:
            stronger = [guard for guard in standing if guard.strength > strength]
            if self.passes(step, stronger):
                alike = [g for g in standing if g.strength == strength]
                avoided = {g.step for g in stronger} | self.flow.faults
                witness = set(self.flow.path(step, avoided) or ())
                guard = min(
                    [g for g in alike if g.step in witness] or alike,
                    key=lambda g: (
                        not g.is_exact,
                        not self._skips(g, step),
                        g.vagueness,
                        -g.step.order,
                    ),
                )
                return self._allowing_for_doubt(step, standing, guard.original or guard)
        raise AssertionError("a reachable step passes when no guard stands")

    def _skips(self, guard: Guard, step: Step) -> bool:
        return not isinstance(guard.step, Test) or self.flow.decides(guard.step, step)

    def _allowing_for_doubt(self, step: Step, standing: list[Guard], guard: Guard) -> Guard:
        """A racy check is sound if an insert whose key may be unique stands behind it."""
        backing = [
            g
            for g in standing
            if g.strength > Strength.RACY
            or (g.strength is Strength.UNKNOWN and not isinstance(g.step, Test))
        ]
        if guard.strength is Strength.RACY and not self.passes(step, backing):
            return Guard(guard.step, Strength.PERHAPS_ATOMIC, guard.mark)
        return guard

    def _harmful(self) -> Iterator[tuple[Effect | StripeCall, int]]:
        for step in self.flow.steps:
            if isinstance(step, StripeCall) and _creates_again(step):
                yield step, OBJECT
            elif isinstance(step, Effect) and (weight := self._weight(step)) is not None:
                yield step, weight

    def _draws_a_number(self, effect: Effect) -> bool:
        """Whether a counter only numbers the writes, so that an older one can be refused."""
        return any(
            each.op in ("<", "<=", ">", ">=")
            and any(
                isinstance(atom, Result) and atom.step is effect for atom in sources(each.value)
            )
            for later in self.flow.of(Effect)
            if later.kind is Kind.SET and later.resource.key == effect.resource.key
            for each in later.where
        )

    def _weight(self, effect: Effect) -> int | None:
        if work.mail_site(effect):
            is_followed = any(s.context.detached is effect for s in self.flow.steps)
            return None if is_followed else MAIL
        if not work.is_work(effect):
            return None
        if effect.kind is Kind.WORK:
            return INCREMENT
        added = work.incremented(effect)
        # A sum that is built up on an object of no known table may never be stored.
        is_stored = any(effect.resource.name or guesses.is_balance(column) for column in added)
        # A row that is found through one made by this delivery is another row the next time.
        if is_stored and self._draws_a_number(effect):
            return None
        if is_stored and not any(map(provenance.varies, provenance.keys(effect))):
            return INCREMENT
        # A list in a file is rewritten whole, so two writers cannot both add to it.
        is_checked_list = effect.store == tables.FILE.name and (
            self.guards_for(effect) or self._adds_if_absent(effect)
        )
        if effect.kind is not Kind.INSERT or is_checked_list or self.is_unique(effect):
            return None
        if effect.conflict in (Conflict.UPDATE, Conflict.REFUSE):
            key = [v for column, v in effect.values.items() if column.lower() in tables.KEY_NAMES]
            return ROW if any(map(provenance.varies, provenance.keys(effect) or key)) else None
        if effect.conflict is Conflict.ERROR:
            return ROW
        return (
            ROW if effect.conflict is Conflict.IGNORE and self.is_unique(effect) is False else None
        )

    def _adds_if_absent(self, effect: Effect) -> bool:
        """`if member not in stored: stored.append(member)`."""
        given = set(provenance.inputs(effect))
        return any(
            isinstance(test.value, Term)
            and test.value.op in ("in", "not in")
            and not given.isdisjoint(sources(test.value.args[0]))
            and any(provenance.stored(test.value.args[1]))
            and self.flow.decides(test, effect)
            for test in self.flow.of(Test)
        )


def _rank(guard: Guard | None) -> int:
    return (
        -1
        if guard is None
        else Strength.PERHAPS_ATOMIC
        if guard.strength is Strength.UNKNOWN
        else guard.strength
    )


def _creates_again(call: StripeCall) -> bool:
    """Calls that move money are left to the rule on keys."""
    name = call.method.name
    is_disposable = name.endswith(("Session.create", "Link.create", "Key.create"))
    is_keyless = call.key is None and not call.hidden and call.params.get("identifier") is None
    return (
        name.endswith(".create")
        and name not in payments.MOVES_MONEY
        and is_keyless
        and not is_disposable
    )


def _seems_to_create(call: Unresolved) -> bool:
    client = call.args[-1] if call.args else None
    is_on_client = call.cause is Cause.LIBRARY and isinstance(client, Ref) and "()." in client.name
    return is_on_client and guesses.creates(call.name.rpartition(".")[2])
