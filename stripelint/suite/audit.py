"""For each handler and each case that applies to it, the tests that cover it."""

from collections.abc import Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from stripelint.delivery.integration import Integration
from stripelint.graph.entries import Entry, Role
from stripelint.graph.values import Site
from stripelint.suite import by_hand, by_kit, cases, collection
from stripelint.suite.addresses import Address, Directory, address
from stripelint.suite.cases import Case, Stake
from stripelint.suite.leads import Leads
from stripelint.suite.names import Sources


@dataclass(frozen=True, slots=True)
class Verdict:
    entry: Entry
    case: Case
    stake: Stake
    tests: tuple[Site, ...]
    doubt: str
    """Why the lack of a test is not certain, or why the case may not apply."""
    files: frozenset[str]
    """All that it rests on, beside the handler's code. Any test file may have held the test."""


def handlers(integration: Integration) -> list[Entry]:
    """A worker is tested as part of the handler that feeds it, if there is one."""
    entries = sorted(integration.webhooks, key=lambda each: each.site)
    return [each for each in entries if each.role is not Role.WORKER] or entries


_audited: WeakKeyDictionary[Integration, list[Verdict]] = WeakKeyDictionary()


def audit(integration: Integration) -> list[Verdict]:
    """The rules and the map both ask, and the tests are read once."""
    if integration not in _audited:
        _audited[integration] = _audit(integration)
    return _audited[integration]


def _audit(integration: Integration) -> list[Verdict]:
    stakes = {entry: cases.stakes(integration, entry) for entry in handlers(integration)}
    if not any(stakes.values()):
        return []
    program = integration.program
    sources = Sources(program)
    found: dict[tuple[Entry, Case], dict[Site, None]] = {}
    unread: list[str] = []
    for each, case, site in _covered(integration, sources, unread) if sources.tests else ():
        found.setdefault((each.entry, case), {})[site] = None
    unread += sorted(sources.tests.intersection(program.failures))
    doubt = f"`{unread[0]}` was not read to the end, and may hold the test." if unread else ""
    files = sources.tests | sources.opened
    return [
        Verdict(
            entry,
            case,
            stake,
            tuple(found.get((entry, case), ())),
            stake.doubt or doubt,
            files | stake.files,
        )
        for entry, applying in stakes.items()
        for case, stake in applying.items()
    ]


def _covered(
    integration: Integration, sources: Sources, unread: list[str]
) -> Iterator[tuple[Address, Case, Site]]:
    addresses = [address(integration, entry) for entry in handlers(integration)]
    directory, leads = Directory(addresses), Leads(sources, addresses)
    for test in leads.tests():
        for trial in collection.trials(sources, test):
            pairs = [*by_hand.covered(trial, directory), *by_kit.covered(trial, directory)]
            if trial.interpreter.fuel <= 0:
                unread.append(test.path)
            if not trial.interpreter.is_cut_short:
                yield from ((each, case, test.site) for each, case in pairs)
    unread += leads.unread
