"""The states through which the handlers move a row, known by what they write to it."""

from typing import TypeAlias

from stripelint import guesses
from stripelint.delivery import first_payments, provenance, work
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Effect, Resource
from stripelint.graph.values import Scalar, Value, literals
from stripelint.libraries.stores.clauses import ANY_COLUMN
from stripelint.libraries.stripe import payments

_Written: TypeAlias = list[tuple[Flow, Effect, Value]]


class States:
    def __init__(self, deliveries: list[Flow]) -> None:
        self.deliveries = deliveries
        self._paid = {f: first_payments.when_paid(f) for f in deliveries if f.is_payment_success}
        self._written: dict[str, _Written] = {}
        for flow in deliveries:
            for effect in flow.possible_work:
                if isinstance(effect, Effect) and work.is_write(effect) and effect in flow.ordinary:
                    for column, value in {**effect.values, **effect.updates}.items():
                        self._written.setdefault(column, []).append((flow, effect, value))

    def _of(self, resource: Resource, column: str) -> _Written:
        """A row whose table is not known may be in any."""
        return [
            (flow, effect, value)
            for flow, effect, value in self._written.get(column, ())
            if effect.resource.key == resource.key or not (effect.resource.key and resource.key)
        ]

    def is_moved(self, resource: Resource, column: str) -> bool:
        """Whether the handlers give a column one state or another."""
        values = [value for _, _, value in self._of(resource, column)]
        if guesses.holds_state(column):
            return bool(values or self._of(resource, ANY_COLUMN))
        return len({word for value in values for word in words(value)}) > 1 or any(
            "status" in (*provenance.snapshot_fields(value), *provenance.fetched_fields(value))
            for value in values
        )

    def is_state(self, resource: Resource, column: str) -> bool:
        return guesses.holds_state(column) or self.is_moved(resource, column)

    def once_paid(self, resource: Resource, column: str) -> list[set[Scalar]]:
        """For each branch that handles a successful payment, the words that it leaves in a column.

        A completed session may be unpaid, so it counts only where no other event writes there.
        """
        found: dict[Flow, set[Scalar]] = {}
        for flow, effect, value in self._of(resource, column):
            if words(value) and effect in self._paid.get(flow, ()):
                found.setdefault(flow, set()).update(words(value))
        surer = [said for flow, said in found.items() if payments.COMPLETED not in flow.types]
        return surer or [*found.values()]

    def is_before_payment(self, effect: Effect, column: str) -> bool:
        """Whether a write leaves a state from which the event of the payment moves the row on."""
        own = words({**effect.values, **effect.updates}.get(column))
        return bool(own) and any(map(own.isdisjoint, self.once_paid(effect.resource, column)))

    def is_reached_when_paid(self, flow: Flow, effect: Effect) -> bool:
        return effect in self._paid.get(flow, ())


def words(value: Value | None) -> set[Scalar]:
    """The texts and flags that a value may be."""
    said = (each.value for each in literals(value))
    return {each for each in said if isinstance(each, str | bool) and each != ""}
