"""The rows that hold a subscription's id, and what a route does about that subscription."""

from collections.abc import Iterable

from stripelint import guesses
from stripelint.checks import held_ids, on_demand
from stripelint.checks.amounts import admission
from stripelint.checks.held_ids import Held
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.graph import logic
from stripelint.graph.steps import Cause, Effect, Gap, Resource, Step, StripeCall, Test
from stripelint.graph.values import (
    ClientInput,
    Payload,
    Ref,
    Result,
    Seq,
    Setting,
    Term,
    Unknown,
    Value,
    parts,
    sources,
    text_of,
)
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores import rows, schema, tables

CANCELLING = ("Subscription.cancel", "Subscription.delete")
_ENDING = (
    *CANCELLING,
    "Subscription.modify",
    "Customer.delete",
    "SubscriptionSchedule.cancel",
)


def holders(integration: Integration) -> list[Held]:
    return [
        each
        for each in held_ids.stored(integration.flows)
        if each.object == "subscription"
        and work.is_work(each.write)
        and not each.flow.doubt(each.write)
    ]


def columns(integration: Integration, held: list[Held]) -> list[tuple[Resource, str]]:
    """Each table and column that holds a subscription's id, by how it is written or used."""
    found = [(each.write.resource, each.column) for each in held]
    for flow in on_demand.about_subscriptions(integration):
        for call in flow.of(StripeCall):
            if call.method.name.startswith("Subscription.") and call.ids:
                found += provenance.stored_columns(call.ids[0])
        for effect in flow.of(Effect):
            found += (
                (effect.resource, each.column)
                for each in effect.where
                if held_ids.names(flow, each.value, "subscription") and not flow.doubt(effect)
            )
    return [each for each in dict.fromkeys(found) if each[0].key.isidentifier()]


def is_per_customer(integration: Integration, held: Held) -> bool:
    """Whether nothing that is new with each purchase picks the row."""
    flow, write, keys = held.flow, held.write, provenance.keys(held.write)
    if not keys and write.kind is Kind.INSERT:
        keys = [write.values[column] for column in _upsert_key(integration, write)]
        if not keys and not guesses.is_owner(write.resource.label):
            return False
    kinds = {
        kind for key in keys for atom in sources(key) for _, kind in held_ids.named(flow, atom)
    }
    tags = [p[-1] for p in provenance.event_paths(Seq(tuple(keys))) if "metadata" in p[:-1]]
    return kinds <= {"customer"} and not any(
        map(guesses.is_purchase, (*tags, held.write.resource.key))
    )


def _upsert_key(integration: Integration, upsert: Effect) -> list[str]:
    """What it leaves as it is or, if it replaces the whole row, the table's keys."""
    if kept := [column for column in upsert.values if column not in upsert.updates]:
        return kept
    keys = schema.keys_of(integration.machine, upsert.resource, upsert.store, upsert.site.path)
    known = {column for key in keys.unique for column in key} or tables.KEY_NAMES
    return [column for column in upsert.values if column in known]


def ends_one(flow: Flow) -> bool:
    return any(
        call.method.name in _ENDING
        and (
            call.method.name != "Subscription.modify"
            or call.params.rest
            or any(key != "metadata" for key, _ in call.params.fields)
        )
        for call in flow.of(StripeCall)
    )


