"""Whether a forged request can get a handler to act."""

from collections.abc import Iterator
from dataclasses import dataclass

from stripelint import guesses
from stripelint.delivery import provenance, work
from stripelint.delivery.flows import Flow
from stripelint.delivery.verdicts import Breach
from stripelint.graph.steps import Catch, Inspect, Parse, Step, Test, Unresolved, Verify, given_to
from stripelint.graph.values import Body, Header, Payload, Request, Setting, sources


@dataclass(frozen=True, slots=True, kw_only=True)
class Forgery(Breach):
    parse: Parse
    opening: Step | None
    """The branch or clause that leads round the signature check; `None` if there is no check."""


def forgeries(flow: Flow) -> Iterator[Forgery]:
    checks = set(flow.of(Verify))
    if not flow.of(Parse):
        return
    # Fetching the event proves nothing about the copy that was posted.
    signatures = {each for each in checks if each.how != "refetch"}
    unsigned, unchecked = flow.reachable(signatures), flow.reachable(checks)
    exposed: dict[object, tuple[Step, set[Verify]]] = {}
    for action in sorted(
        filter(_acts, unsigned), key=lambda s: (isinstance(s, Unresolved), s.order)
    ):
        way = (action.site, action.context.calls)
        if action in unchecked and _follows_payload(flow, action):
            exposed.setdefault(way, (action, checks))
        elif _uses_posted_data(action):
            exposed.setdefault(way, (action, signatures))
    opaque = {step for step in flow.of(Unresolved) if _may_verify(step)}
    for action, avoided in exposed.values():
        # There may be several ways round the check.
        closed: set[Step] = set()
        while action not in closed and flow.path(action, avoided | closed):
            forgery = _explain(flow, action, avoided, closed, opaque)
            yield forgery
            closed.add(forgery.opening or action)


def has_effects(flow: Flow) -> bool:
    return any(_acts(step) and not _aside(flow, step) for step in flow.steps)


def _acts(step: Step) -> bool:
    if isinstance(step, Unresolved):
        return _uses_posted_data(step) and not guesses.could_verify(step.name)
    # Something may act on a stored event later.
    is_kept = work.is_write(step) and any(map(provenance.holds_event, given_to(step)))
    return is_kept or work.is_work(step) or work.mail_site(step) is not None


def _aside(flow: Flow, action: Step) -> str:
    return "" if work.mail_site(action) else flow.doubt(action)


def _uses_posted_data(step: Step) -> bool:
    return any(
        isinstance(atom, Payload) and isinstance(atom.origin, Parse) and atom.path[-1:] != ("id",)
        for atom in provenance.inputs(step)
    )


def _follows_payload(flow: Flow, action: Step) -> bool:
    if any(
        isinstance(a, Payload) and isinstance(a.origin, Parse) for a in provenance.inputs(action)
    ):
        return True
    looks = (each for each in flow.of(Inspect) if isinstance(each.origin, Parse))
    return bool(flow.types) and any(flow.precedes(each, action) for each in looks)


def _explain(
    flow: Flow, action: Step, checks: set[Verify], closed: set[Step], opaque: set[Unresolved]
) -> Forgery:
    doubt = ""
    path = flow.path(action, {*checks, *closed, *flow.debug_branches, *opaque})
    if path is None and (path := flow.path(action, {*checks, *closed, *opaque})):
        doubt = "Only a debug or test setting opens this path."
    if path is None:
        path = flow.path(action, checks | closed) or []
        name = next(
            (step.name for step in path if isinstance(step, Unresolved) and step in opaque), ""
        )
        doubt = (
            f"`{name}` could not be followed. If it checks the signature, list it under "
            "`verifiers`."
        )
    return Forgery(
        flow=flow,
        parse=flow.of(Parse)[0],
        step=action,
        opening=_opening(flow, path, checks),
        doubt=doubt or _other_doubt(flow, action) or _aside(flow, action),
    )


def _may_verify(step: Unresolved) -> bool:
    atoms = provenance.inputs(step)
    has_signature = any(
        isinstance(a, Header) or (isinstance(a, Request) and a.path[:1] != ("query",))
        for a in atoms
    )
    return has_signature or (
        guesses.could_verify(step.name) and any(isinstance(a, Body) for a in atoms)
    )


def _other_doubt(flow: Flow, action: Step) -> str:
    for call in action.context.calls[1:]:
        said = guesses.words(call.function.name)
        if "stripe" not in said and not guesses.OTHER_SENDERS.isdisjoint(said):
            return f"By its name, `{call.function.name}` is for another sender's events."
    for mark in flow.entry.marks:
        if guesses.could_verify(mark.last) and mark.package not in ("django", "rest_framework"):
            return (
                f"`{mark.last}` could not be followed. If it checks the signature, list it under "
                "`verifiers`."
            )
    if isinstance(action, Unresolved):
        return f"`{action.name}` could not be followed. List it under `effects` or `harmless`."
    asks_stripe = (t for t in flow.of(Test) if provenance.fetched_state(t.value))
    if not _uses_posted_data(action) and any(flow.decides(test, action) for test in asks_stripe):
        return (
            "It acts only on what it fetches from Stripe, so a forger can choose when, but not "
            "what."
        )
    return ""


def _opening(flow: Flow, path: list[Step], checks: set[Verify]) -> Step | None:
    """The first step of a path after which no check can be reached any more."""
    passed = [i for i, step in enumerate(path) if any(flow.precedes(step, each) for each in checks)]
    if not passed or passed[-1] == len(path) - 1:
        return None
    rest = path[passed[-1] + 1 :]
    # A branch on nothing that the analysis knows leaves no step, so what it leads to stands in.
    return next((s for s in rest if isinstance(s, Test | Catch | Parse | Inspect)), rest[0])


def setting_tested(step: Step) -> str | None:
    tested = sources(step.value) if isinstance(step, Test) else ()
    return next((atom.name for atom in tested if isinstance(atom, Setting)), None)


def is_reserialised(check: Verify) -> bool:
    atoms = sources(check.payload)
    return any(isinstance(a, Payload) for a in atoms) and not any(
        isinstance(a, Body) for a in atoms
    )
