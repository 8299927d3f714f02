"""Guesses from the names that a project chose. Nothing else in the analysis reads those.

A guess may lower the confidence of a finding, or add one. It never erases an effect.
"""

import functools
import re

_BOUNDARY = re.compile(r"(?i:e2e)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


@functools.lru_cache(maxsize=8192)
def words(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _BOUNDARY.findall(name))


@functools.lru_cache(maxsize=8192)
def _has(name: str, vocabulary: str) -> bool:
    return not words(name).isdisjoint(vocabulary.split())


@functools.lru_cache(maxsize=8192)
def sends_mail(function: str) -> bool:
    return _has(function, "notify") or (
        _has(function, "send deliver dispatch queue enqueue")
        and _has(function, "mail email emails sms receipt notification confirmation")
    )


def is_time_to_live(attribute: str) -> bool:
    """When DynamoDB may delete an item, as opposed to when a lock on it ends."""
    is_end = _has(attribute, "ttl expire expires expiry expiration")
    return is_end and not _has(attribute, "lock lease progress")


def is_side_record(resource: str) -> bool:
    """A table of logs or statistics, where a repeated or lost row harms nobody."""
    return _has(
        resource,
        "log logs audit audits activity activities analytics metric metrics stat stats statistics "
        "telemetry trail journal tracking notification notifications alert alerts email emails "
        "message messages cart carts",
    ) or resource.lower().endswith(("log", "logs"))


def is_event_record(resource: str) -> bool:
    """A table that lists what has happened. The last noun tells: an `EventTicket` is a ticket."""
    filler = (
        "id ids key keys record records entry entries model table store status data processed "
        "seen handled received dedup dedupe idempotency receipt receipts attempt attempts"
    )
    nouns = [word for word in _BOUNDARY.findall(resource) if not _has(word, filler)]
    return bool(nouns) and mentions_events(nouns[-1])


def mentions_events(resource: str) -> bool:
    return _has(resource, "event events webhook webhooks trigger inbox delivery deliveries")


def is_undo(name: str) -> bool:
    """A file, function or variable that takes a migration back."""
    return _has(name, "down downgrade undo rollback rollbacks revert reverse backward backwards")


def is_outbox(resource: str) -> bool:
    return _has(resource, "outbox")


def names_topic(column: str) -> bool:
    """A column that says what kind of message a row holds."""
    return _has(column, "topic type kind name subject")


def names_sender(column: str) -> bool:
    """A column that says whose event a row holds, in a table that several services write to."""
    return _has(column, "provider source gateway vendor origin processor psp")


def is_session_record(resource: str) -> bool:
    return _has(resource, "session sessions")


@functools.lru_cache(maxsize=8192)
def is_side_work(function: str) -> bool:
    return sends_mail(function) or _has(
        function, "log audit track analytics metric metrics cleanup alert notification email mail"
    )


def is_bookkeeping(column: str) -> bool:
    """A column that counts deliveries or notes when a row was touched."""
    return _has(column, "attempt attempts retry retries version tries") or column.lower() in (
        *("updated", "updated_at", "updatedat", "modified", "modified_at", "last_updated"),
    )


def holds_state(column: str) -> bool:
    """A column that says whether something is paid for, or what the customer is entitled to."""
    return not _has(column, "id at date time reason error message count amount") and _has(
        column,
        "status state plan tier active paid premium pro delinquent subscribed failed "
        "enabled access role level suspended due vip member membership",
    )


def is_failure_state(text: str) -> bool:
    return _has(
        text,
        "failed failure fail declined error errored canceled cancelled due unpaid rejected "
        "suspended inactive free delinquent expired void refunded",
    )


def is_granted_state(text: str) -> bool:
    return not _has(text, "not un") and _has(
        text,
        "paid succeeded success successful complete completed active confirmed premium pro "
        "fulfilled vip subscribed",
    )


def is_balance(column: str) -> bool:
    return _has(column, "credit credits balance coins tokens points quota wallet")


def is_stored_value(resource: str) -> bool:
    """A table whose rows are each worth some money."""
    return is_balance(resource) or _has(resource, "voucher vouchers giftcard certificate")


def is_allowance(name: str) -> bool:
    """What a plan gives for each period, as opposed to the size of that gift."""
    return (is_balance(name) or _has(name, "remaining left allowance available")) and not _has(
        name, "limit max monthly per at date id is used storage seat seats"
    )


def is_usage(column: str) -> bool:
    return _has(column, "used usage consumed") or {"this", "month"} <= words(column)


def counts_failures(column: str) -> bool:
    return is_bookkeeping(column) or _has(
        column, "failed failure failures error errors dunning overdue missed reminders grace due"
    )


def is_quantity(column: str) -> bool:
    return is_balance(column) or _has(column, "amount delta quantity")


def counts_goods(name: str) -> bool:
    goods = "quantity qty count seats units tickets credits coins points tokens"
    return _has(name, f"{goods} minutes hours nights days weeks months") and not is_amount(name)


def is_ledger(resource: str) -> bool:
    """A table whose rows are added up."""
    return _has(resource, "ledger entry entries transaction transactions refund refunds")


def is_about_past_billing(name: str) -> bool:
    return _has(
        name,
        "invoice invoices invoiced billed charged settled usage meter meters metered last previous "
        "payment payments",
    )


def is_expiry(column: str) -> bool:
    """A date that looks ahead, to the end of access or to the next renewal."""
    return _has(
        column, "expires expiry expiration expire valid access active renews renewal next current"
    )


def is_person(relation: str) -> bool:
    return _has(relation, "member subscriber")


def holds_several(column: str) -> bool:
    return _has(column, "subs subscriptions ids")


def checks_password(function: str) -> bool:
    return _has(function, "password authenticate perm permission permissions")


def is_catalogue(resource: str) -> bool:
    """A table of what is on sale, which says nothing about any one customer."""
    return _is_only(
        resource,
        "plan plans tier tiers price prices pricing product products package packages",
        "subscription stripe billing membership",
    )


def is_about_subscription(name: str) -> bool:
    return not _has(name, "customer price") and _has(
        name,
        "subscription subscriptions subscribed subscriber sub plan tier premium pro paid member "
        "membership entitlement billing cancel",
    )


def is_stripe_secret(setting: str) -> bool:
    return (
        _has(setting, "stripe")
        and (_has(setting, "secret whsec sk private") or {"api", "key"} <= words(setting))
        and not _has(setting, "publishable public pub pk test client name arn id path file")
    )


def is_debug_flag(setting: str) -> bool:
    return _has(setting, "debug testing dev development local mock sandbox pytest") or (
        _has(setting, "test") and not _has(setting, "secret key")
    )


def is_environment(setting: str) -> bool:
    return _has(setting, "env environment stage mode")


def _is_only(name: str, vocabulary: str, filler: str = "") -> bool:
    """Whether a name says nothing else: `local_settings` is local, and `local_market` a market."""
    rest = words(name) - {"py", *filler.split()}
    return bool(rest) and rest <= set(vocabulary.split())


def _in_folder(path: str, vocabulary: str) -> bool:
    return any(_is_only(name, vocabulary, "db data") for name in path.split("/")[:-1])


_DEVELOPMENT = "dev devstack development test tests testing local ci example sample mock e2e demo"
_SETTINGS = "settings setting config configs conf configuration"


def is_development_settings(path: str, cls: str = "") -> bool:
    """A settings module or configuration class that production does not use."""
    *folders, file = path.split("/")
    # In `settings/dev/base.py` the folder names the profile. In `demo/settings.py` it is the site.
    inner = folders[-1:] if any(_is_only(name, _SETTINGS) for name in folders[-2:-1]) else []
    filler = f"{_SETTINGS} base common default env app docker django flask"
    return any(_is_only(name, _DEVELOPMENT, filler) for name in (*inner, file, cls))


def is_development(path: str) -> bool:
    """A file that is there to try the service out."""
    return _in_folder(path, _DEVELOPMENT) or _has(path.rpartition("/")[2], _DEVELOPMENT)


def is_production(name: str) -> bool:
    return _has(name, "prod production live")


def is_settings_file(path: str) -> bool:
    return _has(path, _SETTINGS)


def is_return_route(text: str) -> bool:
    """A route that the customer's browser reaches after paying."""
    return is_thanks(text) or _has(text, "confirm return complete completed callback done")


def is_thanks(text: str) -> bool:
    return _has(
        text,
        "success successful thanks thank sucesso successo succes exito exitoso erfolg obrigado "
        "gracias grazie merci danke",
    )


def is_for_sale(text: str) -> bool:
    return is_balance(text) or _has(text, "plan tier premium pro vip order orders subscribed")


def is_amount(name: str) -> bool:
    return _has(name, "amount cents price total fee")


def is_count(name: str) -> bool:
    return is_balance(name) or _has(name, "quantity qty count number units seats")


_VOLUNTARY = (
    "donate donation donations donor tip tips topup top deposit wallet fund funds contribute "
    "contribution crowdfund pledge gift recharge balance"
)


def is_voluntary(name: str) -> bool:
    """A payment whose size the payer is meant to choose."""
    return _has(name, _VOLUNTARY)


def is_about_voluntary(path: str) -> bool:
    """A module for such payments, as `donations/views.py` is and `gift_shop/views.py` is not."""
    filler = "api app routes router views service services stripe payment payments up"
    return any(_is_only(name, _VOLUNTARY, filler) for name in path.split("/"))


def is_owner(name: str) -> bool:
    """Something that stands for a person or an account, and so outlives any one payment."""
    return _has(
        name, "user users customer customers account member org organization profile email seller"
    )


def is_group(name: str) -> bool:
    return _has(
        name,
        "org organization organizations organisation team teams workspace workspaces tenant "
        "tenants company companies",
    )


def is_tenant(name: str) -> bool:
    """A name that says no more than whose row this is."""
    return len(words(name)) == 1 and (is_group(name) or _has(name, "user account"))


def could_verify(function: str) -> bool:
    return _has(function, "verify verified validate signature signed authenticate auth construct")


def is_credential(header: str) -> bool:
    """A header by which browsers and API clients say who they are. Stripe sends none of them."""
    return not _has(header, "stripe idempotency agent") and _has(
        header,
        "authorization auth token key apikey ticket cookie session secret jwt csrf csrftoken user "
        "password origin referer",
    )


def checks_credential(function: str) -> bool:
    return could_verify(function) or _has(
        function, "valid check compare decode get find lookup load user session token"
    )


def could_deduplicate(function: str) -> bool:
    return _has(
        function,
        "idempotent idempotency dedupe dedup deduplicate once claim seen duplicate processed lock",
    )


def is_start_up(function: str) -> bool:
    return _has(
        function,
        "validate validator startup lifespan ready require required check app config settings",
    )


def is_replay(function: str) -> bool:
    return _has(
        function,
        "retry replay reprocess resend redeliver unprocessed unhandled pending sweep drain",
    )


def is_waiting_state(text: str) -> bool:
    return _has(
        text, "pending processing awaiting incomplete unpaid created review open new"
    ) or is_failure_state(text)


def is_entitlement(column: str) -> bool:
    return _has(column, "plan tier role level")


def is_dead_letter(resource: str) -> bool:
    return _has(resource, "failed failure failures dead retry retries outbox queue job jobs")


def is_decline(text: str) -> bool:
    return _has(text, "failed failure declined rejected unpaid due canceled cancelled")


def is_undecided(text: str) -> bool:
    return _has(text, "pending processing unknown uncertain unconfirmed review retry retrying open")


def is_owner_id(name: str) -> bool:
    rest = words(name) - {"id", "pk", "stripe", "current", "self", "request"}
    return len(rest) == 1 and is_owner(name)


def is_purchase(name: str) -> bool:
    """Something that is paid for once, as an order is and a concert is not."""
    return _has(
        name,
        "order invoice payment purchase sale booking reservation transaction charge checkout cart "
        "registration request job",
    )


def happens_once_per_customer(name: str) -> bool:
    return _has(name, "welcome signup onboarding trial first initial")


def is_for_staff(name: str) -> bool:
    return _has(name, "admin staff superuser superadmin") and not _has(name, "or")


def is_part_of_purchase(name: str) -> bool:
    """Something of which one payment pays for several."""
    return _has(name, "line item") and not is_refund(name)


def is_refund(name: str) -> bool:
    """`name` may be written as one word."""
    return any(word in name.lower() for word in ("refund", "return", "cancel", "reversal", "claim"))


def is_tooling(path: str) -> bool:
    """A file that people run by hand, rather than part of the service."""
    tools = "script scripts seed seeds fixtures factories factory alembic"
    return _in_folder(path, tools) or _has(path.rpartition("/")[2], tools)


def is_charged_amount(name: str) -> bool:
    is_scaled = _has(name, "total") and _has(name, "cents stripe minor unit")
    return (is_scaled or _has(name, "amount price")) and not _has(name, "percent pct ratio change")


def holds_settings(name: str) -> bool:
    return _has(name, "settings config secret secrets webhook")


def is_container(name: str) -> bool:
    """Something that is asked for a class, and gives an instance of it."""
    return _has(name, "container injector services svcs locator")


def is_middleware(name: str) -> bool:
    return _has(name, "middleware middlewares tween") or "before_" in name


def is_about_payment(name: str) -> bool:
    return _has(name, "payment payments pay checkout stripe billing subscription purchase")


def is_webhook(name: str) -> bool:
    return _has(name, "webhook webhooks hook hooks")


def names_version(name: str) -> bool:
    return _has(name, "version versions legacy acacia basil clover dahlia endive")


def is_link(resource: str) -> bool:
    """A table that mirrors an object of Stripe's, or ties one to an account."""
    return _has(resource, "stripe subscription subscriptions billing session sessions checkout")


def is_migration(path: str) -> bool:
    """One numbered step of a schema. An application may be called `migrations` too."""
    *folders, file = path.split("/")
    return "migrations" in folders and (file[:1].isdigit() or "versions" in folders)


def is_repair(path: str, function: str) -> bool:
    """Code that puts stored data right, by hand or on a schedule."""
    work = "backfill reconcile reconciliation repair merge migrate admin commands"
    return _in_folder(path, work) or _has(f"{path.rpartition('/')[2]} {function}", work)


def is_test_double(name: str) -> bool:
    return _has(name, "mock fake stub dummy noop null") or name.startswith("InMemory")


OTHER_SENDERS = frozenset(
    "github gitlab bitbucket paypal paddle shopify slack twilio sendgrid mailgun resend clerk "
    "telegram discord razorpay paystack adyen square coinbase".split()
)
"""Other services that send webhooks."""


def creates(method: str) -> bool:
    """`create_issue`, but not `create_signed_url`, whose result does no harm twice."""
    parts = method.split("_")
    return parts[0] == "create" and parts[-1] not in ("url", "link", "token", "client", "task")
