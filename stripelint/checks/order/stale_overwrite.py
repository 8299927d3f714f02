"""A late event undoes what a newer one wrote."""

from collections.abc import Iterator

from stripelint.checks.rule import Rule
from stripelint.delivery import judging, late_events, locations, work
from stripelint.delivery.integration import Integration
from stripelint.delivery.late_events import Late
from stripelint.delivery.verdicts import Hazard
from stripelint.findings import Finding, Severity

RULE = Rule("PAY401", "stale-overwrite", Severity.ERROR)


def check(integration: Integration) -> Iterator[Finding]:
    for flow in integration.deliveries:
        for overwrite in judging.verdict(integration, flow, Hazard.REORDERED).broken_by(
            late_events.Overwrite
        ):
            effect, event = overwrite.step, overwrite.event
            target = f"`{work.column_label(effect, overwrite.column)}`"
            if overwrite.late is Late.WAIT:
                message = f"A late `{event}` overwrites {target} after the payment has succeeded."
                cure = "write this only if that copy is still unpaid"
                sequence = [
                    f"A payment is under way, and `{event}` is held up.",
                    "The payment succeeds, and its event is handled.",
                    f"The first event arrives, and {target} says that it is still waiting.",
                ]
            elif overwrite.late is Late.FAILURE:
                message = f"A late `{event}` overwrites {target} after the payment has succeeded."
                cure = (
                    "record the failure only if that copy's `status` says that it is still unpaid"
                )
                sequence = [
                    f"A payment attempt fails, and `{event}` is held up.",
                    "The next attempt succeeds, and its event is handled.",
                    f"The failure arrives, and {target} says that it is unpaid.",
                ]
            elif overwrite.late is Late.ARRIVAL:
                message = f"A late `{event}` overwrites {target} after the money has come back."
                cure = "write the `status` of that copy"
                sequence = [
                    f"The money is sent, and `{event}` is held up.",
                    "The bank sends it back, and that event is handled.",
                    f"The first event arrives, and {target} says that the money is there.",
                ]
            else:
                message = f"A late `{event}` overwrites {target} with an old snapshot."
                cure = "write all that follows from that copy, whatever its status"
                sequence = [
                    f"The object changes twice in Stripe, and the first `{event}` is held up.",
                    "The event for the second change arrives and is applied.",
                    f"The first arrives, and puts {target} back as it was.",
                ]
            spared = late_events.sound_writes(overwrite, integration.deliveries)
            yield RULE.finding(
                locations.with_object(flow, effect, overwrite.column, spared=spared),
                message,
                flow=flow,
                through=effect,
                evidence=[(effect.site, f"writes {target}")],
                sequence=sequence,
                fix=(
                    f"Lock the row, retrieve the {overwrite.subject} from Stripe, and {cure}. "
                    "The event's `created` is no sure guide, as seconds tie."
                ),
                doubt=overwrite.doubt,
                is_guess=overwrite.undoes_payment,
                # One re-fetch cures every write of a branch.
                cause=RULE.cause(flow),
            )
