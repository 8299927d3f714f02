"""Top-level module names that are never taken for the project's own."""

import sys

# `sys.stdlib_module_names` varies with the interpreter that runs the linter; results must not.
_OTHER_VERSIONS = """
    aifc annotationlib asynchat asyncore audioop cgi cgitb chunk crypt distutils imghdr imp lib2to3
    mailcap msilib nis nntplib ossaudiodev pipes smtpd sndhdr spwd sunau telnetlib uu xdrlib
"""

RESERVED = frozenset({*sys.stdlib_module_names, *_OTHER_VERSIONS.split(), "stripe"})

_PACKAGES = """
    asyncio collections compression concurrent ctypes curses dbm distutils email encodings html http
    importlib json logging multiprocessing os sqlite3 stripe tkinter unittest urllib wsgiref xml
    xmlrpc
"""

WITH_SUBMODULES = frozenset(_PACKAGES.split())
"""Any other reserved name is a plain module, so `profile.models` can only be the project's."""

# Projects name their wrappers after these (`core/redis.py`, `proj/celery.py`, `alembic/env.py`).
# Mistaking the library for the wrapper would hide every route or query made through it. Names that
# an application could well choose for itself, such as `payments` or `notifications`, stay out.
_WELL_KNOWN = """
    aioboto3 aiohttp aiomysql aiosqlite alembic allauth anthropic anyio anymail apscheduler arq
    asgiref asyncpg attr attrs aws_cdk aws_lambda_powertools azure bcrypt beanie boto3 botocore
    bottle braintree bson celery chalice click cloudinary cryptography decouple discord django
    django_q django_rq dotenv dramatiq dynaconf elasticsearch environ falcon fastapi firebase_admin
    firebase_functions flask flask_login flask_mail flask_restful flask_restx flask_sqlalchemy
    functions_framework google graphene graphql grpc gunicorn httpx huey jinja2 jose jwt kafka kombu
    litestar logfire loguru mangum markdown marshmallow mongoengine motor mysql ninja numpy openai
    opentelemetry pandas peewee pika postgrest posthog prisma psycopg psycopg2 pydantic
    pydantic_settings pymongo pymysql pynamodb pyramid pytest quart razorpay redis requests resend
    rest_framework rq sanic sendgrid sentry_sdk slack_sdk socketio sqlalchemy sqlmodel starlette
    strawberry streamlit structlog supabase telegram tenacity tornado tortoise twilio typer
    typing_extensions urllib3 uvicorn websockets werkzeug yaml
"""

WELL_KNOWN = frozenset(_WELL_KNOWN.split())
