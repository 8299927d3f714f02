"""What a flow does if some of its values are taken as given."""

from stripelint.delivery.flows import Flow
from stripelint.graph import logic
from stripelint.graph.steps import Step, Test


def ruled_out(flow: Flow, assume: logic.Assumption) -> set[Step]:
    """The outages, and the arms that the assumed values do not take."""
    truths = {value: logic.truth(value, assume) for value in flow.tested}
    tests = (t for t in flow.of(Test) if truths[t.value] == (not t.outcome))
    return {*flow.faults, *tests}


def reached(flow: Flow, assume: logic.Assumption) -> set[Step]:
    return flow.reachable(ruled_out(flow, assume))
