"""What the analysis knows about the code in one file. No other part of a fix reads a graph.

Each answer is yes only for what was seen. Kinds of step are listed when they are harmless, so that
a gap, or a kind that is new, means no.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

from stripelint.checks.amounts import pricing
from stripelint.checks.api import objects
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.graph.entries import Role
from stripelint.graph.steps import Catch, Effect, Failure, Respond, Step, StripeCall, Test, Verify
from stripelint.graph.values import ELEMENT, Payload, Result, Site, Value
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stripe import payments, stripe_api, stripe_objects
from stripelint.libraries.stripe.annotated import origin

S = TypeVar("S", bound=Step)

_READS_OR_ENDS = (Kind.READ, Kind.FLUSH, Kind.COMMIT, Kind.ROLLBACK)
# `int(... 100 ...)` or `int(... * CENTS)`, unless that is in inner brackets, as in a rounding.
_CUT = re.compile(
    rb"\b(?:int|floor|trunc)\((?:[^()]|\([^()]*\)){0,200}?(?:\b100\b|\* *[A-Z][A-Z_]+\b)"
)


class Place(NamedTuple):
    """Where a call starts. Both count from 1."""

    line: int
    column: int


class Facts:
    def __init__(self, integration: Integration, path: str) -> None:
        self._integration = integration
        self._path = path
        self.is_upgrade = integration.declarations.is_upgrade

    def verifies(self, place: Place) -> bool:
        """Whether the call here is the SDK's check of a signature."""
        return {step.how for _, step in self._steps(Verify, place)} == {"sdk"}

    def copies_from(self, place: Place) -> set[Place]:
        """The calls that store or commit the items of the list made here, if that is all it is for.

        Empty if anything else is done after it: on every page, that would reach the whole account.
        """
        found = set()
        for flow, call in self._steps(StripeCall, place):
            # A request would time out on a long history.
            if flow.entry.role in (Role.ROUTE, Role.RECEIVER):
                return set()
            later = [step for step in flow.steps if flow.precedes(call, step)]
            if not all(_is_idle(step) or _copies(step, call) for step in later):
                return set()
            writes = (
                s for s in later if isinstance(s, Effect) and s.kind in (Kind.SET, Kind.COMMIT)
            )
            found |= {self._place(step.site) for step in writes}
        return {each for each in found if each}

    def followed_from(self, place: Place) -> set[str]:
        """The names of the project's functions that run together with the Stripe call here."""
        return {
            each.name for flow, _ in self._steps(StripeCall, place) for each in flow.run.entered
        }

    def only_sets_price(self, place: Place, of: Place) -> bool:
        """Whether the amount cut here is that of a new payment, which nothing else has to match.

        A refund or a comparison that cuts the same number would then be a cent apart from it.
        """
        cuts = [
            (cut.site, call)
            for flow in self._integration.flows
            for cut, call in pricing.truncations(self._integration, flow)
            if call
        ]
        others = {site for site, call in cuts if not _starts_payment(call)}
        prices = {(site.path, site.line) for site, _ in cuts if site not in others}
        users = {self._place(call.site) for site, call in cuts if self._place(site) == place}
        return users == {of} and not others and prices.issuperset(self._lines_that_cut())

    def is_plain(self, place: Place, field: str) -> bool:
        """Whether a field, wherever it is read from the object made here, is text or a number."""
        kinds = [
            _is_plain(use.subject, field, event_type)
            for flow in objects.of(self._integration).flows
            for use in flow.run.uses
            if (use.how, use.name) == ("field", field) and (step := origin(use.subject))
            if self._place(step.site) == place
            for event_type in flow.types or ("",)
        ]
        return bool(kinds) and all(kinds)

    def fails_as_dict(self, place: Place) -> bool:
        """Whether the chain that starts here calls a dict's method on an object of the SDK."""
        return place in self._dict_uses

    @cached_property
    def _dict_uses(self) -> set[Place | None]:
        uses = objects.of(self._integration).uses("dict")
        return {self._place(use.site) for _, use, _ in uses}

    def _place(self, site: Site) -> Place | None:
        return Place(site.line, site.column) if site.path == self._path else None

    def _steps(self, kind: type[S], place: Place) -> Iterator[tuple[Flow, S]]:
        for flow in self._integration.flows:
            yield from ((flow, step) for step in flow.of(kind) if self._place(step.site) == place)

    def _lines_that_cut(self) -> Iterator[tuple[str, int]]:
        """From the text, since code that only compares amounts may never have been run."""
        project = self._integration.project
        for path in project.matching(_CUT):
            data = project.data(path)
            yield from (
                (path, len(data[: m.start() + 1].splitlines())) for m in _CUT.finditer(data)
            )


def _is_idle(step: Step) -> bool:
    if isinstance(step, Effect):
        # With no store, a flush is the `save()` of something unknown.
        is_known = not step.guessed and (step.kind is not Kind.FLUSH or bool(step.store))
        return is_known and step.kind in _READS_OR_ENDS
    return isinstance(step, Test | Failure | Catch | Respond)


def _copies(step: Step, call: StripeCall) -> bool:
    """An update that mirrors fields of an item in the row that has the item's id.

    By any other key, an older item would overwrite a newer one. Saving an object runs its hooks.
    """

    def field(value: Value) -> str:
        is_own = isinstance(value, Result) and value.step is call
        path = value.path if is_own and isinstance(value, Result) else ()
        return path[-1] if path[:-1] in ((ELEMENT,), ("data", ELEMENT)) else ""

    return (
        isinstance(step, Effect)
        and step.kind is Kind.SET
        and step.row is None
        and not step.guessed
        and [(each.op, field(each.value)) for each in step.where] == [("==", "id")]
        and bool(step.values)
        and all(column.removeprefix("stripe_") == field(v) for column, v in step.values.items())
    )


def _starts_payment(call: StripeCall) -> bool:
    return call.method.name in payments.SETS_PRICE and call.style != "djstripe"


def _is_plain(owner: Value, field: str, event_type: str) -> bool:
    typed = stripe_objects.type_of(owner, (event_type,))
    is_envelope = isinstance(owner, Payload) and not owner.path
    name = "event" if is_envelope else typed.object if typed and typed.kind == "object" else None
    held = stripe_api.field_type(name, field) if name else None
    call = origin(owner)
    may_expand = isinstance(call, StripeCall) and (
        call.params.get("expand") or call.params.rest or call.hidden
    )
    return held is not None and (
        held.kind in ("scalar", "decimal")
        or (held.kind == "object" and held.is_link and not may_expand)
    )
