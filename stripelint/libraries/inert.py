"""Library calls that can be neither a guard nor the work of a handler. Any other leaves a gap."""

import re

_BUILTINS = (
    "abs all any ascii bin bool bytearray bytes callable chr complex dict divmod enumerate float "
    "format frozenset hasattr hash hex id int isinstance issubclass iter len list max memoryview "
    "min next object oct ord pow print range repr reversed round set slice sorted str sum super "
    "tuple type vars open"
)
# Each of these modules only computes, or only reports.
_MODULES = (
    "base64 binascii bisect calendar codecs collections contextvars copy dataclasses datetime "
    "decimal difflib email enum fnmatch fractions gettext gzip hashlib heapq hmac html "
    "http.HTTPStatus inspect io ipaddress itertools json locale logging math mimetypes operator "
    "os.path posixpath pprint random re secrets statistics string struct textwrap time traceback "
    "types typing unicodedata urllib.parse uuid warnings zlib zoneinfo sys.stdout sys.stderr "
    "sys.exc_info arrow babel bson dateutil dotenv jinja2 markupsafe orjson pendulum prices "
    "pydantic pydantic_settings pytz simplejson slugify typing_extensions ujson msgspec attrs "
    "moneyed analytics aws_lambda_powertools datadog ddtrace logfire loguru mixpanel newrelic "
    "opentelemetry posthog prometheus_client rollbar sentry_sdk statsd structlog celery.utils.log "
    "django.conf django.contrib.contenttypes django.contrib.humanize "
    "django.contrib.messages django.contrib.sites "
    "django.db.models django.http django.shortcuts django.template django.urls django.utils "
    "django.core.serializers fastapi flask litestar ninja pyramid quart rest_framework starlette "
    "werkzeug streamlit aiohttp.web flask_login flask_babel sqlalchemy sqlmodel psycopg.types "
    "psycopg.sql psycopg2.extras.Json psycopg2.sql boto3.dynamodb.conditions boto3.dynamodb.types "
    "PIL bs4 fpdf html2text markdown pdfkit qrcode reportlab weasyprint xhtml2pdf timezonefinder "
    "phonenumbers pycountry humanize sendgrid.helpers http.server svglib geopy "
    "itsdangerous jwt jose cryptography bcrypt passlib argon2 bleach nh3 yaml tomllib xml lxml "
    "base58 shortuuid ulid nanoid hashids sqids email_validator validators inflection unidecode "
    # What these push to a browser is gone once it is shown.
    "flask_socketio socketio pusher "
)
_CALLS = (
    "asyncio.sleep asyncio.gather asyncio.wait asyncio.create_task asyncio.ensure_future "
    "asyncio.get_event_loop asyncio.get_running_loop asyncio.iscoroutine "
    "asyncio.iscoroutinefunction asyncio.timeout functools.wraps contextlib.nullcontext "
    "contextlib.suppress boto3.client boto3.resource django.db.transaction.atomic "
    "contextlib.closing django.db.close_old_connections"
)
_INERT = re.compile(
    "|".join(
        [
            *(rf"builtins\.{name}" for name in _BUILTINS.split()),
            *map(re.escape, (*_MODULES.split(), *_CALLS.split())),
        ]
    ).join(("(?:", r")(?:$|[.(])"))
)

LOG_METHODS = frozenset("debug info warning warn error exception critical log".split())
PRINTERS = ("sys.stdout.write", "sys.stderr.write", "click.echo", "typer.echo", "streamlit.write")


_METHODS = frozenset(
    "raise_for_status mkdir full_clean clean_fields attach attach_alternative attach_file "
    "getvalue group_send".split()
)
_READING = re.compile(
    r"_*(?:a?(?:get|list|read|is|has|exists|find|search|scan|fetch|retrieve|describe|count|download"
    r"|parse|format|render|filter)(?:_(?!or_|and_)|$)|(?:from|to|as)_(?!sql))"
)


def changes_nothing(name: str) -> bool:
    """Whether a library's method, by the custom of its name, only reads or only builds a value.

    It may still be a guard, so its call is recorded.
    """
    *_, before, last = ("", *name.split("."))
    # Google's clients name the request, and then run it.
    last = before if last == "execute" else last
    return last in _METHODS or _READING.match(last) is not None


def is_inert(name: str) -> bool:
    """Whether a qualified name is listed, or is a method of something that a listed call gave."""
    return _INERT.match(name) is not None
