"""A route deletes a subscriber, and leaves the subscription running."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from stripelint import guesses
from stripelint.checks import on_demand
from stripelint.checks.amounts import admission, deleters, subscribers
from stripelint.checks.rule import Rule
from stripelint.delivery import locations, provenance
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.entrypoints.entries import classify
from stripelint.findings import Finding, Severity
from stripelint.graph import conditions
from stripelint.graph.entries import Role
from stripelint.graph.steps import Effect, Resource, StripeCall
from stripelint.graph.values import Site
from stripelint.graph.vocabulary import Kind
from stripelint.interpreter.program import nodes, spellings
from stripelint.syntax import ir

RULE = Rule("PAY609", "deleted-account-still-billed", Severity.WARNING)
_SIGNAL = re.compile(rb"(?:pre|post|before|after)_delete")
_CONNECTED = re.compile(rb"""_delete(?:\.connect\(|["'],)\s*[\w.]*?(\w+)\s*[,)]""")
_LOGIN_MODELS = frozenset(("AbstractUser", "AbstractBaseUser", "UserMixin"))
"""The bases of the model that the request's user is a row of."""
_PROTECTING = frozenset(("PROTECT", "RESTRICT"))
_SEQUENCE = (
    "A subscriber's account is deleted through this route.",
    "Stripe is not told, and charges them at each renewal.",
    "They can no longer sign in to cancel, and the events match no row.",
)
_FIX = (
    "If the subscription has not ended, call `Subscription.cancel` before the deletion, and keep "
    "the row if that call fails. The handler of `customer.subscription.deleted` must then accept "
    "that the row is gone."
)

Tables: TypeAlias = dict[str, tuple[Resource, str]]
"""For each table whose rows stand for a subscriber, where the subscription's id is held."""


def check(integration: Integration) -> Iterator[Finding]:
    held = subscribers.holders(integration)
    places = subscribers.columns(integration, held)
    tables = {
        name: place
        # Where a user has a subscription and so has their team, the user's own is named.
        for place in sorted(places, key=lambda each: not guesses.is_group(each[0].label))
        for name in _names(integration, place[0])
    }
    state = subscribers.State(integration, held)
    found = [
        *_in_routes(integration, tables, state),
        *_in_generic_views(integration, tables, state),
    ]
    if found and not _is_cancelled_by_signal(integration):
        yield from found


def _message(holder: Resource, column: str) -> str:
    return f"A deleted customer is still billed: nothing cancels `{holder.label}.{column}`."


def _in_routes(
    integration: Integration, tables: Tables, state: subscribers.State
) -> Iterator[Finding]:
    functions = [each for name in tables for each in deleters.functions(integration.program, name)]
    for flow in on_demand.entering(integration, functions):
        for step in (each for each in _deletions(flow) if each.resource.key in tables):
            resource, column = tables[step.resource.key]
            if not (
                subscribers.ends_one(flow)
                or state.is_asked(flow, step)
                or _is_passed_on(flow, column)
                or _may_see_to_team(flow.run.entered, step.resource.key, resource)
                or (
                    step.resource.model is None
                    and _is_cancelled_by_model(integration, step.resource.key)
                )
            ):
                yield RULE.finding(
                    locations.in_route(flow, step, integration.flows),
                    _message(resource, column),
                    flow=flow,
                    through=step,
                    sequence=_SEQUENCE,
                    fix=_FIX,
                    doubt=state.unseen(flow, step),
                    is_guess=True,
                    cause=RULE.cause(flow),
                )


def _in_generic_views(
    integration: Integration, tables: Tables, state: subscribers.State
) -> Iterator[Finding]:
    program = integration.program
    for table, place in tables.items():
        for path, cls, overrides in deleters.generic_views(program, table):
            entries = (classify(program, each) for each in overrides)
            flows = [flow for each in entries for flow in on_demand.flows_of(integration, each)]
            words = {word for each in overrides for word in each.function.words}
            # One whose own code is seen to delete the row has been judged as a route.
            is_inherited = not overrides or not words.isdisjoint(("super", "delete"))
            is_judged = any(
                e.resource.key in tables and f.entry.role is Role.ROUTE
                for f in flows
                for e in _deletions(f)
            )
            is_seen_to = any(map(guesses.is_about_subscription, words)) or any(
                flow.of(StripeCall) or _is_passed_on(flow, place[1]) for flow in flows
            )
            asks_state = "get_object" in words and any(
                isinstance(node, ir.Attr) and guesses.holds_state(node.name)
                for each in overrides
                for node in nodes(each.function.body)
            )
            if is_inherited and not (
                is_judged
                or asks_state
                or is_seen_to
                or state.tested_first(admission.of_class(program, path, cls))
                or state.tested_first(deleters.filters(cls))
                or _may_see_to_team((each.function for each in overrides), table, place[0])
                or _is_cancelled_by_model(integration, table)
            ):
                site = Site(path, cls.line, cls.column, cls.qualname)
                yield RULE.without_flow(site, _message(*place), _SEQUENCE, _FIX, is_guess=True)


def _names(integration: Integration, holder: Resource) -> list[str]:
    """The table that holds the id and, if that is no account itself, the one that owns its rows."""
    is_group = guesses.is_group(holder.label)
    if holder.model:
        # A protected row keeps its owner from being deleted.
        units = [u for u in holder.model.definition.body if _PROTECTING.isdisjoint(u.words)]
        # The row of a team goes on without any one of its users, unless it is declared not to.
        units = [u for u in units if not is_group or "CASCADE" in (*u.words, *u.strings)]
        fields = [name for unit in units for name in (*unit.binds, *unit.words)]
    else:
        effects = (e for f in integration.flows for e in f.of(Effect) if e.resource == holder)
        fields = [name for e in effects for name in (*e.values, *(w.column for w in e.where))]
    fields = ["user" if name == "AUTH_USER_MODEL" else name.removesuffix("_id") for name in fields]
    owners = {Resource(name).key for name in fields if guesses.is_tenant(name)}
    is_owned = len(owners) == 1 and (holder.model or not is_group)
    bases = spellings(holder.model.definition.bases) if holder.model else ()
    is_login = not _LOGIN_MODELS.isdisjoint(bases)
    return [holder.key, *(["user"] if is_login else owners if is_owned else ())]


def _may_see_to_team(code: Iterable[ir.Function], deleted: str, holder: Resource) -> bool:
    """Code that deletes a team's owner may first hand the team over, or refuse."""
    is_owner = deleted != holder.key and guesses.is_group(holder.label)
    return is_owner and any(guesses.is_group(word) for each in code for word in each.words)


def _deletions(flow: Flow) -> Iterator[Effect]:
    """Those of rows that were there before the request, and that it does not put back."""
    inserts = [each for each in flow.of(Effect) if each.kind is Kind.INSERT]
    for each in flow.of(Effect):
        if each.kind is Kind.DELETE and each in flow.ordinary:
            is_replaced = any(
                new.resource.key == each.resource.key and flow.precedes(each, new)
                for new in inserts
            )
            # Wiping a table is no customer's leaving.
            is_picked = any(one.op in ("==", "in") for one in conditions.required(each))
            if is_picked and not (
                is_replaced or any(map(provenance.varies, provenance.keys(each)))
            ):
                yield each


def _is_passed_on(flow: Flow, column: str) -> bool:
    """Whether the id, or the customer's, is left in a queue or a table for something to cancel."""
    given = (
        v
        for e in flow.of(Effect)
        if e.kind in (Kind.INSERT, Kind.ENQUEUE, Kind.BACKGROUND, Kind.HTTP)
        for v in e.values.values()
    )
    return any(
        name == column or "customer" in guesses.words(name)
        for v in given
        for _, name in provenance.stored_columns(v)
    )


def _is_cancelled_by_model(integration: Integration, table: str) -> bool:
    """Whether a model's own `delete` ends the subscription, where the row's class was not known."""
    for flow in on_demand.about_subscriptions(integration):
        method = flow.entry.definition
        owner = method.within[-1] if method and method.within else None
        if method and method.function.name == "delete" and isinstance(owner, ir.Class):
            is_login = table == "user" and not _LOGIN_MODELS.isdisjoint(spellings(owner.bases))
            if (is_login or Resource(owner.name).key == table) and subscribers.ends_one(flow):
                return True
    return False


def _is_cancelled_by_signal(integration: Integration) -> bool:
    """A receiver is beside the signal's name, or is named where the signal is connected."""
    program, project = integration.program, integration.project
    paths = project.matching(_SIGNAL)
    names = {name.decode() for path in paths for name in _CONNECTED.findall(project.bare(path))}
    receivers = (
        each
        for path in dict.fromkeys(
            (*paths, *(p for name in sorted(names) for p in project.defining(name)))
        )
        for each in program.definitions(path)
        if {"instance", "target"} & {param.name for param in each.function.params}
        or each.function.name in names
        or _SIGNAL.search(" ".join(spellings(each.function.decorators)).encode(errors="replace"))
    )
    flows = (
        f for each in receivers for f in on_demand.flows_of(integration, classify(program, each))
    )
    return any(map(subscribers.ends_one, flows))
