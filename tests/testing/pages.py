"""Runs the program on a rule's page, whatever its framework, in a process of its own."""

import os
import re
import sys
from importlib import import_module
from pathlib import Path

import sqlalchemy as sa
import stripe

from stripelint.testing import CheckFailed, Harness

CUSTOMER = "cus_ada"
# The rows that exist before a story, by table. A column that a program lacks is left out.
ROWS = {
    "account": {"customer_id": CUSTOMER, "plan": "pro", "status": "new"},
    "order": {
        "customer_id": CUSTOMER,
        "declines": 0,
        "paid": False,
        "payment_intent_id": "",
        "payment_method_id": "pm_card_visa",
        "status": "pending",
        "total_cents": 1000,
    },
    "sale": {"net_cents": 900, "seller_account": "acct_potter"},
    "wallet": {"balance": 0, "customer_id": CUSTOMER},
}


class Program:
    """The program in the working directory, with its database."""

    def __init__(self, postgres):
        files = {path.stem for path in Path("app").glob("*.py")}
        source = "".join(path.read_text() for path in Path("app").glob("*.py"))
        url = postgres.replace(":", "+psycopg:", 1) if postgres else "sqlite:///db.sqlite3"
        self.uses_psycopg = "import psycopg" in source
        os.environ["DATABASE_URL"] = postgres if self.uses_psycopg else url
        os.environ["STRIPE_API_KEY"] = "sk_test_pages"
        os.environ["STRIPE_WEBHOOK_SECRET"] = "whsec_test"
        sys.path.insert(0, str(Path.cwd()))
        sa.event.listen(sa.pool.Pool, "connect", _skip_the_disk)
        self.engine = sa.create_engine(url)
        self.app = self.path = None
        if "django" in source:
            self._set_up_django(files)
        elif "models" in files:
            import_module("app.models").Base.metadata.create_all(self.engine)
        elif self.uses_psycopg:
            schema = Path("schema.sql")
            with self.engine.begin() as db:
                db.exec_driver_sql(schema.read_text() if schema.exists() else _SALES)
        if "routes" in files:
            self.app, self.path = import_module("app.routes").app, "/webhook"
        self.metadata = sa.MetaData()
        self.metadata.reflect(self.engine)

    def _set_up_django(self, files):
        import django
        from django.conf import settings

        settings.configure(
            ALLOWED_HOSTS=["testserver"],
            DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}},
            INSTALLED_APPS=["app", "django.contrib.auth", "django.contrib.contenttypes"],
            MIDDLEWARE=[
                "django.contrib.sessions.middleware.SessionMiddleware",
                "django.middleware.csrf.CsrfViewMiddleware",
                "django.contrib.auth.middleware.AuthenticationMiddleware",
            ],
            ROOT_URLCONF="app.urls",
            SECRET_KEY="test",
            SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
        )
        django.setup()
        from django.apps import apps
        from django.db import connection
        from django.test import Client

        with connection.schema_editor() as editor:
            for model in apps.get_app_config("app").get_models():
                editor.create_model(model)
        if "views" in files:
            if "urls" not in files:
                Path("app/urls.py").write_text(_URLS)
            self.app, self.path = Client(), "/webhook/"

    def reset(self):
        with self.engine.begin() as db:
            for table in self.metadata.sorted_tables:
                db.execute(table.delete())

    def seed(self, **ids):
        with self.engine.begin() as db:
            for table in self.metadata.sorted_tables:
                if row := ROWS.get(_singular(table)):
                    values = {"id": 1} | row | ids
                    db.execute(table.insert(), {k: v for k, v in values.items() if k in table.c})

    def observe(self):
        with self.engine.connect() as db:
            return {
                _singular(table): [
                    {name: value for name, value in row.items() if name != "id"}
                    for row in db.execute(table.select()).mappings()
                ]
                for table in self.metadata.sorted_tables
            }

    def intent(self):
        self.intent_id = stripe.PaymentIntent.create(
            amount=1000, currency="usd", customer=CUSTOMER, metadata={"seat": "A1"}
        ).id
        self.seed(payment_intent_id=self.intent_id)

    def session(self):
        line = {"price": "price_ticket", "quantity": 1}
        self.seed(checkout_id=stripe.checkout.Session.create(mode="payment", line_items=[line]).id)

    def subscription(self):
        """As an application that stores its customer's newest subscription when it makes it."""
        created = stripe.Subscription.create(
            customer=CUSTOMER, items=[{"price": "price_pro"}], payment_behavior="default_incomplete"
        )
        self.reset()
        self.seed(subscription_id=created.id)

    def check(self, story, *adversaries, seeded=False, **options):
        """None if the program survives, or else the kit's report."""
        routes = sys.modules.get("app.routes")
        harness = Harness(
            self.app,
            self.path,
            secret=getattr(routes, "SECRET", "whsec_test"),
            reset=lambda: (self.reset(), seeded and self.seed()),
            observe=options.pop("observe", self.observe),
            invariants=options.pop("invariants", ()),
        )
        try:
            harness.check(story, *adversaries, **options)
        except CheckFailed as failure:
            return str(failure)
        return None


def run_scaffolded(text, postgres):
    """For `isolated`: fill the gaps of a scaffolded test, and return its failure or None."""
    import pytest
    from celery import current_app

    current_app.conf.update(broker_url="memory://")
    program = Program(postgres)

    ids = dict(re.findall(r"(\w+) = (\w+_story0001)", text))

    def add_rows():
        program.seed(**ids)

    def subscribe_again():
        program.reset()
        program.seed(subscription_id="sub_story0002")

    def fulfilled_once(state):
        assert [row["balance"] for rows in state.values() for row in rows if "balance" in row] == [
            1000
        ]

    answers = {
        "the test database": "program.engine",
        "the path at which": "program.path",
        "add the starting rows": "add_rows()",
        "store the new subscription": "subscribe_again()",
        "assert that `state` shows one": "fulfilled_once(state)",
    }
    for question, answer in answers.items():
        text = re.sub(rf'(?s)pytest\.fail\(\s*"TODO: {question}.*?"\s*\)', answer, text)
    names = dict(locals())
    exec(text, names)
    test = next(test for name, test in names.items() if name.startswith("test_"))
    try:
        test(*[pytest.MonkeyPatch()] * test.__code__.co_argcount)
    except AssertionError as failure:
        return str(failure)
    return None


def _singular(table):
    return table.name.removeprefix("app_").removesuffix("s")


def _skip_the_disk(connection, _):
    if "sqlite" in type(connection).__module__:
        connection.execute("PRAGMA synchronous = OFF")


_SALES = "CREATE TABLE sales (id int, net_cents int, seller_account text, transfer_id text)"
_URLS = """
from django.urls import path
from app.views import webhook
urlpatterns = [path("webhook/", webhook)]
"""
