"""Each of Stripe's writes is classified, so one that a new SDK adds cannot move money unseen.

Those that a rule acts on are in `payments`. The rest are here, as read from the SDK's docstrings.
A DELETE does nothing the second time, and a test helper moves no real money.
"""

import json
from collections import Counter
from pathlib import Path

from stripelint.libraries.stripe import payments, stripe_api


def _methods(text):
    """From `Resource: method method Resource: method`."""
    found = []
    for word in text.split():
        if word.endswith(":"):
            resource = word[:-1]
        else:
            found.append(f"{resource}.{word}")
    return found


# Money may move or be owed, but a second request finds the object already in that state.
MOVES_BY_STATE = _methods("""
    billing.CreditGrant: expire void_grant billing.MeterEventAdjustment: create
    climate.Order: cancel CreditNote: void_credit_note Dispute: close Invoice: attach_payment
    void_invoice mark_uncollectible issuing.Authorization: approve
    PaymentIntent: increment_authorization cancel Payout: cancel Refund: cancel
    Subscription: migrate pause resume SubscriptionItem: create modify SubscriptionSchedule: cancel
    terminal.Reader: confirm_payment_intent process_payment_intent Topup: cancel
    treasury.FinancialAccount: close treasury.InboundTransfer: cancel
    treasury.OutboundPayment: cancel treasury.OutboundTransfer: cancel
    v2.billing.meter_event_adjustments: create v2.money_management.outbound_payments: cancel
    v2.money_management.payout_intents: cancel
""")

# A second request leaves a spare object, which moves no money by itself.
MAKES_AN_OBJECT = _methods("""
    Account: create create_external_account create_login_link create_person AccountLink: create
    AccountSession: create ApplePayDomain: create apps.Install: create billing.Alert: create
    billing.FeedbackOption: create billing.Meter: create billing_portal.Configuration: create
    billing_portal.Session: create checkout.Session: create Coupon: create Customer: create
    create_source create_tax_id CustomerSession: create entitlements.Feature: create
    EphemeralKey: create File: create FileLink: create financial_connections.Session: create
    forwarding.Request: create identity.VerificationSession: create issuing.Card: create
    issuing.Cardholder: create issuing.Dispute: create issuing.PersonalizationDesign: create
    PaymentLink: create PaymentMethod: create PaymentMethodConfiguration: create
    PaymentMethodDomain: create PaymentRecord: report_payment report_payment_attempt report_refund
    Plan: create Price: create Product: create product_catalog.TrialOffer: create
    PromotionCode: create radar.PaymentEvaluation: create radar.ValueList: create
    radar.ValueListItem: create reporting.ReportRun: create SetupIntent: create ShippingRate: create
    Source: create tax.Calculation: create tax.Location: create tax.Registration: create
    TaxId: create TaxRate: create terminal.Configuration: create terminal.ConnectionToken: create
    terminal.DeployPlan: create terminal.DeviceAsset: create terminal.DeviceAssetVersion: create
    terminal.DeviceDeployGroup: create terminal.Location: create terminal.OnboardingLink: create
    terminal.Reader: create three_d_secure.Authentication: create Token: create
    treasury.FinancialAccount: create v2.billing.meter_event_session: create
    v2.commerce.product_catalog.imports: create v2.core.account_links: create
    v2.core.account_tokens: create v2.core.accounts: create v2.core.accounts.person_tokens: create
    v2.core.accounts.persons: create v2.core.claimable_sandboxes: create
    v2.core.event_destinations: create v2.core.vault.gb_bank_accounts: create
    v2.core.vault.us_bank_accounts: create v2.money_management.financial_addresses: create
    v2.money_management.outbound_setup_intents: create
    v2.money_management.recipient_verifications: create v2.signals.account_activities: create
    v2.signals.account_evaluations: create WebhookEndpoint: create
""")

