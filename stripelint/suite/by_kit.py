"""What a test puts a handler through with `stripelint.testing`."""

from collections.abc import Iterator

from stripelint.suite import operations
from stripelint.suite.addresses import Address, Directory
from stripelint.suite.cases import Case
from stripelint.suite.collection import Trial
from stripelint.suite.values import (
    Arguments,
    Call,
    Const,
    Fact,
    Outside,
    Value,
    facts_of,
    said,
)

_KIT = "stripelint.testing."
_ADVERSARIES = {
    "FORGED": Case.FORGERY,
    **dict.fromkeys(("DUPLICATED", "CONCURRENT"), Case.DUPLICATE),
    "REORDERED": Case.ORDER,
    **dict.fromkeys(("FAILED_WRITE", "FAILED_CALL", "LOST_RESPONSE"), Case.FAILURE),
}
_CHECKS = ("check", "check_async")
_SIGNED = frozenset([Fact("name", "Stripe-Signature")])


def covered(trial: Trial, directory: Directory) -> list[tuple[Address, Case]]:
    found = []
    calls = [call for call in trial.interpreter.calls if _is_kit(call.callee)]
    for call in calls:
        harness = call.callee.base
        if call.callee.last in _CHECKS and harness and harness.arguments:
            targets = _targets(trial, harness.arguments, directory)
            found += [(each, case) for each in targets for case in _cases(call)]
    # The kit calls these back, so a gap in any of them fails the test.
    for call in calls if found else ():
        for callback in _callbacks(call):
            trial.interpreter.call(callback, Arguments())
    return [] if trial.interpreter.is_cut_short else found


def _is_kit(value: Outside) -> bool:
    return value.name.startswith(_KIT) or any(
        name.startswith(f"{_KIT}Story") for name in said(value.facts, "name")
    )


def _targets(trial: Trial, harness: Arguments, directory: Directory) -> list[Address]:
    app, url = harness.get(0, "app"), harness.get(1, "path")
    if app is None or isinstance(app, Const):
        return []
    if url and not (isinstance(url, Const) and url.value is None):
        return directory.at(url, _SIGNED, facts_of(app), trial.test.path)
    calls = trial.interpreter.calls
    start = len(calls)
    trial.interpreter.call(app, Arguments([Outside("body"), Outside("headers", _SIGNED)]))
    arrivals = [
        each for call in calls[start:] for each in directory.arrivals(call, trial.test.path)
    ]
    del calls[start:]
    # A function that could not be followed delivers somewhere, or the kit would fail the test.
    return [each.address for each in arrivals] or list(directory.addresses)


def _cases(check: Call) -> set[Case]:
    story, adversaries = check.arguments.get(0, "story"), check.arguments.positional[1:]
    named = {name.rpartition(".")[2] for name in said(facts_of(*adversaries), "name")}
    cases = {case for name, case in _ADVERSARIES.items() if name in named}
    replay = check.arguments.get(None, "replay")
    if not cases and not (isinstance(replay, Const) and replay.value):
        cases = set(_ADVERSARIES.values())
    steps = [name for name in said(facts_of(story), "name") if name.startswith(f"{_KIT}Story")]
    if not steps or any("delayed_payment" in name for name in steps):
        cases.add(Case.DELAY)
    return cases


def _callbacks(call: Call) -> Iterator[Value]:
    arguments = call.arguments
    if call.callee.last == "Harness":
        yield from filter(None, (arguments.get(None, name) for name in ("reset", "observe")))
        if invariants := arguments.get(None, "invariants"):
            yield from operations.elements(invariants)
    elif call.callee.last not in _CHECKS and (start := arguments.get(0, "start", "action")):
        yield start
