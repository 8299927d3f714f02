"""A project's Stripe integration as a whole: what the checks are given."""

import functools
import posixpath
import re
from functools import cached_property

from stripelint import guesses
from stripelint.delivery import fulfilment, gaps, provenance
from stripelint.delivery.flows import Flow
from stripelint.delivery.fulfilment import Checkout, Delay
from stripelint.delivery.repeats import Redelivery
from stripelint.delivery.schedules import Checker
from stripelint.delivery.states import States
from stripelint.delivery.verdicts import Hazard, Verdict
from stripelint.entrypoints.survey import Survey
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import Effect, Gap, StripeCall
from stripelint.graph.values import Site, Value, is_none, sources
from stripelint.graph.vocabulary import Conflict
from stripelint.interpreter.program import spellings
from stripelint.libraries.stores import queries, schema, tables
from stripelint.libraries.stores.clauses import ANY_COLUMN
from stripelint.libraries.stripe import payments
from stripelint.libraries.stripe.stripe_api import is_stripe_type
from stripelint.libraries.web import trials
from stripelint.project import SdkVersion
from stripelint.syntax import ir


class Integration:
    def __init__(self, survey: Survey) -> None:
        self.machine = survey.m
        self.launch = survey.launch_for_rule
        self.program = survey.program
        self.project = survey.m.project
        self.declarations = survey.m.declarations
        self.webhooks = survey.webhooks
        self.stripe_files = survey.stripe_files
        self.flows_of: dict[Entry, list[Flow]] = {
            entry: [Flow(entry, types, run) for types, run in entry.runs if run.steps]
            for entry in dict.fromkeys((*survey.webhooks, *survey.entries.values()))
        }
        self.flows = [flow for flows in self.flows_of.values() for flow in flows]
        """Those of webhooks first."""
        self.swept = [Flow(entry, *run) for entry in survey.swept for run in entry.runs]
        """In an upgrade check, those of all other code that uses the SDK."""
        self.deliveries = sorted(
            (flow for entry in self.webhooks for flow in self.flows_of[entry]), key=_rarity
        )
        """The first flow to reach a defect gives the finding its example event."""
        self.on_demand: dict[Site, list[Flow]] = {}
        """The flows of entry points that only some rule asked for."""
        self._redeliveries: dict[Flow, Redelivery] = {}
        self._checkers: dict[Flow, Checker] = {}
        self.verdicts: dict[tuple[Flow, Hazard], Verdict] = {}

    @cached_property
    def routes(self) -> list[Flow]:
        """The flows that a browser starts."""
        roles = (Role.ROUTE, Role.SCRIPT)
        return [f for f in self.flows if f.entry.role in roles and f.entry not in self.webhooks]

    @cached_property
    def states(self) -> States:
        return States(self.deliveries)

    @cached_property
    def calls(self) -> list[tuple[Flow, StripeCall]]:
        return [(flow, call) for flow in self.flows for call in flow.of(StripeCall)]

    @cached_property
    def copying_from_stripe(self) -> set[ir.Function]:
        """The functions that run only to copy what Stripe already has, as a return page does."""
        copying: set[ir.Function] = set()
        others: set[ir.Function] = set()
        for flow in self.flows:
            verbs = {call.method.verb for call in flow.of(StripeCall)}
            if verbs == {"get"}:
                copying |= flow.run.entered
            elif flow.entry.is_certain and flow.entry not in self.webhooks:
                others |= flow.run.entered
        return copying - others

    @cached_property
    def checkouts(self) -> list[Checkout]:
        """Each place that creates a session, as seen from the callers that say most about it."""
        found = [
            Checkout(c, flow)
            for flow, c in self.calls
            if c.method.name == "checkout.Session.create"
        ]
        settled = {each.call.site for each in found if each.allows_delay is not None}
        return [e for e in found if e.allows_delay is not None or e.call.site not in settled]

    def delayed_payments(self, flow: Flow) -> Delay | None:
        """Whether the sessions that reach a handler may be paid by a method that takes days."""
        if self.declarations.instant_payment_methods_only:
            return None
        if not self.checkouts:
            for path in self.project.containing("checkout.Session.create"):
                if self.program.module(path) is None:
                    doubt = f"The sessions are made in `{path}`, which could not be analysed."
                    return Delay([], frozenset((path,)), doubt)
        # Several apps in one tree each make their own sessions.
        top = _top_folder(flow.entry.path)
        own = [each for each in self.checkouts if _top_folder(each.call.site.path) == top]
        return fulfilment.delayed_payments(own or self.checkouts)

    @cached_property
    def unseen_verifier(self) -> str:
        """Why a handler that checks no signature may be safe all the same; empty if it is not."""
        for path in sorted(self.stripe_files):
            for each in self.program.definitions(path):
                spelled = " ".join(
                    (path, each.function.qualname, *spellings(each.function.decorators))
                )
                if (
                    guesses.is_middleware(spelled)
                    and not payments.VERIFIERS.isdisjoint(each.function.words)
                    and trials.is_out_of_sight(self.machine, each, self.webhooks)
                ):
                    return (
                        f"`{each.function.qualname}` checks signatures. If it runs first, list "
                        "this handler under `verifiers`."
                    )
        return ""

    def delivering(self, event_type: str) -> list[Flow]:
        return [flow for flow in self.deliveries if event_type in flow.types]

    def checker(self, flow: Flow) -> Checker:
        if flow not in self._checkers:
            is_unique = functools.cache(functools.partial(self._is_unique, flow))
            self._checkers[flow] = Checker(flow, is_unique)
        return self._checkers[flow]

    def redelivery(self, flow: Flow) -> Redelivery:
        if flow not in self._redeliveries:
            self._redeliveries[flow] = Redelivery(self.checker(flow))
        return self._redeliveries[flow]

    def gaps(self, flow: Flow) -> list[Gap]:
        return gaps.of(flow, self.declarations)

    def sdk(self, path: str) -> SdkVersion:
        return self.project.sdk(path)

    def mentions(self, pattern: bytes) -> list[str]:
        return self.project.matching(re.compile(pattern))

    def _is_unique(self, flow: Flow, insert: Effect) -> bool | None:
        """Whether a second delivery's insert collides with the first's."""
        given = {**{each.column: each.value for each in insert.where}, **insert.values}
        is_keyed = insert.where and not queries.is_conditional_upsert(insert)
        if insert.conflict in (Conflict.FETCH, Conflict.UPDATE) and is_keyed:
            given = {each.column: each.value for each in insert.where}
        same = {_plain(column) for column, value in given.items() if self._is_stable(value)}
        if insert.store in (tables.REDIS.name, tables.CACHE.name):
            return all(self._is_stable(each.value) for each in insert.where)
        if insert.conflict is Conflict.REFUSE:
            return bool(same) and self._is_refused(insert, given)
        keys = schema.keys_of(self.machine, insert.resource, insert.store, insert.site.path)
        flow.files |= keys.files
        if any({_plain(column) for column in key} <= same for key in keys.of_row(given)):
            return True
        if ANY_COLUMN in given or any(column.isdigit() for column in given):
            return (
                None
                if len(keys.unique) > 1 or not keys.is_complete or not insert.resource.model
                else False
            )
        could_be = insert.conflict is not Conflict.ERROR or any(
            provenance.names_payment(v) and self._is_stable(v) for v in given.values()
        )
        return (
            None
            if could_be
            and not keys.is_complete
            and insert.store not in (tables.FILE.name, tables.FIRESTORE.name)
            else False
        )

    def _is_refused(self, insert: Effect, given: dict[str, Value]) -> bool | None:
        """Whether its key is the same each time, and its condition is that the item is new."""
        absent = {each.column for each in insert.where if each.op == "==" and is_none(each.value)}
        asks_if_new = absent or all(e.op == "?" or e.column.endswith("id") for e in insert.where)
        if not asks_if_new or any(provenance.compared_reads(insert)):
            return False
        drawn = {column for column, value in given.items() if provenance.varies(value)}
        if drawn & absent:
            return False
        if absent and absent.isdisjoint(insert.values) and ANY_COLUMN not in given:
            return None
        if any(column.lower() in tables.KEY_NAMES for column in drawn):
            # The condition usually names the table's key, but it need not.
            return None if absent else False
        return True

    def _is_stable(self, value: Value) -> bool:
        if is_none(value) or provenance.varies(value) or schema.is_random(value):
            return False
        # A unique column lets any number of nulls through.
        modes = {each.mode for each in self.checkouts}
        absent = (
            {"subscription": "payment_intent", "payment": "subscription"}.get(
                next(iter(modes)) or ""
            )
            if len(modes) == 1
            else None
        )
        return not (
            len(sources(value)) == 1
            and provenance.event_paths(value) == [("data", "object", absent)]
        )


def _plain(column: str) -> str:
    return column if column == "_id" else column.removesuffix("_id")


def _rarity(flow: Flow) -> tuple[bool, bool]:
    return not is_stripe_type(flow.event), flow.event.endswith(".created")


def _top_folder(path: str) -> str:
    return posixpath.dirname(path).partition("/")[0]