# A second request sets the same values, or is refused.
SETS_VALUES = _methods("""
    Account: modify modify_capability modify_external_account modify_person reject unreject
    ApplicationFee: modify_refund apps.Install: modify uninstall apps.Secret: create delete_where
    BalanceSettings: modify billing.Alert: activate archive deactivate billing.CreditGrant: modify
    billing.FeedbackOption: modify deactivate billing.Meter: modify deactivate reactivate
    billing_portal.Configuration: modify Charge: modify checkout.Session: modify expire
    climate.Order: modify Coupon: modify CreditNote: modify Customer: modify
    modify_balance_transaction modify_cash_balance create_funding_instructions modify_source
    customers.payment_sources: verify Dispute: modify entitlements.Feature: modify FileLink: modify
    financial_connections.Account: disconnect refresh_account subscribe unsubscribe
    identity.VerificationSession: modify cancel redact Invoice: create_preview modify remove_lines
    update_lines InvoiceItem: modify InvoiceLineItem: modify InvoiceRenderingTemplate: archive
    unarchive issuing.Authorization: modify decline issuing.Card: modify issuing.Cardholder: modify
    issuing.Dispute: modify submit issuing.PersonalizationDesign: modify issuing.Token: modify
    issuing.Transaction: modify PaymentIntent: modify verify_microdeposits PaymentLink: modify
    PaymentMethod: modify attach detach PaymentMethodConfiguration: modify
    PaymentMethodDomain: modify validate PaymentRecord: report_payment_attempt_canceled
    report_payment_attempt_failed report_payment_attempt_guaranteed
    report_payment_attempt_informational Payout: modify Plan: modify Price: modify Product: modify
    create_feature product_catalog.TrialOffer: modify PromotionCode: modify Quote: modify cancel
    finalize_quote radar.ValueList: modify Refund: modify Review: approve SetupIntent: modify cancel
    confirm verify_microdeposits ShippingRate: modify Source: modify verify
    SubscriptionSchedule: modify release tax.Registration: modify tax.Settings: modify
    tax.Transaction: create_from_calculation create_reversal TaxRate: modify
    terminal.Configuration: modify terminal.DeployPlan: activate advance pause
    terminal.DeviceAsset: archive unarchive terminal.DeviceAssetVersion: modify archive unarchive
    terminal.DeviceDeployGroup: modify terminal.Location: modify terminal.Reader: modify
    cancel_action collect_inputs collect_payment_method process_setup_intent set_reader_display
    three_d_secure.Authentication: cancel submit Topup: modify Transfer: modify modify_reversal
    treasury.FinancialAccount: modify update_features v2.core.accounts: update close reject unreject
    v2.core.accounts.persons: update v2.core.claimable_sandboxes: renew_onboarding_link
    v2.core.event_destinations: update disable enable ping v2.core.vault.gb_bank_accounts: archive
    unarchive v2.core.vault.us_bank_accounts: update archive confirm_microdeposits
    send_microdeposits unarchive v2.money_management.financial_accounts: update
    v2.money_management.outbound_setup_intents: update cancel
    v2.money_management.payout_intents: update refresh_fx_quote refresh_recipient_verification
    v2.money_management.payout_methods: archive unarchive
    v2.money_management.recipient_verifications: acknowledge
    v2.money_management.transactions: update refresh_regulatory_receipt WebhookEndpoint: modify
""")


def test_every_write_is_classified_once():
    endpoints = json.loads(Path(stripe_api.__file__).with_suffix(".json").read_bytes())["endpoints"]
    posts = [row[0] for endpoint, row in endpoints.items() if endpoint.startswith("post ")]
    # A capture is in both, since its parameters say whether there can be another.
    judged = {*payments.MOVES_MONEY, *payments.COLLECTS, *payments.ISSUES}
    classified = Counter([*judged, *MOVES_BY_STATE, *MAKES_AN_OBJECT, *SETS_VALUES])
    assert classified == Counter(name for name in posts if "test_helpers" not in name)


def test_the_conditions_are_on_calls_that_move_money():
    conditional = {*payments.NEEDS_PARAMETER, *payments.DEFUSED_BY, *payments.ONCE_WITH}
    assert {*conditional, *payments.WHOLE_WITHOUT_AMOUNT} <= payments.MOVES_MONEY.keys()
