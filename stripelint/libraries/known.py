"""What calls into common libraries do, by qualified name. `()` in a name marks a call."""

import re
import sys

FRESH = re.compile(
    r"uuid\.uuid[1467]|uuid6\..*|secrets\.(token_.*|choice|rand.*)|random\..*|os\.urandom|ulid\..*"
    r"|nanoid\..*|shortuuid\..*|cuid.*|time\.(time|time_ns|monotonic|perf_counter)"
    r"|datetime\.datetime\.(now|utcnow)|django\.utils\.timezone\.now|arrow\.(now|utcnow)"
    r"|pendulum\.now|django\.utils\.crypto\.get_random_string"
)

IDENTITIES = {
    "typing.cast": 1,
    **dict.fromkeys(
        (
            *("copy.copy", "copy.deepcopy", "asyncio.wait_for", "asyncio.run", "asyncio.shield"),
            *("asgiref.sync.sync_to_async", "asgiref.sync.async_to_sync", "pydantic.SecretStr"),
            *("channels.db.database_sync_to_async", "contextlib.closing", "base64.b64decode"),
            *("types.MappingProxyType", "fastapi.encoders.jsonable_encoder", "sqlalchemy.text"),
            *("sqlalchemy.sql.text", "sqlmodel.text", "psycopg2.sql.SQL", "psycopg.sql.SQL"),
            *("django.utils.encoding.force_str", "django.utils.encoding.force_bytes"),
            *("requests.structures.CaseInsensitiveDict", "functools.update_wrapper"),
            *("django.utils.datastructures.CaseInsensitiveMapping", "textwrap.dedent"),
            *("starlette.datastructures.Secret", "uuid.UUID", "bson.ObjectId"),
        ),
        0,
    ),
}
"""Calls that, for our purposes, return the argument at this position."""

CLIENT_TYPES = (
    *("stripe.StripeClient", "sqlalchemy.", "sqlmodel.", "redis.", "httpx.", "asyncpg.", "psycopg"),
    *("sqlite3.", "supabase.", "motor.", "pymongo.", "prisma.", "aiohttp.ClientSession"),
    "djstripe.models.",
)
"""Annotations that say enough about an unknown value to model its methods."""

SETTING_READERS = re.compile(
    r"os\.(getenv|environ\.get)|decouple\.config|(environ|environs)\.Env\(\)(\.str)?"
    r"|starlette\.config\.Config\(\)(\.get)?|streamlit\.secrets\.get"
)
SETTING_MAPPINGS = frozenset(("os.environ", "streamlit.secrets"))

CONTAINERS = {
    **dict.fromkeys(("defaultdict", "OrderedDict", "TTLCache", "LRUCache", "Counter"), "dict"),
    "deque": "list",
}

INERT_PACKAGES = frozenset(sys.stdlib_module_names) | frozenset(
    "builtins django rest_framework fastapi starlette flask werkzeug litestar pyramid ninja quart "
    "pydantic pydantic_settings sqlalchemy sqlmodel structlog loguru sentry_sdk logfire dateutil "
    "pytz arrow pendulum prometheus_client opentelemetry statsd datadog posthog mixpanel newrelic "
    "jinja2 markupsafe typing_extensions stripe bson babel prices aws_lambda_powertools streamlit "
    "dotenv asgiref aiohttp flask_login analytics boto3 slugify psycopg2 psycopg google".split()
)
"""Packages whose other calls can be neither a guard nor the work of a handler."""

LOG_METHODS = frozenset("debug info warning warn error exception critical log".split())
PURE_METHODS = frozenset(
    name
    for kind in (str, bytes, int, float, list, dict, set)
    for name in dir(kind)
    if not name.startswith("_")
) | frozenset(
    "isoformat strftime timestamp date astimezone total_seconds quantize to_dict dict model_dump "
    "close cursor json hexdigest seek truncate refresh refresh_from_db expire dispose".split()
)
