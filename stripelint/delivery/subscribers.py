"""The rows that hold a subscription's id, and what a route does about that subscription."""

from stripelint import guesses
from stripelint.delivery import held_ids, on_demand, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.held_ids import Held
from stripelint.delivery.integration import Integration
from stripelint.graph.steps import Cause, Effect, Gap, Resource, Step, StripeCall, Test
from stripelint.graph.values import Result, Seq, Unknown, Value, sources
from stripelint.graph.vocabulary import Kind
from stripelint.libraries.stores import rows

_ENDING = (
    "Subscription.cancel",
    "Subscription.delete",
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


def places(integration: Integration, held: list[Held]) -> list[tuple[Resource, str]]:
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


def is_per_customer(held: Held) -> bool:
    """Whether nothing that is new with each purchase picks the row."""
    flow, keys = held.flow, provenance.keys(held.write)
    if not keys and held.write.kind is Kind.INSERT:
        # What an upsert leaves as it is must be its key.
        keys = [v for column, v in held.write.values.items() if column not in held.write.updates]
        if not keys and not guesses.is_owner(held.write.resource.label):
            return False
    kinds = {
        kind for key in keys for atom in sources(key) for _, kind in held_ids.named(flow, atom)
    }
    tags = [p[-1] for p in provenance.event_paths(Seq(tuple(keys))) if "metadata" in p[:-1]]
    return kinds <= {"customer"} and not any(
        map(guesses.is_purchase, (*tags, held.write.resource.key))
    )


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


def is_asked(flow: Flow, step: Step, held: list[Held]) -> bool:
    """Whether a step depends on a test of the subscription, here or at Stripe."""
    tests = (test for test in flow.of(Test) if _is_about_subscription(test.value, held))
    return bool(flow.gates((test for test in tests if not _has_found_row(test)), step))


def _has_found_row(test: Test) -> bool:
    """That a member's row is there does not show that it has no live subscription."""
    row = test.value
    read = row.step if isinstance(row, Result) and not row.path else None
    return isinstance(read, Effect) and test.outcome and len(read.where) < 2


def _is_about_subscription(value: Value, held: list[Held]) -> bool:
    columns = {
        column
        for each in held
        for column in each.write.values
        if not held_ids.names(each.flow, each.write.values[column], "customer")
    }
    for atom in sources(value):
        step = atom.step if isinstance(atom, Result) else None
        if isinstance(step, StripeCall):
            if step.method.name.startswith("Subscription.") or "subscriptions" in getattr(
                atom, "path", ()
            ):
                return True
        elif isinstance(atom, Result | Unknown):
            filters = (
                [each.column for each in step.where]
                if isinstance(step, Effect) and not rows.locate(atom)[1]
                else []
            )
            own = (
                [step.resource.label]
                if isinstance(step, Effect) and not rows.locate(atom)[1]
                else [step.name]
                if isinstance(step, Gap)
                else []
            )
            names = (*atom.path, *filters, *own)
            if any(guesses.is_about_subscription(name) for name in names) or (
                not columns.isdisjoint(atom.path[-1:]) and not guesses.is_owner(atom.path[-1])
            ):
                return True
    return False


def unseen(flow: Flow, step: Step) -> str:
    """What may see to the subscription before a step, out of sight."""
    for gap in flow.of(Gap):
        is_own = gap.cause is Cause.BUDGET or (
            gap.cause is not Cause.STATEMENT and guesses.is_about_subscription(gap.name)
        )
        if is_own and (flow.precedes(gap, step) or flow.precedes(step, gap)):
            return f"`{gap.name}` could not be followed, and may see to the subscription."
    return ""
