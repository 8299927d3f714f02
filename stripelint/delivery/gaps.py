"""The gaps that bear on a handler's verdict. The summary, the map and PAY003 all read these."""

from stripelint.declarations import Declarations
from stripelint.delivery import provenance
from stripelint.delivery.flows import Flow
from stripelint.graph.steps import Cause, Effect, Gap, StripeCall
from stripelint.graph.values import (
    ELEMENT,
    LOST_CODE,
    Atom,
    Body,
    Header,
    Payload,
    Request,
    Result,
    Site,
)
from stripelint.libraries import inert


def of(flow: Flow, declarations: Declarations) -> list[Gap]:
    """The first of each, in order. A library can do harm only with what it is given."""
    found: dict[tuple[Site, str], Gap] = {}
    for gap in flow.of(Gap):
        is_declared = gap.cause is Cause.READER and gap.name in declarations.consumed_elsewhere
        if not is_declared and _may_matter(gap):
            found.setdefault((gap.site, gap.name), gap)
    for each in (effect for effect in flow.of(Effect) if effect.caveat):
        name = each.resource.label or each.store
        gap = Gap(site=each.site, cause=Cause.STATEMENT, name=name, args=(), caveat=each.caveat)
        found.setdefault((gap.site, name), gap)
    return list(found.values())


def _may_matter(gap: Gap) -> bool:
    if gap.cause not in (Cause.LIBRARY, Cause.STATEMENT):
        return True
    return not inert.changes_nothing(gap.name) and (
        gap.cause is Cause.STATEMENT or _is_given_data(gap)
    )


def _is_given_data(gap: Gap) -> bool:
    return any(
        isinstance(atom, Payload | Body | Header | Request)
        or (isinstance(atom, Result) and not isinstance(atom.step, Gap))
        for atom in provenance.inputs(gap)
    )


def hides_work(gap: Gap) -> bool:
    """Whether the event goes where the handler's work may be done, and is not followed."""
    if gap.cause in (Cause.LIBRARY, Cause.STATEMENT):
        return False
    is_picked_for_it = any(each is LOST_CODE for each in gap.args)
    return (
        gap.cause is Cause.READER
        or is_picked_for_it
        or any(map(_is_of_payment, provenance.inputs(gap)))
    )


def _is_of_payment(atom: Atom) -> bool:
    """The event, or what it led to. A row counts if it was looked up by the event's data."""
    if not isinstance(atom, Result):
        return isinstance(atom, Payload | Body)
    if isinstance(atom.step, Effect) and atom.path in ((), (ELEMENT,)):
        return any(map(provenance.event_paths, provenance.keys(atom.step)))
    return isinstance(atom.step, StripeCall)


def describe(gap: Gap) -> str:
    name = f"`{gap.name}`"
    if gap.caveat:
        return f"{name} {gap.caveat.value}"
    return {
        Cause.CALLEE: f"{name} could not be followed",
        Cause.LIBRARY: f"what {name} does is not known",
        Cause.STATEMENT: f"what {name} sends to the store could not be read",
        Cause.READER: f"what takes the event out of {name} was not found",
        Cause.BUDGET: f"{name} lies beyond the analysis budget",
    }[gap.cause]