class State:
    """Where a project keeps what it knows of a subscription."""

    def __init__(self, integration: Integration, held: list[Held]) -> None:
        self._program = integration.program
        self.tables = {each.write.resource.key for each in held}
        storing = dict.fromkeys(each.flow for each in held)
        self.columns = {
            path[-1]
            for flow in (*storing, *integration.deliveries)
            for write in flow.of(Effect)
            if write.resource.key in self.tables or (flow in storing and write in flow.work)
            for path, value in work.fields({**write.values, **write.updates})
            if not (held_ids.names(flow, value, "customer") or guesses.is_owner(path[-1]))
        } - {*tables.KEY_NAMES}
        """Those that are written along with its id, apart from whose it is."""

    def is_asked(self, flow: Flow, step: Step) -> bool:
        """Whether a step depends on a test of the subscription, here or at Stripe."""
        # Paths that were kept apart, as those with and without a row, each have a copy.
        copies = [each for each in flow.of(type(step)) if each.site == step.site]
        arms = (t for t in flow.of(Test) if any(flow.precedes(t, each) for each in copies))
        tests = [
            each
            for each in arms
            if any(self._asks(each, atom) for atom in sources(each.value))
            and not _only_refuses_the_same(each)
        ]
        filters = step.where if isinstance(step, Effect) else ()
        is_gated = any(flow.gates(tests, each) for each in copies)
        return is_gated or any(self._tells(each.column) for each in filters)

    def unseen(self, flow: Flow, step: Step) -> str:
        """What may see to the subscription before a step, out of sight."""
        view = flow.entry.definition
        names = admission.of_function(self._program, view) if view else ()
        return _unfollowed(flow, step) or self.tested_first(names)

    def tested_first(self, names: Iterable[str]) -> str:
        """A doubt, if the names in a test that was not run are those of the subscription."""
        name = next((each for each in names if each.islower() and self._tells(each)), "")
        return name and f"The view's own test reads `{name}`, and may turn a subscriber away."

    def _tells(self, column: str) -> bool:
        return column in self.columns or guesses.is_about_subscription(column)

    def _asks(self, test: Test, atom: Value) -> bool:
        if not isinstance(atom, Result | Unknown):
            return False
        step = atom.step if isinstance(atom, Result) else None
        if isinstance(step, StripeCall):
            return step.method.name.startswith("Subscription.") or "subscriptions" in atom.path
        if isinstance(step, Gap) and guesses.is_about_subscription(step.name):
            return True
        if isinstance(step, Effect):
            table = step.resource
            if table.key not in self.tables and guesses.is_catalogue(table.label):
                return False
            if not rows.locate(atom)[1]:
                # To need a row, as a customer's own, is not to be stopped by one.
                is_needed = logic.truth_if(test.value, atom, logic.SOMETHING) == test.outcome
                is_its_table = table.key in self.tables or guesses.is_about_subscription(table.key)
                is_filtered = any(self._tells(each.column) for each in step.where)
                return is_filtered or (is_its_table and not is_needed)
        *way, column = ("", *atom.path)
        relations = (each for each in way if not guesses.is_person(each))
        return self._tells(column) or any(map(guesses.is_about_subscription, relations))


def _only_refuses_the_same(test: Test) -> bool:
    """`if account.plan == chosen` lets through a subscriber who chooses any other plan."""
    value = test.value
    if not (isinstance(value, Term) and value.op == ("!=" if test.outcome else "==")):
        return False
    chosen = [each for each in value.args if isinstance(each, ClientInput | Payload)]
    return len(chosen) == 1 and bool(provenance.stored_columns(value))


def _unfollowed(flow: Flow, step: Step) -> str:
    conditions = [test.value for test in flow.of(Test) if flow.decides(test, step)]
    for gap in flow.of(Gap):
        if _may_ask(gap, conditions) and (flow.precedes(gap, step) or flow.precedes(step, gap)):
            return f"`{gap.name}` could not be followed, and may see to the subscription."
    if any(map(_reads_like_state, conditions)):
        return "Something that was not followed is tested first, and may be the subscription."
    # A loop may leave at the first one, with no test.
    walked = (getattr(use.subject, "step", None) for use in flow.run.uses if use.how == "walk")
    lists = (each for each in walked if isinstance(each, StripeCall) and flow.precedes(each, step))
    if any(each.method.returns == "subscription" for each in lists):
        return "It goes through a list of subscriptions first."
    return ""


def _may_ask(gap: Gap, conditions: list[Value]) -> bool:
    if gap.cause in (Cause.BUDGET, Cause.STATEMENT):
        return gap.cause is Cause.BUDGET
    is_tested = any(getattr(a, "step", None) is gap for each in conditions for a in sources(each))
    is_given_row = any(isinstance(getattr(each, "step", None), Effect) for each in gap.args)
    return guesses.is_about_subscription(gap.name) or (
        is_tested and is_given_row and not guesses.checks_password(gap.name)
    )


def _reads_like_state(condition: Value) -> bool:
    """As `claims["tier"]` or `item == "active"`, where it is no row and not from the request."""
    if any(isinstance(each, Result | Payload | ClientInput) for each in sources(condition)):
        return False
    is_setting = all(isinstance(each, Setting) for each in sources(condition))
    refs = [each for each in parts(condition) if isinstance(each, Ref)]
    names = [text for each in refs for text in (each.last, *map(text_of, each.args)) if text]
    compared = filter(None, map(text_of, parts(condition)))
    # In a token, `sub` is the user.
    return any(guesses.is_about_subscription(each) for each in names if each != "sub") or (
        not is_setting and any(map(guesses.is_granted_state, compared))
    )
