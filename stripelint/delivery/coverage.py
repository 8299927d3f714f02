"""What the analysis saw and what it did not, so that silence is not taken for safety."""

import itertools
from collections.abc import Iterator

from stripelint.delivery import gaps, money, verdicts
from stripelint.delivery import secrets as known
from stripelint.delivery.integration import Integration
from stripelint.delivery.verdicts import Hazard, Status
from stripelint.findings import Coverage, Handler
from stripelint.graph.entries import Entry, Role
from stripelint.graph.steps import Verify


def handlers(integration: Integration) -> Iterator[Handler]:
    workers = [entry for entry in integration.webhooks if entry.role is Role.WORKER]
    # A worker is the far end of some handler's queue, unless no handler was found at all.
    routes = [entry for entry in integration.webhooks if entry not in workers]
    unlinked = [
        f"{each.path}:{each.site.line}: what hands events to `{each.site.function}` was not found"
        for each in (workers if routes else ())
    ]
    for entry in sorted(routes or workers, key=lambda each: each.site):
        flows = integration.flows_of[entry]
        yield Handler(
            path=entry.path,
            function=entry.site.function,
            line=entry.site.line,
            events=tuple(sorted({name for flow in flows for name in flow.names})),
            undecided=tuple(dict.fromkeys((*_undecided(integration, entry), *unlinked))),
            rests_on=frozenset(path for flow in flows for path in flow.files),
        )


def _undecided(integration: Integration, entry: Entry) -> Iterator[str]:
    if entry.role not in (Role.ROUTE, Role.RECEIVER):
        yield "the route that calls it was not found"
    found = [gap for flow in integration.flows_of[entry] for gap in integration.gaps(flow)]
    for gap in sorted(found, key=lambda each: not gaps.hides_work(each)):
        yield f"{gap.site.path}:{gap.site.line}: {gaps.describe(gap)}"
    for flow, hazard in itertools.product(integration.flows_of[entry], Hazard):
        # One that the checks have not left has crashed, which is reported as that.
        verdict = integration.verdicts.get((flow, hazard))
        if verdict and verdicts.spent(flow) in verdict.met and verdict.status is not Status.BROKEN:
            yield verdicts.TOO_MANY_STATES


def totals(services: list[Integration]) -> Coverage:
    calls = (call for each in services for _, call in each.calls)
    lost = (gap for each in services for flow in each.deliveries for gap in each.gaps(flow))
    return Coverage(
        stripe_files=len({path for each in services for path in each.stripe_files}),
        money_calls=len({call.site for call in calls if money.moves_money(call)}),
        unresolved_calls=len({gap.site for gap in lost}),
    )


def secrets(integration: Integration) -> frozenset[str]:
    return frozenset(
        secret.text
        for flow in integration.flows
        for verify in flow.of(Verify)
        if verify.secret
        for secret in known.written(verify.secret)
        if secret.text
    )
