"""Runs the checks on a service, and says what was covered."""

from dataclasses import replace

from stripelint.checks.amounts import (
    client_set_amount,
    deleted_account_still_billed,
    first_page_only,
    fulfils_on_redirect,
    missing_connected_account,
    replayable_payment,
    second_subscription,
    sync_skips_cancelled,
    truncated_amount,
    zero_decimal_amount,
)
from stripelint.checks.api import (
    field_not_there,
    metadata_never_set,
    no_snapshot,
    object_used_as_dict,
    removed_api,
    removed_field,
    unknown_event_type,
    unknown_status,
)
from stripelint.checks.coverage import undecided_handler
from stripelint.checks.duplicates import (
    cumulative_refund,
    double_fulfilment,
    marked_before_done,
    non_idempotent_handler,
    racy_dedupe,
    volatile_dedupe,
)
from stripelint.checks.failures import (
    acknowledged_before_durable,
    partial_commit,
    swallowed_failure,
    timeout_as_decline,
)
from stripelint.checks.forgery import (
    blocked_webhook,
    bypassable_verification,
    exposed_secret,
    guessable_secret,
    reserialized_body,
    unverified_webhook,
    weak_signature_check,
)
from stripelint.checks.keys import (
    misplaced_key,
    missing_idempotency_key,
    per_attempt_key,
    shared_key,
)
from stripelint.checks.order import (
    assumes_earlier_event,
    cancels_wrong_subscription,
    delayed_payment_never_fulfilled,
    fulfils_unpaid_session,
    grants_on_any_invoice,
    invoice_period_as_expiry,
    stale_overwrite,
)
from stripelint.delivery import coverage
from stripelint.delivery.integration import Integration
from stripelint.engine.services import Group, Judged
from stripelint.entrypoints.survey import Survey
from stripelint.findings import Analysis, Finding

CHECKS = {
    Group.DELIVERIES: (
        undecided_handler.check,
        unverified_webhook.check,
        bypassable_verification.check,
        non_idempotent_handler.check,
        racy_dedupe.check,
        volatile_dedupe.check,
        marked_before_done.check,
        double_fulfilment.check,
        stale_overwrite.check,
        assumes_earlier_event.check,
        cancels_wrong_subscription.check,
        swallowed_failure.check,
        acknowledged_before_durable.check,
        partial_commit.check,
    ),
    Group.VALUES: (
        guessable_secret.check,
        reserialized_body.check,
        weak_signature_check.check,
        blocked_webhook.check,
        exposed_secret.check,
        misplaced_key.check,
        missing_idempotency_key.check,
        per_attempt_key.check,
        shared_key.check,
        cumulative_refund.check,
        fulfils_unpaid_session.check,
        delayed_payment_never_fulfilled.check,
        invoice_period_as_expiry.check,
        grants_on_any_invoice.check,
        timeout_as_decline.check,
        fulfils_on_redirect.check,
        client_set_amount.check,
        first_page_only.check,
        truncated_amount.check,
        zero_decimal_amount.check,
        replayable_payment.check,
        missing_connected_account.check,
        second_subscription.check,
        deleted_account_still_billed.check,
        sync_skips_cancelled.check,
        metadata_never_set.check,
    ),
    Group.API: (
        unknown_event_type.check,
        removed_field.check,
        no_snapshot.check,
        object_used_as_dict.check,
        removed_api.check,
        field_not_there.check,
        unknown_status.check,
    ),
}


def judge(survey: Survey, group: Group) -> Judged:
    """The deliveries' group also speaks for the handlers."""
    integration, earlier = Integration(survey), len(survey.errors)
    findings: list[Finding] = []
    for check in CHECKS[group]:
        rule = check.__module__.rpartition(".")[2]
        with survey.containing_errors(".", f"the {rule} check"):
            findings.extend(check(integration))
    if group is Group.DELIVERIES and integration.declarations.reads_tests:
        from stripelint.checks.tests import suite_rules

        with survey.containing_errors(".", "the reading of the tests"):
            findings.extend(suite_rules.check(integration))
    analysis = Analysis(findings=tuple(dict.fromkeys(findings)), errors=(*survey.errors[earlier:],))
    if group is Group.DELIVERIES:
        analysis = replace(
            analysis,
            handlers=tuple(coverage.handlers(integration)),
            coverage=coverage.totals([integration]),
            secrets=coverage.secrets(integration),
        )
    return Judged(analysis, integration)
