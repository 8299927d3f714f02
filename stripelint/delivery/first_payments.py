"""The events of a customer's first payment through Checkout, as opposed to a renewal's."""

from stripelint.delivery import provenance, suppositions
from stripelint.delivery.flows import Flow
from stripelint.graph import logic
from stripelint.graph.steps import Step
from stripelint.graph.values import NONE, Const, Value

MODES: dict[str, dict[str, Value]] = {
    "payment": {
        "mode": Const("payment"),
        "subscription": NONE,
        "invoice": NONE,
        "setup_intent": NONE,
    },
    "subscription": {
        "mode": Const("subscription"),
        "billing_reason": Const("subscription_create"),
        "subscription": logic.TRUTHY,
        "invoice": logic.TRUTHY,
        "setup_intent": NONE,
    },
}
"""What those events say, for each mode of session."""


def closed(flow: Flow, mode: str) -> set[Step]:
    """The steps that the delivery of such an event does not pass, when nothing fails."""
    return _closed(flow, MODES[mode])


def when_paid(flow: Flow) -> set[Step]:
    """The steps that a delivery can reach if its session is paid, and nothing fails."""
    return flow.reachable(_closed(flow, {"payment_status": Const("paid")}))


def closed_by_status(flow: Flow, status: str) -> frozenset[Step]:
    """The same for an event whose object has this status, if it is given."""
    return frozenset(_closed(flow, {"status": Const(status)}) if status else ())


def _closed(flow: Flow, fields: dict[str, Value]) -> set[Step]:
    def assume(value: Value) -> Value | None:
        path = provenance.own_path(value) or ()
        return fields.get(path[0]) if len(path) == 1 else None

    return suppositions.ruled_out(flow, assume)
