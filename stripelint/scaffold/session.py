"""What a story's Checkout session must be like for the code to get as far as a finding."""

from collections.abc import Collection, Iterator

from stripelint.delivery.flows import Flow
from stripelint.findings import Finding
from stripelint.graph.steps import Step, StripeCall, Test, given_to
from stripelint.graph.values import (
    ClientInput,
    Const,
    Payload,
    Result,
    Term,
    Union,
    Value,
    sources_of,
)

CUSTOMER, EMAIL = "cus_ada", "customer@example.com"
IDS = {
    "charge": "ch_story0001",
    "checkout.session": "cs_story0001",
    "customer": CUSTOMER,
    "invoice": "in_story0001",
    "payment_intent": "pi_story0001",
    "subscription": "sub_story0001",
}
"""Those that the kit gives to the first object of each kind in a story."""

_OBJECTS = {"session": "checkout.session", "intent": "payment_intent", "charge": "charge"}
_MADE_IN = {"payment_intent": "payment", "setup_intent": "setup", "subscription": "subscription"}


def example(name: str) -> str | int:
    """A value for a parameter: the id of the story's object, if its name asks for one."""
    return next((IDS[kind] for word, kind in _OBJECTS.items() if word in name.lower()), 1)


def values_of(flow: Flow, skipped: Collection[Step] = ()) -> list[Value]:
    tested = [test.value for test in flow.of(Test) if test not in skipped]
    return tested + [value for s in flow.steps if s not in skipped for value in given_to(s)]


def stripe_paths(values: list[Value]) -> Iterator[tuple[str, ...]]:
    """What is read from the event, or from an object that is fetched."""
    for atom in sources_of(values):
        if isinstance(atom, Payload) or (
            isinstance(atom, Result) and isinstance(atom.step, StripeCall)
        ):
            yield atom.path


def skipped_in(mode: str, flow: Flow) -> set[Step]:
    """The steps that a session of this mode does not get to."""
    tests = [test for test in flow.of(Test) if _holds(test.value, mode) == (not test.outcome)]
    if not (tests and flow.event.startswith("checkout.session.")):
        return set()
    return {*flow.steps[1:]} - flow.reachable(set(tests)) | set(tests)


def _holds(condition: Value, mode: str) -> bool | None:
    match condition:
        case Term(op="==" | "!=" as op, args=(subject, Const(value=str(wanted)))):
            return (wanted == mode) == (op == "==") if _names(subject) == ["mode"] else None
        case Payload(path=("data", "object", name)) if name in _MADE_IN:
            return _MADE_IN[name] == mode
    return None


def parameters(
    flows: list[Flow], skipped: set[Step], wanted: dict[str, str], mode: str
) -> dict[str, object]:
    paths = [path for flow in flows for path in stripe_paths(values_of(flow, skipped))]
    keys = sorted({path[-1] for path in paths if path[-2:-1] == ("metadata",)})
    # One that is looked into holds JSON, which cannot be made up.
    parsed = {path[path.index("metadata") + 1] for path in paths if "metadata" in path[:-2]}
    metadata = {
        key: wanted.get(key, "1")
        for key in keys
        if wanted.get(key) != "" and key not in parsed and "$" not in key
    }
    session: dict[str, object] = {"customer": CUSTOMER}
    if any("client_reference_id" in path for path in paths):
        session["client_reference_id"] = "1"
    if any("customer_email" in path for path in paths):
        session["customer_email"] = EMAIL
    # A session does not hand its metadata on to what it creates.
    holders = {holder for flow in flows for holder in _holders(flow, skipped, mode)}
    for holder in sorted(holders) if metadata else ():
        session[holder] = metadata if holder == "metadata" else {"metadata": metadata}
    return session


def _holders(flow: Flow, skipped: set[Step], mode: str) -> Iterator[str]:
    """The parameters that set the metadata which a flow reads."""
    inner = "subscription_data" if mode == "subscription" else f"{mode}_intent_data"
    for atom in sources_of(values_of(flow, skipped)):
        if isinstance(atom, Payload) and "metadata" in atom.path:
            yield "metadata" if flow.event.startswith("checkout.") else inner
        elif isinstance(atom, Result) and isinstance(atom.step, StripeCall):
            is_own = atom.path[:1] == ("metadata",) and "/checkout/" in atom.step.method.path
            yield from ["metadata" if is_own else inner] * ("metadata" in atom.path)


def exposed(finding: Finding, flow: Flow) -> list[Step]:
    """The steps that the finding is about."""
    return [step for step in flow.steps if step.site[:3] in finding.exposure.way[-1:]] or flow.work


def required(finding: Finding, flow: Flow) -> dict[str, str]:
    """By name, what a field or parameter must be for the code to get as far as the finding."""
    steps, found = exposed(finding, flow), dict[str, str]()
    for test in (each for each in flow.of(Test) if steps and flow.decides(each, steps[0])):
        match test.value:
            case Term(op="==" | "!=" as op, args=(subject, Const(value=str(wanted)))):
                if test.outcome == (op == "=="):
                    found.update(dict.fromkeys(_names(subject), wanted))
            case Payload() | ClientInput() | Union() as value if not test.outcome:
                found = dict.fromkeys(_names(value), "") | found
    return found


def _names(value: Value) -> list[str]:
    inputs = [atom.name for atom in sources_of([value]) if isinstance(atom, ClientInput)]
    return [*(path[-1] for path in stripe_paths([value]) if path), *inputs]
