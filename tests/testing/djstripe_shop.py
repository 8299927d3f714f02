"""Checks dj-stripe's own endpoint, which fetches and stores all that an event points to."""

import django
from django.conf import settings

settings.configure(
    ALLOWED_HOSTS=["testserver"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}},
    DJSTRIPE_FOREIGN_KEY_TO_FIELD="id",
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "djstripe"],
    # They take over a minute on SQLite.
    MIGRATION_MODULES=dict.fromkeys(["auth", "contenttypes", "djstripe"]),
    ROOT_URLCONF=__name__,
    SECRET_KEY="test",
    STRIPE_LIVE_MODE=False,
    STRIPE_TEST_SECRET_KEY="sk_test_" + "0" * 24,
    USE_TZ=True,
)
django.setup()

from django.apps import apps  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection  # noqa: E402
from django.test import Client  # noqa: E402
from django.urls import include, path  # noqa: E402
from djstripe import models  # noqa: E402

from stripelint.testing import Adversary, Harness, Story  # noqa: E402
from testing.wallet import SECRET, passed  # noqa: E402

UUID = "00000000-0000-4000-8000-000000000000"
urlpatterns = [path("stripe/", include("djstripe.urls", namespace="djstripe"))]


def reset():
    with connection.constraint_checks_disabled(), connection.cursor() as cursor:
        for model in apps.get_app_config("djstripe").get_models():
            cursor.execute(f"DELETE FROM {model._meta.db_table}")
    endpoint = {"url": "https://shop.invalid", "enabled_events": ["*"], "livemode": False}
    models.WebhookEndpoint.objects.create(id="we_1", djstripe_uuid=UUID, secret=SECRET, **endpoint)


def observe():
    kinds = models.Subscription, models.Invoice, models.Charge, models.Dispute
    return [[each.status for each in kind.objects.order_by("id")] for kind in kinds]


connection.cursor().execute("PRAGMA synchronous = OFF")
call_command("migrate", run_syncdb=True, verbosity=0)
url = f"/stripe/webhook/{UUID}/"
events = ["charge.*", "checkout.*", "customer.subscription.*", "invoice.pa*"]
harness = Harness(Client(), url, secret=SECRET, reset=reset, observe=observe, events=events)
state = harness.run(Story.subscription().fail_renewal().cancel())
assert state == [["canceled"], ["paid", "open"], ["succeeded", "failed"], []], state
story = Story.card_checkout(customer_creation="always").refund(100).dispute()
passed(harness, story, Adversary.FORGED, expect=[[], [], ["succeeded"], ["needs_response"]])
