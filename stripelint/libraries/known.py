"""What calls into common libraries do, by qualified name. `()` in a name marks a call."""

IDENTITIES = {
    "typing.cast": 1,
    **dict.fromkeys(
        (
            *("copy.copy", "copy.deepcopy", "asyncio.wait_for", "asyncio.run", "asyncio.shield"),
            *("asgiref.sync.sync_to_async", "asgiref.sync.async_to_sync", "pydantic.SecretStr"),
            *("channels.db.database_sync_to_async", "base64.b64decode"),
            *("base64.b64encode", "base64.urlsafe_b64encode", "base64.urlsafe_b64decode"),
            *("types.MappingProxyType", "fastapi.encoders.jsonable_encoder", "sqlalchemy.text"),
            *("sqlalchemy.sql.text", "sqlmodel.text", "psycopg2.sql.SQL", "psycopg.sql.SQL"),
            *("django.utils.encoding.force_str", "django.utils.encoding.force_bytes"),
            *("requests.structures.CaseInsensitiveDict", "functools.update_wrapper"),
            *("django.utils.datastructures.CaseInsensitiveMapping", "textwrap.dedent"),
            *("starlette.datastructures.Secret", "sqlmodel.col", "uuid.UUID", "bson.ObjectId"),
            "celery.Celery().register_task",
        ),
        0,
    ),
}
"""Calls that, for our purposes, return the argument at this position."""

CLIENT_TYPES = (
    *("stripe.StripeClient", "sqlalchemy.", "sqlmodel.", "redis.", "httpx.", "asyncpg.", "psycopg"),
    *("sqlite3.", "supabase.", "motor.", "pymongo.", "prisma.", "aiohttp.ClientSession"),
    *("djstripe.models.", "temporalio.client.", "aio_pika.", "nats.", "azure.", "faststream."),
    *("aiokafka.", "kafka.", "confluent_kafka.", "google.cloud.pubsub", "google.cloud.tasks"),
    *("telegram.", "aiogram.Bot", "telebot.", "slack_sdk.", "twilio.", "sendgrid.", "flask_mail."),
)
"""Annotations that say enough about an unknown value to model its methods."""


PURE_METHODS = frozenset(
    name
    for kind in (str, bytes, int, float, list, dict, set)
    for name in dir(kind)
    if not name.startswith("_")
) | frozenset(
    "isoformat strftime timestamp date astimezone total_seconds quantize to_dict dict model_dump "
    "weekday isoweekday isocalendar datetime "
    "to_integral to_integral_value to_integral_exact scaleb "
    "close cursor json hexdigest seek truncate refresh refresh_from_db expire dispose".split()
)
