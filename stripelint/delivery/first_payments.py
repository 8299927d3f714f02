"""The events of a customer's first payment through Checkout, as opposed to a renewal's."""

from stripelint.delivery.flows import Flow
from stripelint.graph import logic
from stripelint.graph.steps import Step, Test
from stripelint.graph.values import NONE, Const, Payload, Value

MODES: dict[str, dict[str, Value]] = {
    "payment": {"mode": Const("payment"), "subscription": NONE, "invoice": NONE},
    "subscription": {
        "mode": Const("subscription"),
        "billing_reason": Const("subscription_create"),
        "subscription": logic.TRUTHY,
        "invoice": logic.TRUTHY,
    },
}
"""What those events say, for each mode of session."""


def closed(flow: Flow, mode: str) -> set[Step]:
    """The steps that the delivery of such an event does not pass, when nothing fails."""

    def assume(value: Value) -> Value | None:
        if isinstance(value, Payload) and len(value.path) == 3:
            return MODES[mode].get(value.path[2])
        return None

    tests = (t for t in flow.of(Test) if logic.truth(t.value, assume) == (not t.outcome))
    return {*flow.faults, *tests}
