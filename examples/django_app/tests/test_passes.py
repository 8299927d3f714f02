import pytest
from boxoffice.models import SeasonPass
from django.test import Client

from stripelint.testing import Harness, Story

pytestmark = pytest.mark.django_db(transaction=True)

STORY = Story.subscription().fail_renewal().cancel()
harness = Harness(
    Client(),
    "/webhook/",
    secret="whsec_test",
    events=["customer.subscription.*"],
    reset=lambda: SeasonPass.objects.all().delete(),
    observe=lambda: list(SeasonPass.objects.values_list("status", flat=True)),
)


def test_a_pass_that_lapses():
    harness.check(STORY, expect=["canceled"])
