"""Usage, and schedules for subscriptions."""

from stripelint.testing.errors import NotModelled
from stripelint.testing.fake import subscriptions
from stripelint.testing.fake.account import DAY, Account, Movement
from stripelint.testing.fake.params import Json, TooLate, integer, metadata, picked, required, typed


def report_meter_event(account: Account, params: Json) -> Json:
    """Usage is billed, so it goes into the ledger, with the meter's name for a currency."""
    name, payload = required(params, "event_name"), required(params, "payload")
    for earlier in account.all("billing.meter_event", identifier=params.get("identifier")):
        if account.now - earlier["created"] <= DAY:
            raise TooLate(f"An event with the identifier {earlier['identifier']} exists already.")
    event = account.create(
        "billing.meter_event",
        event_name=name,
        payload=payload,
        timestamp=integer(params, "timestamp", account.now),
    )
    event["identifier"] = params.get("identifier") or event["id"]
    value = integer(payload, "value", 1, least=-(10**15))
    account.ledger.append(Movement("usage", value, name, payload.get("stripe_customer_id")))
    return {field: value for field, value in event.items() if field != "id"}


def report_usage(account: Account, item: Json, params: Json) -> Json:
    """The way before meters."""
    if params.get("action") == "set":
        raise NotModelled("The fake Stripe only adds usage, and does not set it.")
    quantity, customer = (
        integer(params, "quantity"),
        account.objects[item["subscription"]]["customer"],
    )
    account.ledger.append(Movement("usage", quantity, item["price"]["id"], customer))
    return {
        "id": f"mbur_{len(account.ledger):04}",
        "object": "usage_record",
        "livemode": False,
        "quantity": quantity,
        "subscription_item": item["id"],
        "timestamp": account.now,
    }


def create_schedule(account: Account, params: Json) -> Json:
    if "from_subscription" not in params:
        raise NotModelled("The fake Stripe makes a schedule only from a subscription.")
    subscription = account.get("subscription", params["from_subscription"], "from_subscription")
    if subscription["schedule"]:
        raise TooLate(f"{subscription['id']} has a schedule already.")
    items = subscription["items"]["data"]
    period = {"start_date": items[0]["current_period_start"]}
    period["end_date"] = subscriptions.period_end(subscription)
    lines = [{"price": item["price"]["id"], "quantity": item["quantity"]} for item in items]
    schedule = account.create(
        "subscription_schedule",
        billing_mode={"type": "flexible"},
        current_phase=period,
        customer=subscription["customer"],
        default_settings={},
        end_behavior="release",
        metadata={},
        pause_schedules=[],
        phases=[period | {"items": lines}],
        status="active",
        subscription=subscription["id"],
    )
    account.emit("subscription_schedule.created", schedule)
    with account.updating(subscriptions.UPDATED, subscription):
        subscription["schedule"] = schedule["id"]
    return schedule


def update_schedule(account: Account, schedule: Json, params: Json) -> Json:
    _expect_active(schedule)
    with account.updating("subscription_schedule.updated", schedule):
        schedule.update(picked(params, "end_behavior"))
        schedule["metadata"] = metadata(params, schedule["metadata"])
        schedule["phases"] = typed(params.get("phases", schedule["phases"]))
    return schedule


def release_schedule(account: Account, schedule: Json, params: Json) -> Json:
    _expect_active(schedule)
    subscription = account.objects[schedule["subscription"]]
    schedule.update(status="released", released_at=account.now, current_phase=None)
    schedule.update(released_subscription=subscription["id"], subscription=None)
    account.emit("subscription_schedule.released", schedule)
    with account.updating(subscriptions.UPDATED, subscription):
        subscription["schedule"] = None
    return schedule


def _expect_active(schedule: Json) -> None:
    if schedule["status"] != "active":
        raise TooLate(f"{schedule['id']} is {schedule['status']}, not active.")
