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

RUNS_NOW = {
    **dict.fromkeys(("to_thread", "run_in_threadpool", "run_sync", "on_commit"), 0),
    "run_in_executor": 1,
}
"""Wrappers that call the function at this position with the arguments after it."""

RUNS_LATER = frozenset(("add_task", "submit", "start_new_thread", "spawn", "start_background_task"))
THREADS = frozenset(("threading.Thread", "multiprocessing.Process", "threading.Timer"))

TASK_DECORATORS = frozenset("task shared_task actor job db_task periodic_task background".split())
TASK_SENDERS = frozenset("delay delay_on_commit send kiq defer defer_async enqueue".split())
TASK_SENDERS_WITH_OPTIONS = frozenset(("apply_async", "send_with_options", "apply_async_on_commit"))
QUEUE_METHODS = frozenset("enqueue enqueue_job send_task async_task enqueue_call".split())
CLOUD_QUEUES = frozenset("send_message publish put_events invoke start_execution".split())
FILE_LOCKS = re.compile(r"filelock\.\w*FileLock|fcntl\.(flock|lockf)|portalocker\.(lock|Lock)")
RETRY_DECORATORS = ("retry", "on_exception", "retrying")

MAIL = re.compile(
    r"django\.core\.mail\.(send_mail|send_mass_mail|mail_admins|mail_managers|.*\(\)\.send)"
    r"|a?i?o?smtplib\.(.*\.)?(sendmail|send_message|send)"
    r"|(flask_mail|flask_mailman|fastapi_mail|sendgrid|resend|postmarker|postmark|yagmail|emails"
    r"|mailjet_rest|sib_api_v3_sdk|anymail|post_office|templated_email)\.(.*\.)?send\w*"
    r"|boto3\.client\(\)\.send_(raw_|templated_)?email|twilio\..*\.messages\.create"
    r"|(telegram|telebot|aiogram)\..*\.send_message|slack_sdk\..*\.chat_postMessage"
)
MAIL_URL = re.compile(
    r"api\.(sendgrid|resend|postmarkapp|brevo|sendinblue|mailjet|twilio)\.com|mailgun\.net"
    r"|hooks\.slack\.com|discord(app)?\.com/api/webhooks|/sendMessage"
)

HTTP_CLIENTS = ("requests", "httpx", "aiohttp", "urllib3")
HTTP_VERBS = frozenset(("get", "post", "put", "patch", "delete"))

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

JSON_LOADERS = frozenset(
    f"{p}.loads" for p in ("json", "orjson", "ujson", "simplejson", "flask.json")
)
JSON_DUMPERS = frozenset(name.replace(".loads", ".dumps") for name in JSON_LOADERS)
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
