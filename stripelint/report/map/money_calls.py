"""Each call that moves money, and its key."""

from collections.abc import Iterable, Iterator

from stripelint.delivery import money, provenance
from stripelint.delivery.flows import Flow
from stripelint.delivery.integration import Integration
from stripelint.findings import Finding, one_per_cause
from stripelint.graph.steps import Effect, StripeCall, Unresolved
from stripelint.graph.values import (
    ClientInput,
    Const,
    Fresh,
    Payload,
    Result,
    Setting,
    Site,
    Term,
    Unknown,
    Value,
    options,
    sources,
)
from stripelint.libraries.stores import rows
from stripelint.report.map import marks
from stripelint.report.map.attribution import KEY_RULES
from stripelint.report.map.data import Mark, MoneyCall


def find(
    integration: Integration, accounts: Iterable[Finding]
) -> Iterator[tuple[MoneyCall, set[str]]]:
    """The calls in order of place, each with the files that its mark rests on."""
    by_site: dict[Site, list[tuple[Flow, StripeCall]]] = {}
    for flow, call in integration.calls:
        if money.moves_money(call):
            by_site.setdefault(call.site, []).append((flow, call))
    findings = [each for each in accounts if each.code in KEY_RULES]
    for site, seen in sorted(by_site.items()):
        # A wrapper's own flow knows its key only as a parameter. Those of its callers know more.
        told = [(flow, call) for flow, call in seen if not _is_left_open(call)] or seen
        own = one_per_cause(f for f in findings if (f.path, f.line, f.column) == site[:3])
        keys = (_spell(key) for _, call in told if call.key for key in options(call.key))
        entry = MoneyCall(
            method=seen[0][1].method.name,
            function=site.function,
            path=site.path,
            line=site.line,
            keys=tuple(sorted(set(keys))),
            mark=marks.worst([*map(marks.of_finding, own), *(_mark(*t) for t in told)]),
        )
        yield entry, {path for flow, _ in seen for path in flow.files}


def _is_left_open(call: StripeCall) -> bool:
    deciding = options(call.key) if call.key else call.hidden
    return any(
        isinstance(each, Unknown) and each.is_parameter and not each.path for each in deciding
    )


def _mark(flow: Flow, call: StripeCall) -> Mark:
    if _is_left_open(call):
        return marks.unknown(call.site, "The key is up to a caller that was not found.")
    if call.key is None:
        return marks.unknown(call.site, "No key is in view, though the arguments may hold one.")
    if any(isinstance(each, Const) and not each.value for each in options(call.key)):
        return marks.unknown(call.site, "On some paths the key is empty.")
    atoms = sources(call.key)
    for step in (atom.step for atom in atoms if isinstance(atom, Result)):
        if isinstance(step, Unresolved):
            return marks.unknown(step.site, f"The key comes from `{step.name}`, not followed.")
    if flow.run.fuel <= 0 or not (atoms or isinstance(call.key, Const)):
        return marks.unknown(call.site, "What goes into the key could not be followed.")
    if provenance.varies(call.key):
        return marks.unknown(call.site, "The key is made afresh, so only some retries reuse it.")
    return marks.safe(call.site, "A retry sends the same key.")


def _spell(key: Value) -> str:
    """A key as a template, such as `refund-{Order.id}`."""
    if isinstance(key, Const):
        return str(key.value)
    if isinstance(key, Term) and key.op == "text":
        return "".join(map(_spell, key.args))
    parts = dict.fromkeys(filter(None, map(_name, sources(key))))
    return "{" + (", ".join(parts) or "?") + "}"


def _name(atom: Value) -> str:
    parts: tuple[str, ...]
    match atom:
        case Payload():
            parts = ("event", *atom.path)
        case Result(step=Effect()):
            resource, column = rows.locate(atom)
            parts = (resource.label, column)
        case Result(step=StripeCall() as call):
            parts = (call.method.returns or "", *atom.path)
        case Result(step=Unresolved() as step):
            parts = (f"{step.name}()", *atom.path)
        case Unknown():
            parts = (atom.name, *atom.path)
        case ClientInput() | Setting():
            parts = (atom.name,)
        case Fresh():
            parts = (f"{atom.call.rpartition('.')[2]}()",)
        case _:
            parts = ()
    return ".".join(part for part in parts if part and not part.startswith("$"))
